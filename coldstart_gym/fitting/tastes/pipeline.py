"""The steps of fitting tastes, in order."""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.recognition import record_users
from coldstart_gym.fitting.tastes.factors import factorise, prototypes_of
from coldstart_gym.fitting.tastes.history_weights import WeightRegression
from coldstart_gym.fitting.tastes.links import measure_links
from coldstart_gym.fitting.tastes.variables import variables_of
from coldstart_gym.models.tastes.features import with_features
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import ItemFeatures, Tastes
from coldstart_gym.models.tastes.settings import DEFAULT_SETTINGS, TasteSettings
from coldstart_gym.questions import Questions

LEAST_VALIDATED_USERS = 50  # with fewer, the prior history weights stand


def fit_taste_model(
    ratings: Ratings,
    catalogue: Catalogue,
    questions: Questions,
    seed: int = 0,
    settings: TasteSettings = DEFAULT_SETTINGS,
) -> TasteModel:
    """A taste model without groups. The columns of `ratings` are the items of `catalogue`, and may be empty."""
    matrix = ratings.matrix
    tastes = fit_tastes(matrix, catalogue, questions, seed, settings)
    users = np.count_nonzero(np.diff(matrix.indptr))
    origin = f"fitted to {matrix.nnz:,} {'choices' if ratings.chosen else 'ratings'} by {users:,} users"
    return TasteModel(
        tastes.arrays(), catalogue, questions, name="fitted", origin=origin, fitted_users=record_users(ratings)
    )


def fit_tastes(
    ratings: csr_array,
    catalogue: Catalogue,
    questions: Questions,
    seed: int = 0,
    settings: TasteSettings = DEFAULT_SETTINGS,
) -> Tastes:
    """The parameters of a taste model, from `ratings` [users, I] of the items of `catalogue`."""
    if ratings.shape[1] != len(catalogue) or not ratings.nnz:
        raise InputError(f"fitting tastes needs ratings of the catalogue's {len(catalogue):,} items, one column each")
    rng = np.random.default_rng(seed)
    sample = ratings[_sampled_users(ratings, settings, rng)]
    raters = _raters(sample)
    core = _best_known(raters, settings.core_items)
    tastes = with_features(_measure(sample, core, questions, settings, rng), catalogue.named_features, raters)
    vectors = tastes.features.vectors[core]
    return replace(tastes, history_weights=_history_weights(sample[:, core], vectors, questions, settings, rng))


def well_known_items(ratings: csr_array, settings: TasteSettings = DEFAULT_SETTINGS) -> Ints:
    """The positions of the items that are worth asking about."""
    raters = _raters(ratings)
    count = np.clip(np.count_nonzero(raters >= settings.askable_raters), settings.min_askable, settings.max_askable)
    return _best_known(raters, int(count))


def _raters(ratings: csr_array) -> Ints:
    return np.bincount(ratings.indices, minlength=ratings.shape[1])


def _best_known(raters: Ints, count: int) -> Ints:
    return np.sort(np.argsort(-raters, kind="stable")[: min(count, np.count_nonzero(raters))])


def _sampled_users(ratings: csr_array, settings: TasteSettings, rng: np.random.Generator) -> Ints:
    """Users who have ratings, in random order, and as many as the limits allow."""
    lengths = np.diff(ratings.indptr).astype(np.int64)
    users = rng.permutation(np.flatnonzero(lengths))
    within = lengths[users].cumsum() <= settings.max_ratings
    within &= np.square(lengths[users]).cumsum() <= settings.max_rating_pairs  # the links cost a step for each pair
    return users[: max(np.count_nonzero(within), 1)]


def _measure(
    ratings: csr_array, core: Ints, questions: Questions, settings: TasteSettings, rng: np.random.Generator
) -> Tastes:
    """All that the `ratings` alone give."""
    users, items = ratings.shape
    seed = int(rng.integers(2**31))
    variables = variables_of(ratings, questions, settings)
    loadings, user_tastes = factorise(variables, core, settings, seed)
    links, siblings = measure_links(variables, loadings, settings)
    return Tastes(
        settings=settings,
        users=users,
        opinion_unit=variables.opinion_unit,
        like_slope=variables.like_slope,
        statistics=variables.statistics,
        loadings=loadings,
        links=links,
        siblings=siblings,
        features=ItemFeatures.none(items),
        history_weights=np.array(settings.prior_history_weights, np.float32),
        prototypes=prototypes_of(user_tastes, loadings, settings, seed),
    )


def _history_weights(
    ratings: csr_array, vectors: Floats32, questions: Questions, settings: TasteSettings, rng: np.random.Generator
) -> Floats32:
    """From the `ratings` and feature `vectors` of the core items."""
    ratings = ratings[np.flatnonzero(np.diff(ratings.indptr))]
    users, items = ratings.shape
    regression = WeightRegression(questions, settings, rng)
    if users < LEAST_VALIDATED_USERS:
        return regression.weights()
    unclustered = replace(settings, max_clusters=1)  # only simulated users need clusters
    size = int(settings.validation_share * users)
    for start in range(0, min(settings.validation_folds * size, settings.validation_users), size):
        validates = np.zeros(users, np.bool_)
        validates[start : start + size] = True
        tastes = _measure(ratings[~validates], np.arange(items), questions, unclustered, rng)
        regression.add(replace(tastes, features=tastes.features._replace(vectors=vectors)), ratings[validates])
    return regression.weights()
