"""Chooses each baseline's settings on validation users, separately for each kind of history."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.experiments.backtest.histories import CASES, Case, Histories, Scorer, best_unknown, draw_histories
from coldstart_gym.experiments.backtest.recommenders.als import Als
from coldstart_gym.experiments.backtest.recommenders.ease import Ease
from coldstart_gym.experiments.backtest.recommenders.item_knn import ItemKnn
from coldstart_gym.fitting.training_set import indicator

VALIDATION_EVERY = 5  # users
VALIDATION_HISTORIES = 600  # of each case. Where there are fewer validation users, each gives several.
MOST_DRAWS = 5
PSEUDO_RATINGS = 5.0  # that pull an item's like rate towards that of all items
LIKE_RATE_POWERS = (0, 1, 2)
TIE_BREAK = 1e-7  # so that popularity ranks the items about which a history says nothing


class Axis(NamedTuple):
    """The values that a setting may take, and the one that the search starts from."""

    values: tuple[Any, ...]
    start: Any


class Family(NamedTuple):
    """A baseline. `prepare(interactions)(**setting)` is a `Scorer` of histories of ones.

    Attributes:
        is_slow: whether one search must serve all cases. Each still takes the best setting for it among those tried.
    """

    prepare: Callable[[csr_array], Callable[..., Scorer]]
    axes: Mapping[str, Axis]
    is_slow: bool = False


FAMILIES = {
    "ease": Family(Ease, {"ridge": Axis(tuple(10 * 2.5**step for step in range(12)), 10 * 2.5**5)}),
    "item-knn": Family(
        ItemKnn,
        {
            "damping": Axis((0.0, 0.15, 0.3, 0.5, 0.7), 0.3),
            "neighbours": Axis((10, 30, 100, 300, 1000, 10_000), 1000),
            "shrinkage": Axis((0, 10, 50, 300), 10),
        },
    ),
    "als": Family(
        Als,
        {
            "confidence": Axis((1, 2, 5, 15, 40, 100), 5),
            "ridge": Axis((0.1, 3, 10, 30, 100, 300, 1000), 100),
            "factors": Axis((4, 12, 32, 96, 256), 32),
        },
        is_slow=True,
    ),
}

# Beside a family's own settings: whether all ratings are interactions, or only the likes.
ONLY_LIKES = "only_likes"

Setting = tuple[tuple[str, Any], ...]


class Tuned(NamedTuple):
    """A baseline's scorer for one case, and the settings that validation users chose."""

    scorer: Scorer
    settings: dict[str, Any]


class _Trainer:
    """Fits a family to `ratings` [U, I] under any setting."""

    def __init__(self, family: Family, ratings: csr_array, liked_from: float) -> None:
        self.family = family
        self.ratings = ratings
        self.liked_from = liked_from
        likes = np.bincount(ratings.indices[ratings.data >= liked_from], minlength=ratings.shape[1])
        raters = np.bincount(ratings.indices, minlength=ratings.shape[1])
        overall_rate = max(likes.sum(), 1) / max(raters.sum(), 1)
        self.like_rates = np.asarray((likes + PSEUDO_RATINGS * overall_rate) / (raters + PSEUDO_RATINGS), np.float32)
        self.tie_breaks = np.asarray(TIE_BREAK * likes / max(likes.max(), 1), np.float32)
        self._prepared: dict[bool, Callable[..., Scorer]] = {}

    def fit(self, setting: Setting) -> Scorer:
        """A scorer of histories of ratings."""
        own = dict(setting)
        only_likes = own.pop(ONLY_LIKES)
        least = self.liked_from if only_likes else -np.inf
        if only_likes not in self._prepared:
            self._prepared[only_likes] = self.family.prepare(indicator(self.ratings, self.ratings.data >= least))
        scorer = self._prepared[only_likes](**own)
        tie_breaks = self.tie_breaks  # so that the scorer does not keep the trainer alive

        def scores(histories: csr_array) -> Floats32:
            result = scorer(indicator(histories, histories.data >= least))
            result += tie_breaks
            return result

        return scores


