"""The steps of fitting a `VectorModel`, in order."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import EMBEDDINGS
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.data.ratings.options import ItemList, ReadingOptions
from coldstart_gym.fitting.groups.estimates import rating_levels
from coldstart_gym.fitting.item_file import read_ratings_and_items, without_unpublished_questions
from coldstart_gym.fitting.recognition import origin_of, record_users
from coldstart_gym.fitting.side_inputs import Report, SideInputs
from coldstart_gym.fitting.tastes.pipeline import well_known_items
from coldstart_gym.fitting.training_set import indicator
from coldstart_gym.fitting.vectors.fold_in import closest_fold_in, folded_vectors, plain_fold_in
from coldstart_gym.fitting.vectors.inputs import (
    USER_IDS,
    biases_of,
    read_biases,
    read_vectors,
    vectors_of,
    with_embeddings,
)
from coldstart_gym.fitting.vectors.regression import regress_answers
from coldstart_gym.fitting.vectors.trials import MOST_VALIDATION_USERS, choose_noise
from coldstart_gym.models.vectors.model import VectorModel
from coldstart_gym.models.vectors.parameters import VectorParameters
from coldstart_gym.questions import Questions, make_questions

FEWEST_USERS = 20
MOST_USERS = 200_000  # of more, a random sample serves
FOLDS = 5  # as many fifths of the users validate as it takes to reach `MOST_VALIDATION_USERS`

_log = logging.getLogger("coldstart_gym")


def fit_vectors(
    ratings: Any,
    item_vectors: Any,
    *,
    user_vectors: Any = None,
    biases: Any = None,
    items: Any = None,
    askable: ItemList = None,
    seed: int = 0,
    name: str = "vectors",
    report: Report = _log.info,
    **reading: Any,
) -> VectorModel:
    """Fit a model that finds a new user's vector in the space of your own recommender.

    Args:
        ratings: A path, a frame or a matrix, as `read_ratings` takes them.
        item_vectors: A table or frame of ids and numbers, a mapping from id to vector, or an array or `.npy` file.
            An array's rows follow the columns of a sparse matrix of `ratings`, or else the rows of `items`.
        user_vectors: The vectors of the users in `ratings`, in the same forms. An array's rows follow the matrix's
            rows. By default, they are found from the item vectors by least squares, which suits only ALS.
        biases: The number that your recommender adds to each item's score, in the same forms.
        items: The items' titles and other columns, as in `fit`.
        askable: The ids of the items that may be asked about, or a file of them. By default, the well-known ones.
        seed: The same inputs and seed give the same model.
        name: The model's name in results.
        report: A function that is called with each line of progress. By default, the lines are logged.
        **reading: How to read the ratings. `ReadingOptions` describes these keywords.
    """
    if unknown := reading.keys() - ReadingOptions().keywords().keys():
        raise InputError(f"fit_vectors has no keyword {unknown.pop()}")
    options = ReadingOptions(**reading)
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    data, items = read_ratings_and_items(ratings, items, options)
    for note in data.notes:
        report(note)
    side = SideInputs.read(
        ratings, items=items, embeddings=None, labels=None, contexts=None, askable=askable, reading=options
    )

    user_rows, item_rows = None, items
    has_order = issparse(ratings)  # the caller knows the order of a matrix, but not that of a table
    if has_order:
        user_rows, item_rows = (Catalogue(range(size)) for size in ratings.shape)
    vectors = read_vectors("item_vectors", item_vectors, item_rows, options.encoding)
    given_biases = None if biases is None else read_biases(biases, item_rows, options.encoding)
    given_users = None
    if user_vectors is not None:
        users = read_vectors("user_vectors", user_vectors, user_rows, options.encoding, USER_IDS)
        given_users = vectors_of("user_vectors", data.user_ids, users)

    if lacking := np.isnan(vectors_of("item_vectors", data.item_ids, vectors)[:, 0]).sum():
        report(f"left out {lacking:,} of {data.items:,} rated items, which have no vector")
    vectors = vectors.select(np.setdiff1d(np.arange(len(vectors)), vectors.known(side.excluded)))
    aligned = data.align_items(vectors.ids)
    catalogue = with_embeddings(side.catalogues_of(aligned, report)[0], vectors)
    listed = side.askable_of(aligned.item_ids, report)
    questions = _questions_for(aligned, well_known_items(aligned.matrix) if listed is None else listed)
    with one_blas_thread():
        model = _fit(aligned.matrix, catalogue, questions, biases_of(catalogue, given_biases), given_users, rng, report)
    model = model.replace(name=name, origin=f"your item vectors, {origin_of(data)}", fitted_users=record_users(data))
    return without_unpublished_questions(model)


def _fit(
    ratings: csr_array,
    catalogue: Catalogue,
    questions: Questions,
    biases: Floats32,
    user_vectors: Floats32 | None,
    rng: np.random.Generator,
    report: Report,
) -> VectorModel:
    item_vectors = catalogue.attributes.vectors[EMBEDDINGS].astype(np.float32, copy=False)
    if user_vectors is not None and user_vectors.shape[1] != item_vectors.shape[1]:
        raise InputError(
            f"the user vectors have {user_vectors.shape[1]} numbers, and the item vectors {item_vectors.shape[1]}: "
            "take both from the same recommender"
        )
    likes = indicator(ratings, ratings.data >= questions.liked_from)
    users = _training_users(likes, user_vectors, rng, report)
    ratings, likes = ratings[users], likes[users]

    if user_vectors is None:
        fold_in = plain_fold_in(likes, item_vectors, biases, rng)
        vectors = folded_vectors(fold_in, likes, item_vectors)
    else:
        vectors = user_vectors[users]
        fold_in = closest_fold_in(likes, item_vectors, vectors)

    def fitted_to(rows: Ints) -> VectorModel:
        parameters = regress_answers(ratings[rows], questions.liked_from, vectors[rows], item_vectors, biases, fold_in)
        return VectorModel(catalogue, questions, parameters)

    everybody = np.arange(len(users))
    fold_size = min(len(users) // FOLDS, MOST_VALIDATION_USERS)
    folds = everybody[: fold_size * min(FOLDS, MOST_VALIDATION_USERS // fold_size)].reshape(-1, fold_size)
    noise = choose_noise([(fitted_to(np.setdiff1d(everybody, fold)), ratings[fold]) for fold in folds], rng)
    chosen = ", ".join(f"{kind} {scale:.2g}" for kind, scale in noise._asdict().items())
    report(f"noise chosen on {folds.size:,} validation users: {chosen}")
    # Rounded as a file rounds them, so that saving the model changes no score.
    arrays = replace(fitted_to(everybody).parameters, noise=noise).arrays()
    return VectorModel(catalogue, questions, VectorParameters.from_arrays(arrays, *item_vectors.shape))


def _training_users(likes: csr_array, vectors: Floats32 | None, rng: np.random.Generator, report: Report) -> Ints:
    """In random order, the rows of the users who like something and, if `vectors` [U, D] are given, have one."""
    is_usable = np.diff(likes.indptr) > 0
    if vectors is not None:
        has_vector = ~np.isnan(vectors[:, 0])
        report(f"found a vector for {np.count_nonzero(has_vector):,} of {len(vectors):,} users")
        is_usable &= has_vector
    if is_usable.sum() < FEWEST_USERS:
        raise InputError(
            f"only {is_usable.sum()} user(s) like an item that has a vector, and the fit needs {FEWEST_USERS}: "
            "bring more users, or check that the ratings and the vectors use the same ids"
        )
    return rng.permutation(np.flatnonzero(is_usable))[:MOST_USERS]


def _questions_for(data: Ratings, askable: Ints) -> Questions:
    """Questions for the kind of answer that is in the ratings."""
    if data.chosen:
        return make_questions("chosen", askable, (0, 1))
    scale = data.scale or (float(data.matrix.data.min()), float(data.matrix.data.max()))
    levels = rating_levels(data.matrix.data, scale)
    kind = "ratings" if levels is None else "stars"
    return make_questions(kind, askable, scale, levels=levels, unseen=True, liked_from=data.liked_from)
