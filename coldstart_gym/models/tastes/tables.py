"""What a model with tastes works out once: its questions and items in terms of the normal variables behind them."""

from functools import cached_property
from typing import NamedTuple, cast

import numpy as np
from scipy.special import ndtri

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.models.groups.feedback import FLOOR, Feedback
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.parameters import RATED, SEEN, Tastes

SURE = 8.0  # standard deviations


class Probes(NamedTuple):
    """Q questions as measurements of a taste. Each reads two standard normal variables, "seen" and then "answer".

    The variables are cut where they give each group exactly the chances of the model's own table (a Gaussian
    copula). Tastes therefore change how answers go together, and not how often each is given.

    Attributes:
        directions, noise: [Q, 2, R] and [Q, 2]: a variable is `directions @ taste` plus noise of this variance.
        seen_from: [Q, G] the item is known if the first variable is above this. Minus infinity if it always is.
        cuts: [Q, G, A + 1] the bounds of each answer on the second; for continuous ratings, the mean and deviation.
        values: [A] the answers, none for continuous ratings.
        rows, weights: [Q, 2, S] the variables of the question's S items in `Tastes.links`, and the weight of each.
    """

    directions: Floats32
    noise: Floats32
    seen_from: Floats
    cuts: Floats
    values: Floats
    rows: Ints
    weights: Floats32


class Catalogue(NamedTuple):
    """M items as things to recommend.

    Attributes:
        loadings, noise, rows: [2, R, M], [M] and [2, M]: as in `Tastes`; the noise is that of "seen".
        known: [M] the probit of the share of users who know each.
        mean, deviation: [M] of the ratings.
        liked_from, width: the chance of liking is `Phi((expected rating - liked_from) / width)`. With one width for
            all items, those that everybody knows are ranked by their expected rating.
        items: [M] their positions in the model.
    """

    loadings: Floats32
    noise: Floats32
    rows: Ints
    known: Floats32
    mean: Floats32
    deviation: Floats32
    liked_from: np.float32
    width: np.float32
    items: Ints


class TasteTables:
    """`model.taste_tables`.

    Attributes:
        population: all users as one group.
    """

    def __init__(self, model: GroupModel) -> None:
        self.model, self.tastes, self.population = model, cast(Tastes, model.tastes), pooled(model)

    @cached_property
    def of_groups(self) -> Probes:
        """The model's questions, measuring how a taste departs from its group's."""
        return self.group_probes(self.model.feedback.items)

    @cached_property
    def of_population(self) -> Probes:
        """The model's questions, measuring the whole taste."""
        return self.population_probes(self.model.feedback.items)

    @cached_property
    def everything(self) -> Catalogue:
        """The whole catalogue."""
        return self.catalogue(np.arange(self.model.items))

    def group_probes(self, items: Ints) -> Probes:
        """`of_groups` for any items [Q, S]."""
        return self._probes(Feedback(self.model, items), self.tastes.within)

    def population_probes(self, items: Ints) -> Probes:
        """`of_population` for any items [Q, S]."""
        return self._probes(Feedback(self.population, items), np.eye(self.tastes.rank, dtype=np.float32))

    def catalogue(self, items: Ints) -> Catalogue:
        """The items at these positions [M]."""
        tastes, population = self.tastes, self.population
        seen, deviation = cast(Floats, population.seen)[0], np.sqrt(population.variance[0])
        width = np.sqrt(np.average(deviation**2 * (1 + tastes.noise[RATED]) / 2, weights=seen))
        # Whatever is chosen counts as liked.
        liked_from = -SURE * width if population.answers == "chosen" else self.model.feedback.liked_from
        return Catalogue(
            np.ascontiguousarray(tastes.loadings[:, items].transpose(0, 2, 1)),
            tastes.noise[SEEN, items],
            np.ascontiguousarray(tastes.variables[:, items]),
            ndtri(seen[items]).astype(np.float32),
            population.mean[0, items].astype(np.float32),
            deviation[items].astype(np.float32),
            np.float32(liked_from),
            np.float32(width),
            items,
        )

    def _probes(self, feedback: Feedback, covariance: Floats32) -> Probes:
        tastes, items, draws = self.tastes, feedback.items[:, None], feedback.draws
        channels = np.array([SEEN, SEEN if self.model.answers == "chosen" else RATED])[:, None]
        weights = np.ones((len(items), 2, items.shape[2]))
        if items.shape[2] == 2:  # a comparison reads the difference of two ratings
            weights[:, 1] = np.sqrt(self.population.variance[0, feedback.items]) * [1, -1]
        directions = np.einsum("qvs,qvsr->qvr", weights, tastes.loadings[channels, items])
        noise = (weights**2 * tastes.noise[channels, items]).sum(2)
        if self.model.unseen:
            # The table holds the answers of those who know the item, so knowing it must not shift them again.
            seen = directions[:, 0] @ covariance
            overlap = np.einsum("qr,qvr->qv", seen, directions)
            directions[:, 1] -= (overlap[:, 1] / (overlap[:, 0] + 1e-6))[:, None] * directions[:, 0]
        scale = 1 / np.sqrt((directions @ covariance * directions).sum(2) + noise)
        return Probes(
            np.ascontiguousarray(directions * scale[..., None], np.float32),
            (noise * scale**2).astype(np.float32),
            -ndtri(draws[..., 0]),
            _cuts(draws[..., 1:]) if feedback.values.size else draws[..., 1:].copy(),
            feedback.values,
            np.ascontiguousarray(tastes.variables[channels, items]),
            (weights * scale[..., None]).astype(np.float32),
        )


def pooled(model: GroupModel) -> GroupModel:
    """The model of one group that holds all of `model`'s users."""
    seen = np.ones_like(model.mean) if model.seen is None else model.seen
    raters = model.prior[:, None] * (np.ones_like(seen) if model.answers == "chosen" else np.maximum(seen, FLOOR))
    raters /= raters.sum(0)
    mean = (raters * model.mean).sum(0, keepdims=True)
    return GroupModel(
        mean,
        (raters * (model.variance + (model.mean - mean) ** 2)).sum(0, keepdims=True),
        seen=(model.prior @ seen).clip(FLOOR, 1 - FLOOR)[None],
        levels=model.levels,
        histogram=None if model.histogram is None else np.einsum("gi,gil->il", raters, model.histogram)[None],
        scale=model.scale,
        answers=model.answers,
        unseen=model.unseen,
    )


def _cuts(chances: Floats) -> Floats:
    """[..., A + 1] the bounds that give a standard normal variable these chances [..., A]."""
    running = chances.cumsum(-1)
    return np.asarray(ndtri(np.concatenate([0 * running[..., :1], running / running[..., -1:]], -1)))
