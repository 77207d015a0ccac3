"""The paper's equations and steps, on cases small enough to work out by hand."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest
from scipy import sparse

from coldstart_gym.agents.browse import Knowledge, Paths, Recommender, forward
from coldstart_gym.agents.browse.filterbots import Pearson, bot_ratings
from coldstart_gym.agents.browse.ranker import Ranker, TrainingLists
from coldstart_gym.agents.browse.routes import Routes
from coldstart_gym.agents.browse.stereotypes import Stereotypes
from coldstart_gym.agents.browse.traffic import Traffic
from coldstart_gym.agents.browse.triadic import Aspects, Triadic
from coldstart_gym.agents.browse.virtual import VirtualLinks
from coldstart_gym.browse import Site, Visits


def visits_of(words, values=None, **options):
    """A visit for each word, and a page for each letter."""
    return Visits.from_paths([list(word) for word in words.split()], values, **options)


def recommender_of(visits, site=None):
    """Fitted with every page listed, so that none is private however few visits there are."""
    return Recommender.fit(visits, (site or Site()).merged(Site(visits.pages)))


def routes_of(words):
    words = words.split()
    page = np.array([ord(letter) for word in words for letter in word])
    weight = np.array([float(at > 0) for word in words for at in range(len(word))])
    return Routes(np.cumsum([0, *map(len, words)]), page, weight)


def spelled(routes):
    spans = [slice(*pair) for pair in pairwise(routes.bounds)]
    return sorted(("".join(map(chr, routes.page[span])), routes.weight[span][1:].tolist()) for span in spans)


def named(pairs, pages):
    cells = zip(pairs.rows, pairs.columns, pairs.values[:, 0], strict=True)
    return {pages[row] + pages[column]: value for row, column, value in cells}


@pytest.mark.parametrize(
    ("clicks", "expected"),
    [("abcbd", "abc abd"), ("abcdcbeghgwaouov", "abcd abegh abegw aou aov"), ("aabba", "ab"), ("a ab ba", "ab ba")],
)
def test_maximal_forward_paths(clicks, expected):
    visits = visits_of(clicks)
    paths = forward.forward_paths(visits)
    assert ["".join(visits.pages[p] for p in paths.page[a:b]) for a, b in pairwise(paths.bounds)] == expected.split()


def test_equation_11_divides_time_on_a_page_by_its_visits():
    visits = visits_of("aba abc", [[10, 6, 20], [50, 2, np.nan]])
    # c was never timed, so it takes the site's mean of 88 s over four (visit, page) pairs.
    assert Traffic().updated(visits).thresholds().tolist() == [(30 + 50) / 2, (6 + 2) / 2, 22]


def test_equation_12():
    paths = forward.forward_paths(visits_of("abc ab bd", [[5, 30, 45], [12, np.nan], [30, 30]]))
    expected = [(80 - 10) / (50 - 10), (12 + 20 - 10) / (20 - 10), (60 - 20) / 20]
    assert forward.significance(paths, np.array([10.0, 20, 50, 20])).tolist() == expected


def test_both_extremes_are_dropped_also_from_a_small_update():
    kept, histogram = forward.without_extremes(np.r_[-5, np.linspace(1, 2, 38), 900], Routes().histogram)
    assert np.flatnonzero(~kept).tolist() == [0, 39]
    assert forward.without_extremes(np.array([1.5, 5000]), histogram)[0].tolist() == [True, False]


def test_an_extreme_visit_reaches_no_route_unless_there_are_no_times():
    words = "ab " * 50 + "cd " + "cb " * 2
    timed = Knowledge().updated(visits_of(words, [[10, 20]] * 50 + [[9000, 20]] + [[1, 20]] * 2))
    assert "cd" not in named(timed.routes.real_weights(), "abcd")
    assert named(Knowledge().updated(visits_of(words)).routes.real_weights(), "abcd") == {"ab": 50, "cb": 2, "cd": 1}


def test_absorption_moves_weights_into_the_longer_route():
    absorbed = routes_of("bc abcd bcd ab abcd ac").absorbed()
    assert spelled(absorbed) == [("abcd", [3, 4, 3]), ("ac", [1])]


@pytest.mark.parametrize(
    ("routes", "expected"),
    [
        ("abc cde", [("abcde", [1, 1, 1, 1])]),
        ("abc bcd", [("abcd", [1, 2, 1])]),
        ("cd bc ab", [("abcd", [1, 1, 1])]),
        ("abc cx bcd", [("abcd", [1, 2, 1]), ("cx", [1])]),
        ("abc cdb", [("abc", [1, 1]), ("cdb", [1, 1])]),
        ("ab bc ca", [("abc", [1, 1]), ("ca", [1])]),
    ],
    ids=["end to start", "overlap", "chain", "longest overlap", "no loop", "cycle"],
)
def test_integration(routes, expected):
    assert spelled(routes_of(routes).integrated()) == expected


@pytest.mark.parametrize("seed", range(5))
def test_on_a_fully_cyclic_site_routes_keep_every_path_and_step(seed):
    rng = np.random.default_rng(seed)
    words = ["".join(rng.permutation(list("abcdefg"))[: rng.integers(2, 6)]) for _ in range(150)]
    absorbed = routes_of(" ".join(words)).absorbed()
    maximal = {word for word in words if not any(word in other != word for other in words)}
    assert [word for word, _ in spelled(absorbed)] == sorted(maximal)

    routes, steps = spelled(absorbed.integrated()), Counter()
    for route, weights in routes:
        assert len(set(route)) == len(route)
        steps.update(dict(zip(pairwise(route), weights, strict=True)))
    assert steps == Counter(step for word in words for step in pairwise(word))
    assert all(any(word in route for route, _ in routes) for word in words)
    assert len(routes) < len(maximal)


@pytest.mark.parametrize("measure", ["time", "rating"], ids=["equations 13-16", "equation 17"])
def test_virtual_weights_and_their_mean_in_equation_18(measure):
    visits = visits_of("ax ax ay", [[1, 3], [3, 5], [2, 1]], measure=measure)
    known = Knowledge().updated(visits, Site.from_pairs([("x", "n"), ("y", "n"), ("x", "m")]))
    weights = VirtualLinks(known.site, known.traffic).from_each_page(known.routes.real_weights())
    through_x, through_y = 2 * 4 / 2, 1 * 1 / 2
    expected = {"am": through_x, "an": (through_x + through_y) / 2, "xm": 1, "xn": 1 / 2, "yn": 1 / 2}
    assert named(weights, known.site.pages) == expected


def test_without_links_a_shared_category_leads_to_a_new_page():
    site = Site.from_pairs(categories=[("x", "sport"), ("n", "sport"), ("m", "art")])
    assert recommender_of(visits_of("ax ab"), site).recommend(["x"], 9, agent="node") == ["n", "a", "b"]


def test_node_weighs_steps_by_the_time_spent():
    recommender = recommender_of(visits_of("ab ab ac", [[5, 1], [5, 1], [5, 30]]))
    assert recommender.recommend(["a"], 1, agent="node") == ["c"]
    assert recommender.recommend(["a"], 1, agent="markov") == ["b"]


def test_batch_follows_the_routes_that_hold_the_current_maximal_path():
    recommender = recommender_of(visits_of("axbc " + "dxef " * 3 + "q"), Site.from_pairs([("c", "n")]))
    assert recommender.recommend(["a", "x"], 1, agent="node") == ["e"]
    assert recommender.recommend(["a", "x"], 4, agent="batch") == ["b", "c", "n", "e"]
    assert recommender.recommend(["a", "q", "a", "x"], 2, agent="batch") == ["b", "c"]


def test_equation_1_over_common_raters_and_bots():
    ratings = sparse.csr_array(np.array([[5.0, 4], [1, 3], [3, 0]]))
    similarity, raters = Pearson(ratings, np.array([[7.0, 2]]))(np.array([0]))
    # The means are 4 and 3; the two common raters and the bot lie at (1, 1), (-3, 0) and (3, -1) from them.
    assert similarity[0] == pytest.approx([1, (1 + 0 - 3) / (19 * 2) ** 0.5])
    assert raters[0].tolist() == [4, 3]


def test_bots_rate_a_page_that_nobody_has():
    ratings = sparse.csr_array(np.array([[5.0, 1, 0], [3, 0, 0]]))
    mean, by_count, category = bot_ratings(ratings, sparse.csr_array(np.array([[1.0], [0], [1]])))
    assert (mean.tolist(), category.tolist()) == ([4, 1, 3], [4, 1, 4])
    assert by_count == pytest.approx([6, 6 * np.log(2) / np.log(3), 0])


def test_equations_2_to_7():
    table = np.array([[0.8, 0.4], [0.2, 0.6]])
    model = Aspects(np.array([0.5, 0.5]), (table, table, np.ones((1, 2))))
    triples, counts = np.array([[0, 0, 0], [1, 1, 0]]), np.array([3, 1])
    assert model.joint(triples) == pytest.approx(np.array([[0.32, 0.08], [0.02, 0.18]]))
    assert model.log_likelihood(triples, counts) == pytest.approx(3 * np.log(0.4) + np.log(0.2))
    assert model.posterior(triples) == pytest.approx(np.array([[0.8, 0.2], [0.1, 0.9]]))
    better = model.improved(triples, counts)
    assert better.prior == pytest.approx([2.5 / 4, 1.5 / 4])
    assert better.tables[0][0] == pytest.approx([2.4 / 2.5, 0.6 / 1.5])
    assert better.tables[2][0] == pytest.approx([1, 1])


def test_equations_8_and_9():
    visits = visits_of("ab a c", [[4, 2], [2], [5]], measure="rating")
    agent = Triadic(Knowledge().updated(replace(visits, profile=np.array([[0, 0, 0], [0, 0, 0], [1, 1, 1]]))))
    empty = Paths.single(np.zeros(0, np.int64))
    assert agent.predict(replace(empty, profile=np.array([[0, 0, 0]])))[0] == pytest.approx([3, 1, 0], abs=1e-3)
    assert agent.predict(replace(empty, profile=np.array([[1, 1, 1]])))[0] == pytest.approx([0, 0, 5], abs=1e-3)
    assert agent.predict(empty)[0] == pytest.approx([2, 2 / 3, 5 / 3], abs=1e-3)
    assert agent.predict(Paths.single(np.array([2])))[0, 2] > 5 / 3


def test_equation_10():
    site = Site.from_pairs(categories=[("a", "sport"), ("b", "sport"), ("c", "art")])
    agent = Stereotypes(Knowledge().updated(visits_of("ab a c"), site))
    # Each page's visits from the stereotype, plus one, as a share: sport has (3, 2, 1) / 6 and art (1, 1, 2) / 4.
    assert agent.relevance == pytest.approx(np.array([[3 / 6, 2 / 6, 0], [0, 0, 2 / 4]]))
    expected = [2 / 3 * 3 / 6, 2 / 3 * 2 / 6, 1 / 3 * 2 / 4]
    assert agent.predict(Paths.single(np.array([0, 1, 2])))[0] == pytest.approx(expected)


def test_the_rankers_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    ranker = Ranker(rng.normal(size=3), rng.normal(size=(2, 3)), rng.normal(size=2))
    examples = TrainingLists(rng.normal(size=(4, 3, 5)), np.tile(np.arange(5) < 4, (4, 1)), np.arange(4))

    def loss():
        score = ranker.score(examples.features)[:, :4]
        return np.mean(np.log(np.exp(score).sum(axis=1)) - score.diagonal())

    for weights, gradient in zip(vars(ranker).values(), ranker.gradients(examples), strict=True):
        for at in np.ndindex(weights.shape):
            before = loss()
            weights[at] += 1e-7
            assert (loss() - before) / 1e-7 == pytest.approx(gradient[at], abs=1e-4)