def tune(
    name: str, ratings: csr_array, liked_from: float, rng: np.random.Generator, cases: Sequence[Case] = CASES
) -> list[Tuned]:
    """For each of `cases`, the baseline with the best NDCG on validation users, fitted again to all `ratings`."""
    family = FAMILIES[name]
    has_dislikes = bool((ratings.data < liked_from).any())
    axes = {ONLY_LIKES: Axis((False, True) if has_dislikes else (False,), False), **family.axes}
    powers = LIKE_RATE_POWERS if has_dislikes else (0,)
    trials = _Trials(family, ratings, liked_from, powers, rng, cases)
    setting = tuple((key, axis.start) for key, axis in axes.items())
    searches = [list(range(len(cases)))] if family.is_slow else [[case] for case in range(len(cases))]
    for served in searches:
        setting = _climb(partial(trials.merit, served), axes, setting)

    trainer = _Trainer(family, ratings, liked_from)
    fit = cache(trainer.fit)
    tuned = []
    for case in range(len(cases)):
        setting = max(trials.results, key=partial(trials.merit, [case]))
        power = powers[trials.results[setting][case].argmax()]
        scorer = _weighted(fit(setting), trainer.like_rates**power)
        tuned.append(Tuned(scorer, dict(setting) | {"like_rate_power": power}))
    return tuned


class _Trials:
    """Tries settings on validation users.

    Attributes:
        results: the summed NDCG [cases, powers] of each setting that has been tried.
    """

    def __init__(
        self,
        family: Family,
        ratings: csr_array,
        liked_from: float,
        powers: tuple[int, ...],
        rng: np.random.Generator,
        cases: Sequence[Case],
    ) -> None:
        users = rng.permutation(ratings.shape[0])
        held_out, learners = np.split(users, [len(users) // VALIDATION_EVERY])
        self.trainer = _Trainer(family, ratings[np.sort(learners)], liked_from)
        self.weightings = [self.trainer.like_rates**power for power in powers]
        validators = ratings[np.tile(held_out, MOST_DRAWS)]
        drawn = [draw_histories(validators, case, liked_from, rng).first(VALIDATION_HISTORIES) for case in cases]
        self.case_count = len(cases)
        self.case_of_row = np.repeat(np.arange(len(cases)), [len(histories.users) for histories in drawn])
        self.histories = Histories(
            np.concatenate([part.users for part in drawn]),
            csr_array(vstack([part.told for part in drawn], format="csr")),
            csr_array(vstack([part.hidden_likes for part in drawn], format="csr")),
        )
        self.results: dict[Setting, Floats] = {}

    def merit(self, cases: list[int], setting: Setting) -> float:
        """The summed NDCG of those cases, each with its best power of the like rate."""
        if setting not in self.results:
            lists = best_unknown(self.trainer.fit(setting), self.histories.told, self.weightings)
            totals = [np.bincount(self.case_of_row, self.histories.ndcg(best), self.case_count) for best in lists]
            self.results[setting] = np.column_stack(totals)
        return float(self.results[setting][cases].max(1).sum())


def _climb(merit: Callable[[Setting], float], axes: Mapping[str, Axis], setting: Setting) -> Setting:
    """Step along one axis after another for as long as that helps, until no single step does."""
    while True:
        before = setting
        for key, axis in axes.items():
            for step in (1, -1):
                place = axis.values.index(dict(setting)[key]) + step
                while 0 <= place < len(axis.values):
                    trial = tuple((dict(setting) | {key: axis.values[place]}).items())
                    if merit(trial) <= merit(setting):
                        break
                    setting = trial
                    place += step
        if setting == before:
            return setting


def _weighted(scorer: Scorer, weights: Floats32) -> Scorer:
    return lambda histories: scorer(histories) * weights
