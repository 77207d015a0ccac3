"""A seeded, synthetic news site on which every agent can run. No real person is in it."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import whole_number
from coldstart_gym.browse.sessions import Clicks, split_visits
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits

SECTIONS = ("business", "culture", "health", "politics", "science", "sport", "tech", "travel")
PROFILE_SIZES = (5, 2, 6)  # age bands, genders, jobs
STORIES = 400
RELATED = 4  # links between a story and earlier ones of its section
DAYS = 20
DAY = 86_400_000
START = 1_704_067_200_000  # 1 January 2024
STORY_LIFE = 3 * DAY
MAX_CLICKS = 20
LEAVE, GO_BACK, SEARCH = 0.2, 0.08, 0.1  # chances at each click; otherwise a link is followed


def news_site(visits: int = 6000, *, seed: int = 0) -> tuple[Visits, Site]:
    """Simulate twenty days of a news site.

    The front page links to eight sections, each section to its stories, and stories to related
    ones. A quarter of the stories exist at the start; the others appear later, and all fade.
    Readers favour sections according to their demographics, and stay longer on what they like.
    """
    visits = whole_number("visits", visits, 1)
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    site, section, published = _publish(rng)
    appeal = rng.lognormal(0, 0.7, len(site.pages))
    profile = rng.integers(PROFILE_SIZES, size=(visits, 3))
    leaning = sum(
        rng.normal(0, 0.8, (size, len(SECTIONS)))[codes] for size, codes in zip(PROFILE_SIZES, profile.T, strict=True)
    )
    taste = np.exp(leaning + rng.normal(0, 0.8, (visits, len(SECTIONS))))
    taste = np.column_stack([taste / taste.mean(axis=1, keepdims=True), np.ones(visits)])
    linked = np.zeros((len(site.pages),) * 2, bool)
    linked[tuple(site.links.T)] = True
    is_story = np.arange(len(site.pages)) > len(SECTIONS)

    rows: list[tuple[int, int, int]] = []
    for visit, time in enumerate(rng.integers(START, START + DAYS * DAY, visits)):
        age = np.where(is_story, time - published, STORY_LIFE / 2)
        liking = appeal * taste[visit, section]
        pull = (age >= 0) * liking * np.exp(-np.abs(age) / STORY_LIFE)
        for page in _walk(rng, linked, pull):
            rows.append((visit, page, time))
            seconds = (45 if is_story[page] else 10) * liking[page] ** 0.3 * rng.lognormal(0, 0.5)
            time += int(1000 * seconds)

    visitor, pages, times = np.array(rows).T
    unknown = np.full(len(rows), np.nan)
    clicks = Clicks(site.pages, tuple(map(str, range(visits))), pages, visitor, times, unknown)
    return split_visits(clicks, origin=f"synthetic news site, seed {seed}", profiles=profile), site


def _publish(rng: np.random.Generator) -> tuple[Site, Ints, Ints]:
    """The site, each page's section (the front page has the last code) and when it appears."""
    hubs = 1 + len(SECTIONS)
    section = np.r_[len(SECTIONS), : len(SECTIONS), rng.integers(len(SECTIONS), size=STORIES)]
    appears = np.sort(rng.integers(START - DAYS * DAY // 3, START + DAYS * DAY, STORIES))
    published = np.r_[np.zeros(hubs, np.int64), appears]
    pages = ["/", *(f"/{name}" for name in SECTIONS)]
    links = [pair for hub in range(1, hubs) for pair in ((0, hub), (hub, 0))]
    for story in range(hubs, hubs + STORIES):
        pages.append(f"/{SECTIONS[section[story]]}/story-{story - hubs + 1}")
        links += [(1 + section[story], story), (story, 1 + section[story])]
        earlier = hubs + np.flatnonzero(section[hubs:story] == section[story])[-2 * RELATED :]
        for other in rng.permutation(earlier)[:RELATED]:
            links += [(story, other), (other, story)]
    labels = np.column_stack([np.arange(len(pages)), section])[1:]
    return Site(tuple(pages), np.array(links), SECTIONS, labels, published), section, published


def _walk(rng: np.random.Generator, linked: Flags, pull: Floats) -> list[int]:
    """One visit's pages, drawn in proportion to their `pull` [pages] on this reader."""

    def draw(weight: Floats) -> int:
        total = np.cumsum(weight)
        return int(np.searchsorted(total, rng.random() * total[-1], side="right"))

    path = [0 if rng.random() < 0.4 else draw(pull)]
    while len(path) < MAX_CLICKS and rng.random() > LEAVE:
        pull[path[-1]] *= 0.05
        move = rng.random()
        if move < GO_BACK and len(path) > 1:
            path.append(path[-2])
        else:
            path.append(draw(pull if move > 1 - SEARCH else pull * linked[path[-1]]))
    return path
