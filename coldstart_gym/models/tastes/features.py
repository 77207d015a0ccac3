"""What the item file adds to the tastes: similarity, labels, and a place for items that few or nobody have rated.

A new item takes the popularity and loadings that a ridge regression on its features predicts. `new_links.py` ties it to
single items.
"""

from dataclasses import replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints, Keys
from coldstart_gym._util.threads import blocks_of
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.features import Features, keys_of
from coldstart_gym.catalogue.neighbours import nearest_rows
from coldstart_gym.models.tastes.new_links import linked_to_neighbours
from coldstart_gym.models.tastes.parameters import SEEN, ItemFeatures, ItemStatistics, Links, Tastes
from coldstart_gym.models.tastes.settings import TasteSettings

MAX_TEACHING_ITEMS = 50_000  # a regression, and the features' main directions, are fitted to a sample of so many
MAX_TEXT_WORDS = 1_000_000  # in all descriptions together, that can have fans. The best-known items keep theirs.
VECTOR_RIDGE = 0.01  # slight, since a feature vector is a linear function of the features
TITLE_RESOLUTION = 0.1  # of titles whose cosines round to the same multiple, the best-known comes first
ITEMS_AT_ONCE = 65_536


def with_features(tastes: Tastes, features: Features | None, raters: Ints) -> Tastes:
    """`tastes` that were measured on ratings alone, with what the items' `features` add.

    Args:
        raters: [I] how many users each item was measured on.
    """
    return _borrow(tastes, features, raters, tastes.settings.feature_raters / (tastes.settings.feature_raters + raters))


def with_new_items(tastes: Tastes, catalogue: Catalogue, *, keep_directions: bool = False) -> Tastes:
    """`tastes` for a `catalogue` that has grown.

    Items that were added earlier are guessed afresh: their features may have changed, and a guess is no evidence.

    Args:
        keep_directions: whether the feature vectors stay in their space. Otherwise its directions are found afresh.
    """
    features = catalogue.named_features
    added = len(catalogue) - tastes.items
    raters = np.pad(np.maximum(tastes.statistics.popularity * tastes.users, 1), (0, added))
    raters[tastes.guessed] = 0
    sources, targets, covariances = tastes.links
    is_measured = (raters[sources] > 0) & (raters[targets] > 0)
    longer = replace(
        tastes,
        statistics=ItemStatistics(*(np.pad(values, (0, added)) for values in tastes.statistics)),
        loadings=np.pad(tastes.loadings, ((0, 0), (0, added), (0, 0))),
        links=Links(sources[is_measured], targets[is_measured], covariances[is_measured]),
        guessed=np.flatnonzero(raters == 0),
        siblings=np.pad(tastes.siblings, ((0, added), (0, 0)), constant_values=-1),
        features=tastes.features._replace(vectors=np.pad(tastes.features.vectors, ((0, added), (0, 0)))),
    )
    vectors = None
    if keep_directions and features is not None:
        vectors = _regress(features.matrix, longer.features.vectors, np.where(raters > 0, 1.0, 0.0), VECTOR_RIDGE)
    longer = _borrow(longer, features, raters, np.where(raters > 0, 0.0, 1.0), vectors)
    if longer.topics is None:
        return longer
    likes = longer.statistics.light_popularity * longer.statistics.like_rate
    return replace(longer, topics=longer.topics.for_catalogue(catalogue, likes))


def _borrow(
    tastes: Tastes, features: Features | None, raters: Ints | Floats, borrowed: Floats, vectors: Floats32 | None = None
) -> Tastes:
    """`borrowed` [I] is the share of each item's loadings that comes from its features."""
    settings = tastes.settings
    is_new = raters == 0
    known = csr_array(np.zeros((tastes.items, 1), np.float32)) if features is None else features.matrix
    statistics = _with_guesses(tastes.statistics, known, is_new, settings)

    # The mean taste of an item's raters is its loadings over its popularity.
    scale = (statistics.popularity + np.where(is_new, 0, settings.popularity_prior_raters / tastes.users))[:, None]
    directions = np.divide(tastes.loadings[SEEN], scale, dtype=np.float32)
    directions = _regress(known, directions, np.sqrt(raters), settings.feature_ridge)
    loadings = tastes.loadings.copy()
    for rows in blocks_of(tastes.items, ITEMS_AT_ONCE):
        predicted = statistics.popularity[rows, None] * directions[rows]
        loadings[SEEN, rows] += borrowed[rows, None] * (predicted - loadings[SEEN, rows])
    tastes = replace(tastes, statistics=statistics, loadings=loadings)
    if features is None:
        return tastes

    if vectors is None:
        vectors = _vectors(known, statistics, settings.feature_rank)
    described = ItemFeatures(vectors, *_labels(features, statistics.popularity, settings.min_fan_favourites))
    tastes = replace(tastes, features=described, siblings=_with_title_siblings(tastes, features))
    return linked_to_neighbours(tastes, features, is_new) if is_new.any() else tastes


def _regress(features: csr_array, targets: Floats32, weights: Floats, ridge: float) -> Floats32:
    """[I, N] a weighted ridge regression's predictions of `targets` [I, N]."""
    from sklearn.linear_model import Ridge

    items, columns = _teaching_sample(features, weights)
    if not len(columns):
        return np.broadcast_to(np.average(targets[items], 0, weights[items]), targets.shape).astype(np.float32)
    regression = Ridge(ridge, solver="sparse_cg", tol=1e-2)
    regression.fit(features[items][:, columns], targets[items], weights[items] / weights[items].mean())
    predictions = _projected(features, columns, regression.coef_.reshape(-1, len(columns)))
    predictions += regression.intercept_
    return predictions


