"""Simulated users who have tastes. Each is a random key, from which every answer follows.

The key picks a taste from a pool that is drawn around the population's prototypes. The taste gives the probability of
knowing each item, and the mean of its rating. An item reuses the random draw of its parent, the better-known item
that it is most strongly linked to, as often as the link says. So whoever has read a book tends to know its series.
"""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import dot
from coldstart_gym._util.arrays import Floats, Floats32, Ints, Keys
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.randomness import Key, below, categorical, fold, mix, normal, uniform
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.interfaces import Cohort, Users
from coldstart_gym.models.tastes.parameters import OPINION, SEEN, Tastes
from coldstart_gym.questions import Questions
from coldstart_gym.questions.levels import nearest_level

BISECTIONS = 16
ITEMS_AT_ONCE = 512
DRAWS_PER_BLOCK = 16_384  # enough to be worth a thread


class _Population(NamedTuple):
    """Axes of I are the items.

    Attributes:
        pool: [P, R] tastes. Two users who share one still differ in their draws for each item.
        loadings: [2, I, R] as in `Tastes`.
        offsets: [I] the probability of knowing an item is its offset plus its loadings times the taste, cut to 0 to 1.
        parents, shared: [I] whose random draw each item reuses, and how often.
        means, deviations: [I] of the ratings, beside what the taste adds.
        levels: the ratings that can be given, or none.
    """

    pool: Floats32
    loadings: Floats32
    offsets: Floats32
    parents: Ints
    shared: Floats
    means: Floats
    deviations: Floats
    opinion_unit: float
    shrinkage: float
    scale: tuple[float, float]
    levels: Floats


