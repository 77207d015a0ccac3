"""The steps of fitting tastes, in order."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.groups.correlated import with_factors
from coldstart_gym.fitting.recognition import record_users
from coldstart_gym.fitting.tastes.factors import as_prototypes, factorise, prototypes_of
from coldstart_gym.fitting.tastes.gains import GainRegression
from coldstart_gym.fitting.tastes.links import measure_links
from coldstart_gym.fitting.tastes.variables import variables_of
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.features import with_features
from coldstart_gym.models.tastes.gains import DEFAULT_GAINS
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import ItemFeatures, Tastes
from coldstart_gym.questions import Questions

RANK = 32
CORE = 2500  # best-known items: they define the factors, and the gains are measured on them

# Past either limit, a random sample of the users serves. The links cost a step for each pair of a user's ratings.
MOST_RATINGS = 20_000_000
MOST_PAIRS = 10_000_000_000

VALIDATION_SHARE = 0.2
ENOUGH_VALIDATION_USERS = 1500  # up to `FOLDS` different fifths of the users validate, until there are this many
FOLDS = 3
LEAST_VALIDATED_USERS = 50

# Askable by default: the best-known items, and less known ones that have enough raters to say something.
ALWAYS_ASKABLE = 1000
MOST_ASKABLE = 5000
ASKABLE_RATERS = 5


def add_tastes(
    model: GroupModel, ratings: Ratings, labels: Ints, *, seed: int = 0, keep_askable: bool = False
) -> FittedModel:
    """`model` with correlated answers within its groups, and with a taste model beside it.

    Args:
        ratings, labels: what `model` was fitted to, and [users] each user's group, or -1 for one without ratings.
        keep_askable: unless set, the well-known items become askable too.
    """
    model = with_factors(model, ratings.matrix, labels, seed)
    if not keep_askable:
        model = model.replace(askable=np.union1d(model.askable, well_known_items(ratings.matrix)))
    return FittedModel(model, fit_tastes(ratings.matrix, model.catalogue, model.questions, seed).arrays())


def fit_taste_model(ratings: Ratings, catalogue: Catalogue, questions: Questions, seed: int = 0) -> TasteModel:
    """A taste model without groups. The columns of `ratings` are the items of `catalogue`, and may be empty."""
    matrix = ratings.matrix
    tastes = fit_tastes(matrix, catalogue, questions, seed)
    users = np.count_nonzero(np.diff(matrix.indptr))
    origin = f"fitted to {matrix.nnz:,} {'choices' if ratings.chosen else 'ratings'} by {users:,} users"
    return TasteModel(
        tastes.arrays(), catalogue, questions, name="fitted", origin=origin, fitted_users=record_users(ratings)
    )


def fit_tastes(ratings: csr_array, catalogue: Catalogue, questions: Questions, seed: int = 0) -> Tastes:
    """The parameters of a taste model, from `ratings` [users, I] of the items of `catalogue`."""
    if ratings.shape[1] != len(catalogue) or not ratings.nnz:
        raise InputError(f"fitting tastes needs ratings of the catalogue's {len(catalogue):,} items, one column each")
    rng = np.random.default_rng(seed)
    sample = ratings[_sampled_users(ratings, rng)]
    raters = _raters(sample)
    core = _best_known(raters, CORE)
    tastes = with_features(_measure(sample, core, questions, rng), catalogue.named_features, raters)
    vectors = tastes.features.vectors[core]
    return replace(tastes, gains=_validated_gains(sample[:, core], vectors, questions, rng))


def well_known_items(ratings: csr_array) -> Ints:
    """The positions of the items that are worth asking about."""
    raters = _raters(ratings)
    count = np.clip(np.count_nonzero(raters >= ASKABLE_RATERS), ALWAYS_ASKABLE, MOST_ASKABLE)
    return _best_known(raters, int(count))


def _raters(ratings: csr_array) -> Ints:
    return np.bincount(ratings.indices, minlength=ratings.shape[1])


def _best_known(raters: Ints, count: int) -> Ints:
    return np.sort(np.argsort(-raters, kind="stable")[: min(count, np.count_nonzero(raters))])


def _sampled_users(ratings: csr_array, rng: np.random.Generator) -> Ints:
    """Users who have ratings, in random order, and as many as the limits allow."""
    lengths = np.diff(ratings.indptr).astype(np.int64)
    users = rng.permutation(np.flatnonzero(lengths))
    within = (lengths[users].cumsum() <= MOST_RATINGS) & (np.square(lengths[users]).cumsum() <= MOST_PAIRS)
    return users[: max(np.count_nonzero(within), 1)]


def _measure(
    ratings: csr_array, core: Ints, questions: Questions, rng: np.random.Generator, *, clustered: bool = True
) -> Tastes:
    """All that the `ratings` alone give. Only simulated users need the tastes to be `clustered`."""
    users, items = ratings.shape
    seed = int(rng.integers(2**31))
    variables = variables_of(ratings, questions)
    loadings, user_tastes = factorise(variables, core, RANK, seed)
    links, siblings = measure_links(variables, loadings)
    return Tastes(
        users=users,
        opinion_unit=variables.opinion_unit,
        like_slope=variables.like_slope,
        statistics=variables.statistics,
        loadings=loadings,
        links=links,
        siblings=siblings,
        features=ItemFeatures.none(items),
        gains=DEFAULT_GAINS,
        prototypes=prototypes_of(user_tastes, loadings, seed) if clustered else as_prototypes([user_tastes]),
    )


def _validated_gains(ratings: csr_array, vectors: Floats32, questions: Questions, rng: np.random.Generator) -> Floats32:
    """The gains, from the `ratings` and feature `vectors` of the core items."""
    ratings = ratings[np.flatnonzero(np.diff(ratings.indptr))]
    users, items = ratings.shape
    if users < LEAST_VALIDATED_USERS:
        return DEFAULT_GAINS
    regression = GainRegression(questions, rng)
    size = int(VALIDATION_SHARE * users)
    for start in range(0, min(FOLDS * size, ENOUGH_VALIDATION_USERS), size):
        validates = np.zeros(users, np.bool_)
        validates[start : start + size] = True
        tastes = _measure(ratings[~validates], np.arange(items), questions, rng, clustered=False)
        regression.add(replace(tastes, features=tastes.features._replace(vectors=vectors)), ratings[validates])
    return regression.gains()