def _teaching_sample(features: csr_array, weights: Floats | Floats32) -> tuple[Ints, Ints]:
    """The items that have `weights` [I], or a sample that is drawn by them; and the features that those items have."""
    items = np.flatnonzero(weights > 0)
    if len(items) > MAX_TEACHING_ITEMS:
        shares = weights[items] / weights[items].sum(dtype=np.float64)
        items = np.sort(np.random.default_rng(0).choice(items, MAX_TEACHING_ITEMS, replace=False, p=shares))
    return items, np.flatnonzero(features[items].count_nonzero(axis=0))


def _projected(features: csr_array, columns: Ints, directions: Floats32) -> Floats32:
    """[I, N] `features[:, columns] @ directions.T`, without a copy of the features."""
    coefficients = np.zeros((features.shape[1], len(directions)), np.float32)
    coefficients[columns] = directions.T
    return np.asarray(features @ coefficients, np.float32)


def _with_guesses(
    statistics: ItemStatistics, features: csr_array, is_new: Flags, settings: TasteSettings
) -> ItemStatistics:
    """The `statistics`, with those of the new items predicted from their features."""
    if not is_new.any():
        return statistics
    rated = ItemStatistics(*(values[~is_new] for values in statistics))
    log_popularity = np.log(np.where(is_new, 1, statistics.popularity))
    targets = np.column_stack([log_popularity, statistics.like_rate, statistics.mean_rating])
    guesses = _regress(features, targets, np.where(is_new, 0.0, 1.0), settings.feature_ridge)
    guesses = guesses.clip(targets[~is_new].min(0), targets[~is_new].max(0))
    # The guess is often far off, and a recommendation that rests on it is a gamble.
    popularity = settings.new_item_discount * np.exp(guesses[:, 0])
    guessed = ItemStatistics.of(
        popularity=popularity,
        light_popularity=popularity * min(rated.light_popularity.sum() / rated.popularity.sum(), 1),
        light_opinion=np.zeros_like(popularity),
        like_rate=guesses[:, 1],
        mean_rating=guesses[:, 2],
        rating_variance=np.full_like(popularity, rated.rating_variance.mean()),
        seen_variance=popularity * (1 - popularity),
        opinion_variance=popularity * rated.opinion_variance.sum() / rated.popularity.sum(),
    )
    columns = zip(guessed, statistics, strict=True)
    return ItemStatistics(*(np.where(is_new, guess, own).astype(np.float32) for guess, own in columns))


def _vectors(features: csr_array, statistics: ItemStatistics, rank: int) -> Floats32:
    """[I, F] the features' main directions among the items that people know, measured from the typical such item."""
    from sklearn.utils.extmath import randomized_svd

    weights = statistics.light_popularity / statistics.light_popularity.sum()
    items, columns = _teaching_sample(features, weights)
    if not len(columns):
        return np.zeros((len(weights), 0), np.float32)
    weighted = diags_array(weights[items] ** 0.25) @ features[items][:, columns]
    directions = randomized_svd(weighted, min(rank, *weighted.shape), n_iter=3, random_state=0)[2]
    vectors = _projected(features, columns, directions)
    return np.asarray(vectors - weights @ vectors, np.float32)


def _labels(features: Features, popularity: Floats32, min_fan_favourites: int) -> tuple[Ints, Ints, Keys]:
    """The labels of `ItemFeatures`: those labels and words that enough items share to have fans."""
    matrix = features.matrix
    is_text = features.are("word") & ~features.of("title")
    is_short = (features.are("label") | features.are("word")) & ~is_text
    best_known = np.argsort(-popularity, kind="stable")
    described = best_known[np.diff(matrix.indptr)[best_known].cumsum() <= MAX_TEXT_WORDS]

    items, columns = matrix[:, is_short].nonzero()
    text_items, text_columns = matrix[described][:, is_text].nonzero()
    items = np.concatenate([items, described[text_items]])
    columns = np.concatenate([np.flatnonzero(is_short)[columns], np.flatnonzero(is_text)[text_columns]])
    is_label = np.bincount(columns, minlength=len(is_text)) > min_fan_favourites
    kept = np.flatnonzero(is_label[columns])
    kept = kept[np.argsort(items[kept], kind="stable")]
    names = [features.names[column] for column in np.flatnonzero(is_label).tolist()]
    return (is_label.cumsum() - 1)[columns[kept]], items[kept].astype(np.int64), keys_of(names)


def _with_title_siblings(tastes: Tastes, features: Features) -> Ints:
    """The measured siblings, followed by the items with the most alike titles: few people may know a sequel."""
    from sklearn.preprocessing import normalize

    settings = tastes.settings
    measured = tastes.siblings[:, : settings.siblings]
    by_title = np.full((tastes.items, settings.title_siblings), -1)
    if not features.of("title").any():
        return np.hstack([measured, by_title])
    words = normalize(features.matrix[:, features.of("title")])
    best_known = np.argsort(-tastes.statistics.popularity, kind="stable")
    count = 1 + settings.siblings + settings.title_siblings
    nearest = nearest_rows(words, words[best_known], count, resolution=TITLE_RESOLUTION)
    for rows in blocks_of(tastes.items, ITEMS_AT_ONCE):
        others = best_known[nearest.rows[rows]]
        is_new = (nearest.products[rows] >= settings.title_cosine) & (
            others != np.arange(rows.start, rows.stop)[:, None]
        )
        is_new &= (others[:, :, None] != measured[rows, None]).all(axis=2)
        slots = is_new.cumsum(axis=1) - 1
        items, places = np.nonzero(is_new & (slots < settings.title_siblings))
        by_title[rows.start + items, slots[items, places]] = others[items, places]
    return np.hstack([measured, by_title])
