"""Short interviews of validation users, by which the noise of each kind of evidence is chosen."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.fitting.training_set import entries_where, indicator, sample_of_rows, with_values
from coldstart_gym.interfaces import Arrival
from coldstart_gym.metrics import ndcg
from coldstart_gym.models.vectors.beliefs import VectorBeliefs
from coldstart_gym.models.vectors.model import VectorModel
from coldstart_gym.models.vectors.parameters import Noise
from coldstart_gym.models.vectors.screens import ScreenPlanner

MOST_VALIDATION_USERS = 1500
MOST_JUDGED_ITEMS = 2000  # the most liked, which fill most of any top ten
TILES = 12  # on each of two screens
QUESTIONS = 10
FAVOURITES = 3
STEP = 2.0  # the factor by which the search changes a noise
MOST_STEPS = 4
LEAST_IMPROVEMENT = 1.002  # a smaller one is chance, and the noise stays where it was


class Judge:
    """Judges rankings of its `items` by the users' `likes` [U, I], leaving out the stored entries of `known` [U, I]."""

    def __init__(self, likes: csr_array, known: csr_array) -> None:
        counts = np.bincount(likes.indices, minlength=likes.shape[1])
        self.items = np.sort(np.argsort(-counts, kind="stable")[:MOST_JUDGED_ITEMS])
        self._is_known = with_values(known, np.ones(known.nnz))[:, self.items].toarray() > 0
        self._is_relevant = (likes[:, self.items].toarray() > 0) & ~self._is_known

    def total_ndcg(self, scores: Floats32) -> float:
        """The sum over the users, for their `scores` [U, M] of the `items`."""
        return float(np.nansum(ndcg(np.where(self._is_known, -np.inf, scores), self._is_relevant)))


class Trial:
    """Users with these `likes` [U, I] give a `model` these `answers` [U, I], all of which have one `arrival`."""

    def __init__(self, model: VectorModel, likes: csr_array, answers: csr_array, arrival: Arrival) -> None:
        self.model = model
        self.answers = answers.tocoo()
        self.arrival = arrival
        self.judge = Judge(likes, answers)

    def beliefs(self, noise: Noise) -> VectorBeliefs:
        """What the model would make of the answers under this `noise`."""
        model = self.model
        parameters = replace(model.parameters, noise=noise)
        beliefs = VectorBeliefs(model.questions, model.item_vectors, parameters, self.answers.shape[0])
        users, items = (index.astype(np.int64) for index in self.answers.coords)
        beliefs.observe(users, items[:, None], self.answers.data.astype(np.float64), self.arrival)
        return beliefs

    def total_ndcg(self, noise: Noise) -> float:
        """How good the users' lists would then be."""
        return self.judge.total_ndcg(self.beliefs(noise).scores(self.judge.items))


def choose_noise(folds: list[tuple[VectorModel, csr_array]], rng: np.random.Generator) -> Noise:
    """The noise that ranks best, given models and the ratings [U, I] of users whom each was not fitted on."""
    screens = [_two_screens(*fold) for fold in folds]
    histories = [trial for fold in folds for trial in _histories(*fold, rng)]
    noise = _search(Noise(), ("untapped", "tap", "untapped"), screens)
    noise = _search(noise, ("history", "volunteered"), histories)
    if not folds[0][0].questions.implicit:
        noise = _search(noise, ("opinion", "dislike"), [*(_questions(*fold) for fold in folds), *histories])
    return noise


def _search(noise: Noise, names: tuple[str, ...], trials: list[Trial]) -> Noise:
    """Change each of the named noises in turn, for as long as that helps."""
    quality: Callable[[Noise], float] = cache(lambda noise: sum(trial.total_ndcg(noise) for trial in trials))
    for name in names:
        for factor in (STEP, 1 / STEP):
            for _ in range(MOST_STEPS):
                changed = noise._replace(**{name: factor * getattr(noise, name)})
                if quality(changed) <= LEAST_IMPROVEMENT * quality(noise):
                    break
                noise = changed
    return noise


def _two_screens(model: VectorModel, ratings: csr_array) -> Trial:
    """The screens that the `vector` agent would show under the default noise. They hold at most half of the items."""
    likes = _likes(model, ratings)
    users = np.arange(likes.shape[0])
    planner = ScreenPlanner(model.most_liked(MOST_JUDGED_ITEMS))
    mask = np.ones((len(users), len(model.questions)), np.int8)
    tiles = max(min(TILES, model.items // 4, len(model.questions) // 2), 1)

    def trial(questions: Ints) -> Trial:
        shown = model.askable[questions]
        taps = model.tile_answers(_cells(likes, shown) > 0)
        return Trial(model, likes, _as_matrix(shown, taps, likes), Arrival.SCREEN)

    first = planner.screens(model.beliefs(1), mask[:1], tiles).repeat(len(users), axis=0)
    if len(model.questions) == tiles:
        return trial(first)
    mask[users[:, None], first] = 0
    return trial(np.hstack([first, planner.screens(trial(first).beliefs(Noise()), mask, tiles)]))


def _questions(model: VectorModel, ratings: csr_array) -> Trial:
    """Each user's rating of the most liked items, or "haven't seen it"."""
    asked = np.tile(model.most_liked(min(QUESTIONS, model.items // 2), model.askable), (ratings.shape[0], 1))
    is_rated = _cells(with_values(ratings, np.ones(ratings.nnz)), asked) > 0
    answers = np.where(is_rated, _cells(ratings, asked), model.questions.unknown_answer)
    return Trial(model, _likes(model, ratings), _as_matrix(asked, answers, ratings), Arrival.ASKED)


def _histories(model: VectorModel, ratings: csr_array, rng: np.random.Generator) -> list[Trial]:
    """A few favourites, and half of all of a user's ratings."""
    likes = _likes(model, ratings)
    half = entries_where(ratings, rng.random(ratings.nnz) < 0.5)
    liked = entries_where(half, half.data >= model.questions.liked_from)
    favourites = entries_where(liked, sample_of_rows(liked, FAVOURITES, rng))
    return [Trial(model, likes, answers, Arrival.VOLUNTEERED) for answers in (favourites, half)]


def _likes(model: VectorModel, ratings: csr_array) -> csr_array:
    return indicator(ratings, ratings.data >= model.questions.liked_from)


def _cells(matrix: csr_array, columns: Ints) -> Floats32:
    """[U, T] each row's entries in its own `columns` [U, T]."""
    rows = np.repeat(np.arange(len(columns)), columns.shape[1])
    return np.asarray(matrix[rows, columns.ravel()]).reshape(columns.shape)


def _as_matrix(columns: Ints, values: Floats, like: csr_array) -> csr_array:
    """The inverse of `_cells`, in the shape of another matrix."""
    starts = np.arange(len(columns) + 1) * columns.shape[1]
    return csr_array((values.ravel(), columns.ravel(), starts), like.shape)
