from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import InputError
from coldstart_gym._util.archive import read_archive, write_archive
from coldstart_gym.agents.browse import Knowledge, Paths, Recommender, all_agents, learning, storage
from coldstart_gym.agents.browse.registry import SERVED
from coldstart_gym.agents.browse.traffic import Traffic
from coldstart_gym.browse import Site, Visits, news_site

FORMATS = Path(__file__).parents[1] / "formats"


def visits_of(words):
    return Visits.from_paths([list(word) for word in words.split()])


@pytest.fixture(scope="module")
def news():
    return news_site(400)


@pytest.fixture(scope="module")
def fitted(news):
    return Recommender.fit(*news)


@pytest.mark.parametrize("name", all_agents())
def test_lists_are_full_distinct_unseen_and_the_same_alone_as_in_a_batch(news, name):
    knowledge = Knowledge().updated(*news)
    agent, paths = all_agents()[name](knowledge), Paths.before_steps(knowledge.history[0])[:60]
    lists = agent.rank(paths, 7)
    for row, listed in enumerate(lists):
        assert len(set(listed) - {-1} - set(paths.page[paths.start[row] : paths.stop[row]])) == 7
        assert agent.rank(paths[row : row + 1], 7)[0].tolist() == listed.tolist()


@pytest.mark.parametrize("agent", SERVED)
@pytest.mark.parametrize("path", [[], ["nowhere"]])
def test_an_empty_or_unknown_path_gets_popular_pages(agent, path):
    recommender = Recommender.fit(visits_of("ab cb db eb da ca ed b a " * 3), Site.from_pairs([("a", "n")]))
    assert recommender.recommend(path, 3, agent=agent) == ["b", "a", "d"]


@pytest.mark.parametrize("agent", SERVED)
@pytest.mark.parametrize(("words", "expected"), [("a", []), ("a b", ["b"]), ("ab", ["b"])])
def test_the_smallest_logs(agent, words, expected):
    assert Recommender.fit(visits_of(f"{words} " * 3)).recommend(["a"], 10**9, agent=agent) == expected


@pytest.mark.parametrize("agent", SERVED)
def test_excluded_pages_are_replaced(fitted, agent):
    best = fitted.recommend(["/sport"], agent=agent)
    rest = fitted.recommend(["/sport?from=mail"], agent=agent, exclude=[*best[:2], "/unknown"])
    assert len(rest) == 5
    assert not {*best[:2], "/sport"} & set(rest)


def test_blend_uses_the_path_before_the_active_page():
    recommender = Recommender.fit(visits_of("axb cxd " * 20))
    assert [recommender.recommend([first, "x"], 1) for first in "ac"] == [["b"], ["d"]]


@pytest.mark.parametrize("agent", ["blend", "markov", "popular"])
def test_a_change_of_fashion_is_followed(agent):
    recommender = Recommender.fit(visits_of("ab " * 3000 + "ac " * 2000))
    assert recommender.recommend(["a"], 1, agent=agent) == ["c"]


@pytest.mark.parametrize("agent", ["blend", "node", "batch", "markov"])
def test_scores_fall_and_pages_that_the_path_does_not_suggest_are_flagged(agent):
    recommender = Recommender.fit(visits_of("ab ab ab ac x " * 10))
    listed = recommender.explain(["a"], agent=agent)
    assert [(entry.page, entry.fallback) for entry in listed] == [("b", False), ("c", False), ("x", True)]
    assert listed[0].score > listed[1].score > listed[2].score >= 0
    assert [entry.fallback for entry in recommender.explain(["nowhere"], 2, agent=agent)] == [True, True]


@pytest.mark.parametrize("agent", SERVED)
@pytest.mark.parametrize("logged", ["/a/b", "/a/b/", "https://example.org/a/b"])
def test_every_spelling_of_an_address_is_the_same_page(agent, logged):
    recommender = Recommender.fit(Visits.from_paths([[logged, "/c"], ["/d", logged]] * 5))
    for spelling in "/a/b", "/a/b/", "http://www.example.org/a/b/?from=mail#top":
        assert recommender.recommend([spelling], agent=agent) == recommender.recommend([logged], agent=agent)
        assert logged not in recommender.recommend(["/d"], agent=agent, exclude=[spelling])
    assert sorted(recommender.recommend([logged], agent=agent)) == ["/c", "/d"]


@pytest.mark.parametrize("agent", ["blend", "node", "batch"])
def test_a_page_linked_after_the_fit_is_reached(agent):
    recommender = Recommender.fit(visits_of("ab cd ef gh ij " * 3))
    recommender.recommend(["a"], agent=agent)
    recommender.update(site=Site.from_pairs([("a", "new")]))
    assert "new" in recommender.recommend(["a"], 3, agent=agent)


