"""A seeded, synthetic news site on which every agent can run. No real person is in it."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import whole_number
from coldstart_gym.browse.digests import text_digests
from coldstart_gym.browse.sessions import Clicks, split_visits
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits

SECTIONS = ("business", "culture", "health", "politics", "science", "sport", "tech", "travel")
FRONT_PAGE = 0
HUBS = 1 + len(SECTIONS)  # the front page and the sections' pages come before the stories
STORIES = 400
RELATED = 4  # links between a story and earlier ones of its section

START = 1_704_067_200_000  # 1 January 2024
DAY = 86_400_000
DURATION = 20 * DAY
STORY_LIFE = 3 * DAY  # in which interest falls by a factor of e

PROFILE_SIZES = (5, 2, 6)  # age bands, genders, jobs
# Standard deviations of logarithms.
QUALITY_SPREAD = 0.7
TASTE_SPREAD = 0.8
DWELL_SPREAD = 0.5

STORY_SECONDS = 45
HUB_SECONDS = 10
DWELL_EXPONENT = 0.3  # a page that is liked ten times as much is read twice as long
MAX_CLICKS = 20
REVISIT_FACTOR = 0.05  # on a reader's interest in a page, once it has been opened
# Probabilities. A click that neither goes back nor searches follows a link.
ENTER_AT_FRONT = 0.4
LEAVE = 0.2
GO_BACK = 0.08
SEARCH = 0.1


def news_site(visits: int = 6000, *, seed: int = 0) -> tuple[Visits, Site]:
    """Simulate twenty days of a news site.

    The front page links to eight sections, each section to its stories, and stories to related
    ones. A quarter of the stories exist at the start; the others appear later, and all fade.
    Readers favour sections according to their demographics, and stay longer on what they like.
    """
    visits = whole_number("visits", visits, 1)
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    site, section, published = _publish(rng)
    quality = rng.lognormal(0, QUALITY_SPREAD, len(site.pages))
    profile = rng.integers(PROFILE_SIZES, size=(visits, len(PROFILE_SIZES)))
    taste = _tastes(rng, profile)
    is_linked = np.zeros((len(site.pages), len(site.pages)), bool)
    is_linked[site.links[:, 0], site.links[:, 1]] = True
    is_story = np.arange(len(site.pages)) >= HUBS
    usual_seconds = np.where(is_story, STORY_SECONDS, HUB_SECONDS)

    rows: list[tuple[int, int, int]] = []
    for visit, time in enumerate(rng.integers(START, START + DURATION, visits)):
        age = np.where(is_story, time - published, STORY_LIFE / 2)
        liking = quality * taste[visit, section]
        interest = np.where(age >= 0, liking * np.exp(-np.abs(age) / STORY_LIFE), 0)
        for page in _walk(rng, is_linked, interest):
            rows.append((visit, page, time))
            seconds = usual_seconds[page] * liking[page] ** DWELL_EXPONENT * rng.lognormal(0, DWELL_SPREAD)
            time += int(1000 * seconds)

    reader, pages, times = np.array(rows).T
    readers = tuple(f"reader {number} of seed {seed}" for number in range(visits))
    no_values = np.full(len(rows), np.nan)
    clicks = Clicks(site.pages, readers, pages, reader, text_digests(readers)[reader], times, no_values)
    return split_visits(clicks, origin=f"synthetic news site, seed {seed}", profiles=profile), site


def _publish(rng: np.random.Generator) -> tuple[Site, Ints, Ints]:
    """The site, each page's section (the front page has the last code) and when it appears."""
    story_sections = rng.integers(len(SECTIONS), size=STORIES)
    section = np.concatenate([[len(SECTIONS)], np.arange(len(SECTIONS)), story_sections])
    story_times = np.sort(rng.integers(START - DURATION // 3, START + DURATION, STORIES))
    published = np.append(np.zeros(HUBS, np.int64), story_times)

    pages = ["/", *(f"/{name}" for name in SECTIONS)]
    links = []
    for hub in range(1, HUBS):
        links += [(FRONT_PAGE, hub), (hub, FRONT_PAGE)]
    for story in range(HUBS, HUBS + STORIES):
        pages.append(f"/{SECTIONS[section[story]]}/story-{story - HUBS + 1}")
        section_page = 1 + section[story]
        links += [(section_page, story), (story, section_page)]
        earlier = HUBS + np.flatnonzero(section[HUBS:story] == section[story])
        for other in rng.permutation(earlier[-2 * RELATED :])[:RELATED]:
            links += [(story, other), (other, story)]
    labels = np.column_stack([np.arange(len(pages)), section])[1:]
    return Site(tuple(pages), np.array(links), SECTIONS, labels, published), section, published


def _tastes(rng: np.random.Generator, profile: Ints) -> Floats:
    """[readers, sections + 1] how much each reader likes each section, and 1 for the front page."""
    log_taste = np.zeros((len(profile), len(SECTIONS)))
    for size, codes in zip(PROFILE_SIZES, profile.T, strict=True):
        log_taste += rng.normal(0, TASTE_SPREAD, (size, len(SECTIONS)))[codes]
    taste = np.exp(log_taste + rng.normal(0, TASTE_SPREAD, log_taste.shape))
    return np.column_stack([taste / taste.mean(axis=1, keepdims=True), np.ones(len(profile))])


def _walk(rng: np.random.Generator, is_linked: Flags, interest: Floats) -> list[int]:
    """One visit's pages, drawn in proportion to the reader's `interest` [pages]."""

    def draw(weight: Floats) -> int:
        total = np.cumsum(weight)
        return int(np.searchsorted(total, rng.random() * total[-1], side="right"))

    path = [FRONT_PAGE if rng.random() < ENTER_AT_FRONT else draw(interest)]
    while len(path) < MAX_CLICKS and rng.random() > LEAVE:
        interest[path[-1]] *= REVISIT_FACTOR
        move = rng.random()
        if move < GO_BACK and len(path) > 1:
            path.append(path[-2])
        elif move > 1 - SEARCH:
            path.append(draw(interest))
        else:
            path.append(draw(interest * is_linked[path[-1]]))
    return path
