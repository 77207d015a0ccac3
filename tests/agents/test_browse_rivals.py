"""The Markov model, VSKNN and STAN against their formulas."""

from collections import Counter

import numpy as np
import pytest

from coldstart_gym.agents.browse import Knowledge, Paths
from coldstart_gym.agents.browse.baselines import Markov
from coldstart_gym.agents.browse.neighbours import STAN, VSKNN
from coldstart_gym.browse import Site, Visits

PAGES = "abcdefgh"
# Of the i-th page of a path of n. The first two are as in the code of VSKNN's authors.
SIMILARITY_WEIGHTS = {
    "quadratic": lambda i, n: (i / n) ** 2,
    "log": lambda i, n: 1 / np.log10(n - i + 1.7),
    "inverse": lambda i, n: 1 / (n - i + 1),
}


def knowledge_of(words):
    return Knowledge().counted(Visits.from_paths([list(word) for word in words]), Site(tuple(PAGES)))


def scores(agent, knowledge, path):
    lists = agent.recommend(Paths.single(knowledge.positions(path)), len(PAGES))
    entries = zip(lists.pages[0], lists.scores[0], strict=True)
    return {knowledge.site.pages[page]: score for page, score in entries if page >= 0 and score > 0}


@pytest.fixture(scope="module")
def words():
    rng = np.random.default_rng(0)
    return ["".join(rng.permutation(list(PAGES))[: rng.integers(2, 6)]) for _ in range(60)]


def neighbours_of(words, path, similarity):
    """Of the latest 20 visits that share a page, the 7 most similar, with the latest page of the path that each has."""
    sample = [visit for visit in reversed(range(len(words))) if set(words[visit]) & set(path)][:20]
    for visit in sorted(sample, key=lambda visit: -similarity(visit))[:7]:
        yield words[visit], similarity(visit), next(page for page in reversed(path) if page in words[visit])


def test_markov_smooths_counts_with_popularity():
    knowledge = knowledge_of(["ab", "ab", "ac", "d", "d"])
    agent = Markov(knowledge, half_life=np.inf, tail=0, smoothing=8, popularity_half_life=np.inf)
    assert scores(agent, knowledge, "a") == pytest.approx({"b": (2 + 2) / 11, "c": (1 + 1) / 11, "d": 2 / 11})


@pytest.mark.parametrize("path", ["a", "cab", "hgfe"])
@pytest.mark.parametrize("decay", SIMILARITY_WEIGHTS)
def test_vsknn(words, path, decay):
    def back(page):
        return len(path) - 1 - path.index(page)

    def similarity(visit):
        return sum(SIMILARITY_WEIGHTS[decay](path.index(page) + 1, len(path)) for page in path if page in words[visit])

    expected = Counter()
    for word, weight, shared in neighbours_of(words, path, similarity):
        for page in set(word) - set(path):
            rarity = np.log(len(words) / sum(page in other for other in words))
            expected[page] += weight / (back(shared) + 1) ** 2 * (1 + 2 * rarity)
    knowledge = knowledge_of(words)
    agent = VSKNN(knowledge, sample=20, neighbours=7, similarity_decay=decay, vote_decay="quadratic", idf=2)
    assert scores(agent, knowledge, path) == pytest.approx(dict(expected))


@pytest.mark.parametrize("path", ["a", "cab", "hgfe"])
def test_stan(words, path):
    def similarity(visit):
        shared = sum(np.exp((place + 1 - len(path)) / 2) for place, page in enumerate(path) if page in words[visit])
        age = 1 - visit / (len(words) - 1)
        return shared / np.sqrt(len(words[visit])) * np.exp(-age / 0.5)

    expected = Counter()
    for word, weight, shared in neighbours_of(words, path, similarity):
        for page in set(word) - set(path):
            expected[page] += weight * np.exp(-abs(word.index(page) - word.index(shared)) / 3)
    knowledge = knowledge_of(words)
    agent = STAN(knowledge, sample=20, neighbours=7, path_decay=2, age_decay=0.5, distance_decay=3)
    assert scores(agent, knowledge, path) == pytest.approx(dict(expected))