@pytest.mark.parametrize(
    ("hours_before", "hours_after", "best"),
    [(24, 0, "y"), (24, 2, "b"), (0.5, 0, "b")],
    ids=["just appeared", "two hours old", "the log has just begun"],
)
def test_blend_favours_a_page_in_its_first_hour(hours_before, hours_after, best):
    visits = visits_of("ab " * 12 + "ay " * 3 + "cd")
    hours = np.repeat([0] * 12 + [hours_before] * 3 + [hours_before + hours_after], 2)
    visits = replace(visits, time=1_700_000_000_000 + (3_600_000 * hours).astype(np.int64))
    assert Recommender.fit(visits).recommend(["a"], 1) == [best]


def test_blend_trains_on_counts_that_hold_no_later_click(monkeypatch):
    visits = visits_of("abc " * 100)
    minutes = np.add.outer(np.arange(100), [0, 10, 20]).ravel()  # each visit overlaps the next twenty
    make_examples = learning._examples
    margins = []

    def spy(traffic, site, is_private, ahead, rng):
        margins.append(ahead.began.min() - traffic.last_time)
        return make_examples(traffic, site, is_private, ahead, rng)

    monkeypatch.setattr(learning, "_examples", spy)
    Recommender.fit(replace(visits, time=1_700_000_000_000 + 60_000 * minutes))
    assert min(margins) >= 0


def test_counts_added_in_parts_equal_those_of_the_whole():
    visits = visits_of("abc cab bca abd " * 100)
    early = np.arange(len(visits)) < 150
    whole, parts = Traffic().updated(visits), Traffic().updated(visits.select(early)).updated(visits.select(~early))
    np.testing.assert_allclose(parts.opened, whole.opened)
    np.testing.assert_allclose(parts.first_seen, whole.first_seen)
    for table in "steps", "turns", "near":
        np.testing.assert_allclose(getattr(parts, table).values, getattr(whole, table).values, rtol=1e-5)


def test_what_does_not_belong_together_is_refused(fitted):
    with pytest.raises(InputError, match="ratings"):
        fitted.update(Visits.from_paths([["/"]], [[4]], measure="rating"))
    with pytest.raises(InputError, match="spell them alike"):
        fitted.update(site=Site.from_pairs([("index.html", "sport.html")]))


def test_saved_routes_recommend_and_update_like_the_original(news, tmp_path):
    original = Recommender.fit(*news)
    original.save(tmp_path / "routes.npz")
    loaded = Recommender.load(tmp_path / "routes.npz")
    for recommender in original, loaded:
        recommender.update(news_site(50, seed=1)[0])
    for agent in SERVED:
        assert loaded.recommend(["/", "/tech"], agent=agent) == original.recommend(["/", "/tech"], agent=agent)


def test_threads_get_the_answers_that_they_would_alone(news, fitted):
    paths = news[0].paths()[:200]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(fitted.recommend, paths)) == [fitted.recommend(path) for path in paths]


def test_updates_from_several_threads_all_count():
    recommender = Recommender.fit(visits_of("ab"))
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(recommender.update, [visits_of("abc " * 10)] * 8))
    assert recommender.knowledge.traffic.clicks == 2 + 8 * 30


@pytest.mark.parametrize("version", [1, 2])
def test_every_stored_format_still_opens(version):
    recommender = Recommender.load(FORMATS / f"routes-{version}.npz")
    assert recommender.recommend(["a", "b"], 1) == ["c"]
    assert recommender.recommend(["c"], 1, agent="node") == ["new"]


@pytest.mark.parametrize("version", [1, 2])
def test_damaged_files_are_refused_or_harmless(tmp_path, version):
    rng, refused = np.random.default_rng(0), 0
    for _ in range(90):
        meta, arrays = read_archive(FORMATS / f"routes-{version}.npz", storage.KIND, storage.VERSION)
        name = rng.choice([*arrays, "pages", "clicks", "logs", "measure"])
        if name in meta:
            meta[name] = [None, -1, "x", [[1]], [], 1e400][rng.integers(6)]
        elif rng.random() < 0.4:
            array = arrays[name]
            arrays[name] = [array[1:], array[::-1], array[None], array.astype("S3")][rng.integers(4)]
        else:
            wild = [0, 1, 5, -1, 2**40, np.nan][rng.integers(5 + (arrays[name].dtype.kind == "f"))]
            arrays[name].flat[rng.integers(arrays[name].size)] = np.array(wild).astype(arrays[name].dtype)
        write_archive(tmp_path / "routes.npz", storage.KIND, version, meta, arrays)
        try:
            recommender = Recommender.load(tmp_path / "routes.npz")
        except InputError:
            refused += 1
            continue
        recommender.update(visits_of("abc cab " * 3))
        assert all(recommender.recommend(["a", "b"], agent=agent) for agent in SERVED)
    assert 30 < refused < 90
