"""Add tastes to a fitted model of independent groups. docs/tastes.md walks through the steps."""

from typing import cast

import numpy as np

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.correlations import Correlations, correlations, pair_sums
from coldstart_gym.fitting.evidence import softened, within_groups
from coldstart_gym.fitting.factors import Spectrum, links, spectrum
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.fitting.taste_clusters import clusters, locate, tail_loadings
from coldstart_gym.fitting.taste_settings import RANKS, Settings, Trial
from coldstart_gym.fitting.validators import Validators
from coldstart_gym.models.factors.measurements import Factors
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.parameters import Tastes

CORE = 1000  # best-known items: they define the factors, have links and become askable
MOST_RATINGS = 10_000_000  # beyond which a sample of the users serves
MOST_LOCATED = 5000  # users whose tastes are clustered
VALIDATION_SHARE = 0.2
VALIDATORS, VALIDATION_RATINGS = (1000, 5000), 50_000  # the fewer ratings users have, the more of them it takes
RATING_WEIGHT = 0.5  # against "seen", in choosing the factors


def add_tastes(
    model: GroupModel, ratings: Ratings, labels: Ints, *, seed: int = 0, keep_askable: bool = False
) -> FittedModel:
    """`model` with tastes, and unless `keep_askable` with the best-known items askable too.

    Args:
        ratings, labels: what `model` was fitted to, and [users] each user's group, or -1 for one without ratings.
    """
    rng, population = np.random.default_rng(seed), _as_one_group(model)
    seen = cast(Floats, population.seen)[0]
    core = np.sort(np.argsort(-seen, kind="stable")[:CORE])
    users = rng.permutation(np.flatnonzero(labels >= 0))
    users = users[: max(1, int(np.searchsorted(np.diff(ratings.matrix.indptr)[users].cumsum(), MOST_RATINGS)))]
    sample, labels = ratings.matrix[users], labels[users]
    enough = int(np.clip(np.searchsorted(sample.indptr, VALIDATION_RATINGS), *VALIDATORS))
    held, given = min(int(VALIDATION_SHARE * len(users)), enough), sample[:, core]
    scores = _standardise(sample, population)
    known = scores[:, core]

    # The first `held` users choose the settings, and then count like the others.
    sums, settings = pair_sums(known[held:]), Settings()
    if held and given[held:].nnz:
        validators = Validators(given[:held], labels[:held], seen[core], rng)
        trial = Trial(*_factorise(sums, len(users) - held, seen[core], rng), validators)
        settings = trial.choose(model, _cut(population, core), given[held:], labels[held:])
    measured, factors = _factorise(sums + pair_sums(known[:held]), len(users), seen[core], rng)
    flat = factors.loadings(settings.rank)
    of_core = flat.reshape(2, len(core), -1)
    if settings.kept != (1, 1):
        model = softened(model, *settings.kept)

    located = locate(known[:MOST_LOCATED], of_core, seen[core])
    loadings = tail_loadings(scores, core, of_core, located, seen) if len(core) < model.items else of_core
    loadings[:, core] = of_core
    tastes = Tastes(
        loadings,
        *clusters(located, of_core, labels[:MOST_LOCATED], model.groups, int(rng.integers(2**31))),
        core,
        *links(measured, flat, settings.threshold),
        settings.groups_share,
    )
    factors_within = Factors(loadings, within_groups(_cut(model, core), of_core))
    askable = model.askable if keep_askable else np.union1d(model.askable, core)
    return FittedModel(model.replace(factors=factors_within, askable=askable), tastes)


def _as_one_group(model: GroupModel) -> GroupModel:
    mean, variance, seen, histogram = model.population
    return GroupModel(mean, variance, seen=seen, histogram=histogram, questions=model.questions)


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
        mean,
        variance,
        prior=model.prior,
        seen=seen,
        scale=model.scale,
        liked_from=model.questions.custom_liked_from,
        answers=kind,
        unseen=kind != "chosen",
    )


def _factorise(sums: Floats32, users: int, seen: Floats, rng: np.random.Generator) -> tuple[Correlations, Spectrum]:
    """Well-known items weigh more: their correlations are measured better, and they are recommended more."""
    measured, weights = correlations(sums, users), np.outer([1, RATING_WEIGHT], np.sqrt(seen)).ravel()
    return measured, spectrum(measured.values, weights.astype(np.float32), RANKS[-1], rng)
