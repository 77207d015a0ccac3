"""What the item file adds to the tastes: similarity, labels, and a place for items that few or nobody have rated.

A new item takes the popularity and loadings that a ridge regression on its features predicts. It is also treated as a
blend of the rated items that it most resembles: it is linked to them, and inherits their links.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym.catalogue.features import Features
from coldstart_gym.models.tastes.parameters import SEEN, ItemFeatures, ItemStatistics, Links, Tastes
from coldstart_gym.models.tastes.settings import TasteSettings

ITEMS_AT_ONCE = 256


def with_features(tastes: Tastes, features: Features | None, raters: Ints) -> Tastes:
    """`tastes` that were measured on ratings alone, with what the items' `features` add.

    Args:
        raters: [I] how many users each item was measured on.
    """
    return _borrow(tastes, features, raters, tastes.settings.feature_raters / (tastes.settings.feature_raters + raters))


def with_new_items(tastes: Tastes, features: Features | None, items: int) -> Tastes:
    """`tastes` for a catalogue that has grown to so many `items`, given the `features` of them all.

    Items that were added earlier are guessed afresh: their features may have changed, and a guess is no evidence.
    """
    added = items - tastes.items
    raters = np.pad(np.maximum(tastes.statistics.popularity * tastes.users, 1), (0, added))
    raters[tastes.guessed] = 0
    sources, targets, covariances = tastes.links
    is_measured = (raters[sources] > 0) & (raters[targets] > 0)
    vectors, labels, labelled = tastes.features
    longer = replace(
        tastes,
        statistics=ItemStatistics(*(np.pad(values, (0, added)) for values in tastes.statistics)),
        loadings=np.pad(tastes.loadings, ((0, 0), (0, added), (0, 0))),
        links=Links(sources[is_measured], targets[is_measured], covariances[is_measured]),
        guessed=np.flatnonzero(raters == 0),
        siblings=np.pad(tastes.siblings, ((0, added), (0, 0)), constant_values=-1),
        features=ItemFeatures(np.pad(vectors, ((0, added), (0, 0))), labels, labelled),
    )
    return _borrow(longer, features, raters, np.where(raters > 0, 0.0, 1.0))


def _borrow(tastes: Tastes, features: Features | None, raters: Ints | Floats, borrowed: Floats) -> Tastes:
    """`borrowed` [I] is the share of each item's loadings that comes from its features."""
    settings = tastes.settings
    is_new = raters == 0
    known = csr_array(np.zeros((tastes.items, 1), np.float32)) if features is None else features.matrix
    statistics = _with_guesses(tastes.statistics, known, is_new, settings)

    # The mean taste of an item's raters is its loadings over its popularity.
    scale = (statistics.popularity + np.where(is_new, 0, settings.popularity_prior_raters / tastes.users))[:, None]
    directions = _regress(known, tastes.loadings[SEEN] / scale, np.sqrt(raters), settings.feature_ridge)
    loadings = tastes.loadings.copy()
    loadings[SEEN] += borrowed[:, None] * (statistics.popularity[:, None] * directions - loadings[SEEN])
    tastes = replace(tastes, statistics=statistics, loadings=loadings)
    if features is None:
        return tastes

    vectors = _vectors(known, statistics, settings.feature_rank)
    described = ItemFeatures(vectors, *_labels(features, settings.min_fan_favourites))
    tastes = replace(tastes, features=described, siblings=_with_title_siblings(tastes, features))
    return _linked_to_neighbours(tastes, known, is_new) if is_new.any() else tastes


def _regress(features: csr_array, targets: Floats32, weights: Floats, ridge: float) -> Floats32:
    """[I, N] a weighted ridge regression's predictions of `targets` [I, N]."""
    from sklearn.linear_model import Ridge

    used = weights > 0
    if not features.nnz:
        return np.broadcast_to(np.average(targets[used], 0, weights[used]), targets.shape).astype(np.float32)
    regression = Ridge(ridge, solver="sparse_cg", tol=1e-2)
    regression.fit(features[used], targets[used], weights[used] / weights[used].mean())
    return np.asarray(regression.predict(features), np.float32).reshape(targets.shape)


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
    weighted = diags_array(weights**0.25) @ features
    directions = randomized_svd(weighted, min(rank, *features.shape), n_iter=3, random_state=0)[2]
    vectors = features @ directions.T
    return np.asarray(vectors - weights @ vectors, np.float32)


