"""Add tastes to a fitted model of independent groups. docs/tastes.md walks through the steps."""

import math
from functools import cache
from typing import cast

import numpy as np
from scipy.special import ndtri

from coldstart_gym.arrays import Floats, Floats32, Ints
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.correlations import Correlations, correlations, pair_sums
from coldstart_gym.fitting.estimates import estimate
from coldstart_gym.fitting.evidence import choose_softening, softened
from coldstart_gym.fitting.factors import Spectrum, links, spectrum
from coldstart_gym.fitting.tallies import Matrix
from coldstart_gym.fitting.taste_clusters import clusters, locate, tail_loadings
from coldstart_gym.fitting.validators import Validators
from coldstart_gym.model import GroupModel
from coldstart_gym.taste_tables import pooled
from coldstart_gym.tastes import Tastes

CORE = 1000  # best-known items: they define the factors, have links and become askable
MOST_RATINGS = 10_000_000  # beyond which a sample of the users serves
MOST_LOCATED = 5000  # users whose tastes are clustered
VALIDATION_SHARE, MOST_VALIDATORS = 0.2, 1000
RANKS = (2, 4, 8, 16, 32)
THRESHOLDS = (1.0, 2.0, 3.0, math.inf)  # standard errors that a link must exceed
RATING_WEIGHT = 0.5  # against "seen", in choosing the factors


def add_tastes(
    model: GroupModel, ratings: Ratings, labels: Ints, *, seed: int = 0, keep_askable: bool = False
) -> GroupModel:
    """`model` with tastes, and unless `keep_askable` with the best-known items askable too.

    Args:
        ratings, labels: what `model` was fitted to, and [users] each user's group, or -1 for one without ratings.
    """
    rng, population = np.random.default_rng(seed), pooled(model)
    seen = cast(Floats, population.seen)[0]
    core = np.sort(np.argsort(-seen, kind="stable")[:CORE])
    users = rng.permutation(np.flatnonzero(labels >= 0))
    users = users[: max(1, int(np.searchsorted(np.diff(ratings.matrix.indptr)[users].cumsum(), MOST_RATINGS)))]
    sample, labels = ratings.matrix[users], labels[users]
    held, given = min(int(VALIDATION_SHARE * len(users)), MOST_VALIDATORS), sample[:, core]
    scores = _standardise(sample, population)
    known, everybody = scores[:, core], _cut(population, core)

    # The first `held` users choose the settings, and then count like the others.
    sums, validators = pair_sums(known[held:]), Validators(given[:held], labels[:held], seen[core], rng)
    rank, threshold = _choose(everybody, *_factorise(sums, len(users) - held, seen[core], rng), validators)
    measured, factors = _factorise(sums + pair_sums(known[:held]), len(users), seen[core], rng)
    flat = factors.loadings(rank)
    of_core = flat.reshape(2, len(core), -1)
    if held and model.answers != "chosen" and given[held:].nnz and np.ptp(given[held:].data):
        trial = GroupModel(**estimate(given[held:], labels[held:], model.groups, False) | {"prior": model.prior})
        trial = trial.replace(tastes=_one_cluster(of_core, _within(trial, of_core), model.groups))
        model = softened(model, *choose_softening(trial, validators))

    located = locate(known[:MOST_LOCATED], of_core, seen[core])
    loadings = tail_loadings(scores, core, of_core, located, seen) if len(core) < model.items else of_core
    loadings[:, core] = of_core
    tastes = Tastes(
        loadings,
        _within(_cut(model, core), of_core),
        *clusters(located, of_core, labels[:MOST_LOCATED], model.groups, int(rng.integers(2**31))),
        core,
        *links(measured, flat, threshold),
    )
    return model.replace(tastes=tastes, askable=model.askable if keep_askable else np.union1d(model.askable, core))


def _standardise(matrix: Matrix, population: GroupModel) -> Matrix:
    """Put each rating in its item's standard deviations from the mean, in place. Choices have none, and become 0."""
    scale = (population.answers != "chosen") / np.sqrt(population.variance[0])
    matrix.data -= population.mean[0].astype(np.float32)[matrix.indices]
    matrix.data *= scale.astype(np.float32)[matrix.indices]
    return matrix


def _cut(model: GroupModel, items: Ints) -> GroupModel:
    """`model`'s means, variances and seen-rates of some items."""
    kind = "chosen" if model.answers == "chosen" else "ratings"
    mean, variance, seen = (cast(Floats, table)[:, items] for table in (model.mean, model.variance, model.seen))
    return GroupModel(
        mean, variance, prior=model.prior, seen=seen, scale=model.scale, answers=kind, unseen=kind != "chosen"
    )


def _factorise(sums: Floats32, users: int, seen: Floats, rng: np.random.Generator) -> tuple[Correlations, Spectrum]:
    """Well-known items weigh more: their correlations are measured better, and they are recommended more."""
    measured, weights = correlations(sums, users), np.outer([1, RATING_WEIGHT], np.sqrt(seen)).ravel()
    return measured, spectrum(measured.values, weights.astype(np.float32), RANKS[-1], rng)


def _choose(population: GroupModel, measured: Correlations, factors: Spectrum, users: Validators) -> tuple[int, float]:
    """The rank that does best without links, and then the best threshold for links."""

    @cache
    def error(rank: int, threshold: float) -> float:
        flat = factors.loadings(rank)
        linked = (np.arange(population.items), *links(measured, flat, threshold)) if threshold < math.inf else ()
        tastes = _one_cluster(flat.reshape(2, population.items, -1), np.eye(flat.shape[1]), 1, *linked)
        return users.error(population.replace(tastes=tastes))

    if not len(users.rows):
        return RANKS[0], math.inf
    rank = min(RANKS, key=lambda rank: error(rank, math.inf))
    return rank, min(THRESHOLDS, key=lambda threshold: error(rank, threshold))


def _one_cluster(loadings: Floats32, within: Floats, groups: int, *linked: np.typing.ArrayLike) -> Tastes:
    rank = len(within)
    return Tastes(loadings, within, np.zeros((1, rank)), np.eye(rank), np.ones((groups, 1)), *linked)


def _within(model: GroupModel, loadings: Floats32) -> Floats:
    """[R, R] the taste's covariance, less that of the tastes which best explain the groups' own tables."""
    population, probits = pooled(model), ndtri(cast(Floats, model.seen).clip(1e-9, 1 - 1e-9))
    gaps = np.hstack([probits - model.prior @ probits, (model.mean - population.mean) / np.sqrt(population.variance)])
    seen = cast(Floats, population.seen)[0]
    flat, identity = loadings.reshape(2 * model.items, -1), np.eye(loadings.shape[2])
    weighted = flat.T * np.r_[4 * seen * (1 - seen), seen]
    centres = np.linalg.solve(weighted @ flat + 1e-3 * identity, weighted @ gaps.T)
    sizes, axes = np.linalg.eigh(identity - centres * model.prior @ centres.T)
    return np.asarray(axes * sizes.clip(0.01) @ axes.T)
