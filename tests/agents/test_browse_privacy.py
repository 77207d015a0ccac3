"""Private pages stay private, and each click counts once: in new routes files and in those of version 1."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from coldstart_gym.agents.browse import Knowledge, Paths, Recommender, all_agents
from coldstart_gym.agents.browse.registry import SERVED
from coldstart_gym.browse import Site, Visits, news_site, read_visits

OLD_ROUTES = Path(__file__).parents[1] / "formats" / "routes-1-dated.npz"
RESET = "/reset/9f3a1c77e2"
T0 = 1_700_000_000
DAY = 86_400


def log_of(clicks, columns=("visitor", "page", "time")):
    return read_visits(pd.DataFrame(clicks, columns=list(columns)))


def ordinary_day(day, visitors=20, pages=("/", "/login", "/news")):
    return [
        (f"visitor {visitor}", page, T0 + day * DAY + 100 * visitor + step)
        for visitor in range(visitors)
        for step, page in enumerate(pages)
    ]


def opens_reset(visitor, day):
    return [(visitor, "/login", T0 + day * DAY + 50), (visitor, RESET, T0 + day * DAY + 55)]


def old_log():
    """What `routes-1-dated.npz` was fitted on, by version 0.1.0."""
    both_spellings = ordinary_day(1, 6, ("/news/", "/news", "/about"))
    return ordinary_day(0) + both_spellings + opens_reset("ann", 1) + ordinary_day(2)


def everything_offered(recommender):
    return {
        page for agent in SERVED for path in ([], ["/login"]) for page in recommender.recommend(path, 99, agent=agent)
    }


def reopened(recommender, folder):
    recommender.save(folder / "routes.npz")
    return Recommender.load(folder / "routes.npz")


@pytest.mark.parametrize("name", all_agents())
def test_no_agent_offers_a_page_that_two_visitors_opened(name):
    visits = log_of(ordinary_day(0) + opens_reset("ann", 0) + opens_reset("bob", 0))
    visits = replace(visits, profile=np.zeros((len(visits), 3), np.int64))
    knowledge = Knowledge().updated(visits, Site.from_pairs(categories=[("/login", "account")]))
    [listed] = all_agents()[name](knowledge).rank(Paths.single(knowledge.positions(["/login"])), 4)
    assert {knowledge.site.pages[page] for page in listed if page >= 0} == {"/", "/news"}


def test_one_visitor_who_keeps_coming_back_does_not_make_a_page_public(tmp_path):
    recommender = Recommender.fit(log_of(ordinary_day(0) + opens_reset("ann", 0) + opens_reset("ann", 1)))
    for day in range(2, 6):
        recommender = reopened(recommender, tmp_path)
        recommender.update(log_of(opens_reset("ann", day)))
    assert everything_offered(reopened(recommender, tmp_path)) == {"/", "/login", "/news"}
    assert b"9f3a1c77e2" not in (tmp_path / "routes.npz").read_bytes()


@pytest.mark.parametrize(("user", "is_public"), [("ann", False), (None, True), ("anonymous", True)])
def test_the_sessions_of_one_user_are_one_visitor(user, is_public):
    clicks = [(f"session {day}", user, RESET, T0 + day * DAY) for day in range(5)] + [("other", "bob", "/", T0)]
    recommender = Recommender.fit(log_of(clicks, ("session_id", "user_id", "page", "time")))
    assert (RESET in everything_offered(recommender)) == is_public


def test_the_third_visitor_makes_a_page_public_with_all_its_counts(tmp_path):
    recommender = Recommender.fit(log_of(ordinary_day(0) + opens_reset("ann", 0)))
    for day, visitor in enumerate(["bob", "cy"], 1):
        assert RESET not in everything_offered(recommender)
        recommender = reopened(recommender, tmp_path)
        recommender.update(log_of(opens_reset(visitor, day)))
    assert RESET in everything_offered(recommender)
    known = recommender.knowledge
    assert known.traffic.opened[known.positions([RESET]), 0].tolist() == [3]


@pytest.mark.parametrize(
    "site",
    [Site.from_pairs(pages=[RESET]), Site.from_pairs([("/", RESET)]), Site.from_pairs(categories=[(RESET, "help")])],
    ids=["pages", "links", "categories"],
)
def test_a_page_that_the_site_lists_is_public(site):
    recommender = Recommender.fit(log_of(ordinary_day(0) + opens_reset("ann", 0)))
    recommender.update(site=site)
    assert RESET in everything_offered(recommender)


def test_a_version_1_file_gives_up_its_private_pages_and_its_double_spellings(tmp_path):
    assert RESET.encode() in OLD_ROUTES.read_bytes()
    recommender = Recommender.load(OLD_ROUTES)
    assert everything_offered(recommender) == {"/", "/login", "/news", "/about"}
    assert recommender.recommend(["/news"], 1, agent="markov") == ["/about"]
    reopened(recommender, tmp_path)
    assert b"9f3a1c77e2" not in (tmp_path / "routes.npz").read_bytes()


def test_overlapping_logs_count_each_click_once(tmp_path):
    visits, _ = news_site(300)
    early, late = np.quantile(visits.time, [0.3, 0.6])
    recommender = reopened(Recommender.fit(visits.select_clicks(visits.time < late)), tmp_path)
    learned = [recommender.update(log) for log in (visits.select_clicks(visits.time > early), visits)]
    assert learned == [np.count_nonzero(visits.time >= late), 0]


def test_logs_that_overlap_within_one_fit_count_each_click_once():
    clicks = ordinary_day(0) + [("ann", "/", T0)] * 2
    frames = [pd.DataFrame(part, columns=["visitor", "page", "time"]) for part in (clicks[:40], clicks[20:], clicks)]
    assert read_visits(frames).paths() == log_of(clicks).paths()


def test_a_second_server_with_the_same_pages_at_the_same_times_is_added():
    recommender = Recommender.fit(log_of(ordinary_day(0)))
    assert (
        recommender.update(log_of([(f"other {visitor}", page, time) for visitor, page, time in ordinary_day(0)])) == 60
    )


def test_a_file_without_dates_is_recognised_when_it_has_grown(tmp_path):
    def read(rows):
        (tmp_path / "paths.txt").write_text("\n".join(rows))
        return read_visits(tmp_path / "paths.txt", layout="paths")

    monday = ["a;b", "b;c"] * 20
    recommender = Recommender.fit(read(monday))
    assert [recommender.update(read(rows)) for rows in (monday, [*monday, "a;b"], ["a;b", "c;a"])] == [0, 2, 4]


def test_paths_from_python_are_always_new():
    visits = Visits.from_paths([["a", "b"]])
    assert Recommender.fit(visits).update(visits) == 2


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(
    ("clicks", "new"),
    [
        (old_log(), 0),
        (ordinary_day(2), 0),
        (old_log() + ordinary_day(3), 60),
        (ordinary_day(2)[30:] + ordinary_day(3), 60),
        ([*old_log(), *ordinary_day(3), ("visitor 0", "/robots.txt", T0 + 4 * DAY)], 57),
        ([(f"other {visitor}", page, time) for visitor, page, time in ordinary_day(2, 20, ("/about", "/"))], 40),
    ],
    ids=["again", "its end", "grown", "overlapping", "an early visitor turns out a robot", "another server"],
)
def test_an_update_learns_only_new_clicks(tmp_path, version, clicks, new):
    recommender = Recommender.load(OLD_ROUTES) if version == 1 else Recommender.fit(log_of(old_log()))
    assert recommender.update(log_of(clicks)) == new
    assert reopened(recommender, tmp_path).update(log_of(clicks)) == 0


def test_pages_that_differ_in_their_query_are_told_apart_and_nothing_else_of_it_is_stored(tmp_path):
    pages = ["/index.php?id=1&token=hunter2", "/index.php?email=ann@example.org&id=2", "/watch?v=abc&utm_source=spam"]
    clicks = [*ordinary_day(0, pages=pages), ("ann", "/index.php?id=9f3a1c77e2", T0)]
    recommender = reopened(Recommender.fit(log_of(clicks)), tmp_path)
    assert recommender.recommend(["https://example.org/index.php?gclid=5&id=1"]) == ["/index.php?id=2", "/watch?v=abc"]
    stored = (tmp_path / "routes.npz").read_bytes()
    assert not any(secret in stored for secret in (b"hunter2", b"ann@", b"ann%40", b"spam", b"9f3a1c77e2"))


def test_a_file_that_was_fitted_without_queries_still_knows_its_pages_and_its_clicks():
    recommender = Recommender.load(OLD_ROUTES)
    assert recommender.recommend(["/login?page=2"]) == recommender.recommend(["/login"])
    with_queries = [(visitor, f"{page}?page=2", time) for visitor, page, time in old_log()]
    assert recommender.update(log_of(with_queries)) == 0
    assert Recommender.fit(log_of(old_log())).update(log_of(with_queries)) == 0