def _labels(features: Features, min_fan_favourites: int) -> tuple[Ints, Ints]:
    """The `labels` and `labelled` of `ItemFeatures`: the labels and words that enough items share to have fans."""
    items, columns = features.matrix.nonzero()
    counts = np.bincount(columns, minlength=len(features.kinds))
    is_label = np.isin(features.kinds, ["label", "word"]) & (counts > min_fan_favourites)
    kept = is_label[columns]
    return (is_label.cumsum() - 1)[columns[kept]], items[kept].astype(np.int64)


def _linked_to_neighbours(tastes: Tastes, features: csr_array, is_new: Flags) -> Tastes:
    settings = tastes.settings
    blend = _nearest_cosines(features, is_new, settings.new_item_neighbours).power(2)
    # One neighbour that is only somewhat alike must not be taken for the item itself.
    blend = diags_array(1 / (1 + blend.sum(1))) @ blend

    sources, targets, covariances = tastes.links
    unique = tastes.statistics.seen_variance - np.square(tastes.loadings[SEEN]).sum(1)
    to_target = csr_array((covariances[:, SEEN, SEEN].clip(0), (targets, sources)), shape=blend.shape)
    inward = _strongest(blend @ (to_target + diags_array(unique.clip(0))), settings.new_item_links)
    outward = diags_array(tastes.statistics.popularity + settings.popularity_prior_raters / tastes.users) @ blend
    added = (inward.T + outward).tocoo()
    added_covariances = np.zeros((added.nnz, 2, 2), np.float32)
    added_covariances[:, SEEN, SEEN] = added.data
    links = tastes.links.joined(Links(added.row.astype(np.int64), added.col.astype(np.int64), added_covariances))
    return replace(tastes, links=links)


def _nearest_cosines(features: csr_array, is_new: Flags, count: int) -> csr_array:
    """[I, I] the cosines of each new item with its `count` nearest rated items. The other rows are empty."""
    new = np.flatnonzero(is_new)
    # Many items have just the same genres. In the catalogue's order, the same few would be everybody's neighbours.
    rated = np.random.default_rng(0).permutation(np.flatnonzero(~is_new))
    rated_features = features[rated]
    count = min(count, len(rated))
    neighbours = np.empty((len(new), count), np.int64)
    cosines = np.empty((len(new), count), np.float32)
    for start in range(0, len(new), ITEMS_AT_ONCE):
        rows = slice(start, start + ITEMS_AT_ONCE)
        block = (features[new[rows]] @ rated_features.T).toarray()
        nearest = np.argpartition(-block, count - 1, axis=1)[:, :count]
        neighbours[rows] = rated[nearest]
        cosines[rows] = np.take_along_axis(block, nearest, axis=1)
    alike = cosines > 0
    rows_of = np.broadcast_to(new[:, None], alike.shape)
    return csr_array((cosines[alike], (rows_of[alike], neighbours[alike])), shape=(len(is_new), len(is_new)))


def _strongest(matrix: csr_array, count: int) -> csr_array:
    """`matrix` with only the `count` largest entries of each row."""
    entries = matrix.tocoo()
    order = np.lexsort((-entries.data, entries.row))
    kept = order[_places_in_runs(entries.row[order]) < count]
    return csr_array((entries.data[kept], (entries.row[kept], entries.col[kept])), shape=matrix.shape)


def _with_title_siblings(tastes: Tastes, features: Features) -> Ints:
    """The measured siblings, followed by the items with the most alike titles: few people may know a sequel."""
    words = features.matrix[:, [column for column, (attribute, _) in enumerate(features.names) if attribute == "title"]]
    words = diags_array(1 / np.sqrt(words.power(2).sum(1) + 1e-12)) @ words
    settings = tastes.settings
    measured = tastes.siblings[:, : settings.siblings]
    by_title = np.full((tastes.items, settings.title_siblings), -1)
    for start in range(0, tastes.items, ITEMS_AT_ONCE):
        cosines = (words[start : start + ITEMS_AT_ONCE] @ words.T).tocoo()
        alike = np.flatnonzero(cosines.data >= settings.title_cosine)
        items = start + cosines.row[alike]
        others = cosines.col[alike]
        is_new = (items != others) & (measured[items] != others[:, None]).all(1)
        # Among equally alike titles, the best-known come first.
        order = np.lexsort((-tastes.statistics.popularity[others], -cosines.data[alike].round(1), items))
        order = order[is_new[order]]
        slots = _places_in_runs(items[order])
        fits = slots < settings.title_siblings
        by_title[items[order[fits]], slots[fits]] = others[order[fits]]
    return np.hstack([measured, by_title])


def _places_in_runs(values: NDArray[np.integer]) -> Ints:
    """How many equal values come before each of these sorted ones."""
    return np.asarray(np.arange(len(values)) - np.searchsorted(values, values))