class SimulatedTasteUsers(Users):
    """A cohort is the users' keys."""

    description = "simulated, with tastes"

    def __init__(self, tastes: Tastes, questions: Questions) -> None:
        self.questions = questions
        settings = tastes.settings
        statistics = tastes.statistics
        pool = _draw_pool(settings.simulated_tastes, *(table.astype(np.float64) for table in tastes.prototypes))
        parents, shared = _parents(tastes)
        self._positions = np.arange(tastes.items)  # indexing it checks items for the kernel
        self._population = _Population(
            pool=pool,
            loadings=np.array(tastes.loadings, order="C"),
            offsets=_offsets(pool, tastes),
            parents=parents,
            shared=shared,
            means=statistics.mean_rating.astype(np.float64),
            deviations=np.sqrt(settings.simulated_noise_share * statistics.rating_variance.astype(np.float64)),
            opinion_unit=tastes.opinion_unit,
            shrinkage=settings.simulated_shrinkage,
            scale=(float(questions.scale[0]), float(questions.scale[1])),
            levels=np.empty(0) if questions.levels is None else questions.levels.copy(),
        )

    def sample(self, keys: Keys) -> Cohort:
        return keys.copy()

    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.questions.from_ratings(self._draw(cohort, self.questions.items.take(questions, axis=0)))

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.questions.from_tile_ratings(self._draw(cohort, self.questions.items.take(questions)))

    def ratings(self, cohort: Cohort, items: Ints) -> Floats:
        return self.ratings_of_lists(cohort, np.asarray(items)[None])

    def ratings_of_lists(self, cohort: Cohort, items: Ints) -> Floats:
        """`items` may also be one list [1, L] for all."""
        return self._draw(cohort, self._positions.take(items))

    def _draw(self, cohort: Cohort, items: Ints) -> Floats:
        """[B, L] the ratings of checked `items` [B or 1, L]."""
        ratings = np.empty((len(cohort), items.shape[1]))
        if ratings.size <= DRAWS_PER_BLOCK:
            _draw_ratings(ratings, self._population, cohort, items)
            return ratings

        def draw(rows: slice) -> None:
            _draw_ratings(ratings[rows], self._population, cohort[rows], items if len(items) == 1 else items[rows])

        for_each_block(draw, len(cohort), block_size=max(DRAWS_PER_BLOCK // items.shape[1], 1))
        return ratings


@kernel
def _draw_pool(size: int, centres: Floats, deviations: Floats, shares: Floats) -> Floats32:
    """[size, R]"""
    pool = np.empty((size, centres.shape[1]), np.float32)
    for member in range(size):
        key = fold(np.uint64(0), member)
        cluster = categorical(key, shares)
        for factor in range(pool.shape[1]):
            departure = deviations[cluster, factor] * normal(fold(key, factor))
            pool[member, factor] = centres[cluster, factor] + departure
    return pool


def _offsets(pool: Floats32, tastes: Tastes) -> Floats32:
    """[I] the offsets that give each item its real popularity, although probabilities are cut at 0 and 1."""
    offsets = np.empty(tastes.items, np.float32)
    for start in range(0, tastes.items, ITEMS_AT_ONCE):
        items = slice(start, start + ITEMS_AT_ONCE)
        _bisect(offsets[items], tastes.loadings[SEEN, items] @ pool.T, tastes.statistics.popularity[items])
    return offsets


@kernel(fastmath=True)
def _bisect(offsets: Floats32, shifts: Floats32, popularity: Floats32) -> None:
    for item in range(len(offsets)):
        shift = shifts[item]
        low = popularity[item] - shift.max()
        high = popularity[item] - shift.min()
        for _ in range(BISECTIONS):
            middle = np.float32((low + high) / 2)
            total = np.float32(0)
            for member in range(len(shift)):
                total += min(max(middle + shift[member], np.float32(0)), np.float32(1))
            if total < popularity[item] * len(shift):
                low = middle
            else:
                high = middle
        offsets[item] = high


def _parents(tastes: Tastes) -> tuple[Ints, Floats]:
    """[I] each item's most strongly linked better-known item, and [I] how often it must reuse that one's draw."""
    sources, targets, covariances = tastes.links
    popularity = tastes.statistics.popularity.astype(np.float64)
    # Two items that always share their draw have this covariance. The factors have explained a part of it.
    explained = np.einsum("lr,lr->l", tastes.loadings[SEEN, sources], tastes.loadings[SEEN, targets])
    most = np.maximum(popularity[sources] * (1 - popularity[targets]) - explained, 1e-9)
    ranks = np.argsort(np.argsort(popularity, kind="stable"))  # by popularity, without ties
    shares = np.where(ranks[targets] > ranks[sources], covariances[:, SEEN, SEEN] / most, 0)
    # Weighing by the parent's rarity prefers the first book of a series to the bestseller that everybody has read.
    order = np.argsort(shares / np.sqrt(popularity[targets]), kind="stable")
    parents = np.arange(tastes.items)
    shared = np.zeros(tastes.items)
    parents[sources[order]] = targets[order]  # the last, and so the strongest, stays
    shared[sources[order]] = shares[order].clip(0, tastes.settings.max_shared_draws)
    return parents, shared


@kernel(lean=True, fastmath={"reassoc", "contract"})
def _draw_ratings(ratings: Floats, population: _Population, users: Keys, items: Ints) -> None:
    """Fill `ratings` [B, M] of the `items` [B or 1, M], with NaN for those that a user does not know."""
    rank = population.pool.shape[1]
    for row in range(len(users)):
        taste = population.pool[below(mix(users[row]), len(population.pool))]
        own_items = items[min(row, len(items) - 1)]
        for place in range(len(own_items)):
            item = own_items[place]
            key = _draw_key(population, users[row], item)
            known = population.offsets[item] + dot(population.loadings[SEEN, item], taste, rank)
            if uniform(key) >= known:
                ratings[row, place] = np.nan
                continue
            opinion = dot(population.loadings[OPINION, item], taste, rank) / (min(known, 1.0) + population.shrinkage)
            rating = population.means[item] + population.opinion_unit * opinion
            rating += population.deviations[item] * normal(mix(key))
            rating = min(max(rating, population.scale[0]), population.scale[1])
            if len(population.levels):
                rating = population.levels[nearest_level(population.levels, rating)]
            ratings[row, place] = rating


@subroutine
def _draw_key(population: _Population, user: Key, item: int) -> Key:
    """The key of a user's draws for an item. A parent is always better known, so the walk ends."""
    key = fold(user, item)
    while float(key & np.uint64(0xFFFF)) < population.shared[item] * 2**16:  # `uniform` reads the high bits
        item = population.parents[item]
        key = fold(user, item)
    return key
