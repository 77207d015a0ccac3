"""Learned topics: clusters of the items that the same people like, at several levels from broad to narrow."""

import warnings

import numpy as np
from scipy.sparse import csr_array, diags_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.models.tastes.topic_parameters import with_similar_items
from coldstart_gym.topics.definitions import membership_matrix

BRANCHING = 3  # a level has this many times the topics of the level above
USERS_PER_TOPIC = 7  # with fewer for each topic of a level, its clusters are mostly chance
ITEMS_PER_TOPIC = 5  # the least mean size of a level's topics
LEAST_ITEMS = 3
LEAST_FANS = 10  # users who like one of its items: no topic may give away one person's taste
MOST_ITEM_SHARE = 0.4  # of a topic's likes: a bestseller with a few stragglers is better asked about as an item
PRIOR_LIKES = 5  # added to an item's likes where their number divides
SMOOTHING_ROUNDS = 2
POWER_ITERATIONS = 4
KMEANS_ITERATIONS = 30


def by_product(likes: csr_array, catalogue: Catalogue) -> csr_array:
    """`likes` with those of each product's variants moved to the first. People buy one size, which is no taste."""
    items = len(catalogue)
    first_variants = csr_array((np.ones(items, np.float32), catalogue.products, np.arange(items + 1)), (items, items))
    merged = csr_array(likes @ first_variants).sorted_indices()
    merged.data[:] = 1
    return merged


def most_liked(likes: csr_array, count: int) -> Ints:
    """The sorted positions of up to `count` items that have likes."""
    counts = likes.sum(axis=0)
    return np.sort(np.argsort(-counts, kind="stable")[: min(count, np.count_nonzero(counts))])


def item_directions(likes: csr_array, core: Ints, rank: int, seed: int) -> Floats32:
    """[I, K] unit vectors, which are close for items that the same people like. Zeros for an item that nobody does.

    The `core` items give the singular vectors. Then each user moves to the mean of their items, and each item to the
    mean of its users. That places the other items too, and steadies those with few likes.
    """
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    known = likes[:, core]
    scaled = (
        diags_array((likes.sum(axis=1) + 1) ** -0.5) @ known @ diags_array((known.sum(axis=0) + PRIOR_LIKES) ** -0.5)
    )
    _, sizes, vectors = randomized_svd(scaled, min(rank, *scaled.shape), n_iter=POWER_ITERATIONS, random_state=seed)
    directions = np.zeros((likes.shape[1], len(sizes)), np.float32)
    directions[core] = normalize(vectors.T * sizes)
    for _ in range(SMOOTHING_ROUNDS):
        directions = normalize(likes.T @ normalize(likes @ directions))
    return directions


def clusters_by_level(
    directions: Floats32, likes: csr_array, core: Ints, catalogue: Catalogue, settings: TasteSettings, seed: int
) -> list[list[Ints]]:
    """The positions of each topic's items, level by level, from the likes `by_product`.

    A product's variants stay together, and a product that nobody likes joins by its features.
    """
    from sklearn.cluster import KMeans, kmeans_plusplus
    from sklearn.exceptions import ConvergenceWarning

    counts = likes.sum(axis=0)
    liked = np.flatnonzero(counts)
    most = min(len(core) // ITEMS_PER_TOPIC, likes.shape[0] // USERS_PER_TOPIC)
    likers = likes.T.tocsr()
    precise = directions[core].astype(np.float64)
    levels = []
    for level in range(settings.topic_levels):
        count = min(settings.broad_topics, most) * BRANCHING**level
        if not 2 <= count <= most:
            break
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # identical items are no fault
            # KMeans would start likewise, but in single precision that step takes several times as long.
            start, _ = kmeans_plusplus(precise, count, sample_weight=counts[core], random_state=seed)
            kmeans = KMeans(count, init=start, n_init=1, max_iter=KMEANS_ITERATIONS, random_state=seed)
            kmeans.fit(directions[core], sample_weight=counts[core])
        cluster_of = kmeans.predict(directions[liked])
        clusters = [liked[cluster_of == cluster] for cluster in range(count)]
        fans = np.diff(csr_array(membership_matrix(clusters, len(catalogue)) @ likers).indptr)
        kept = [
            members
            for members, own_fans in zip(clusters, fans, strict=True)
            if own_fans >= LEAST_FANS
            and np.count_nonzero(catalogue.published[members]) >= LEAST_ITEMS
            and counts[members].max() <= MOST_ITEM_SHARE * counts[members].sum()
        ]
        if len(kept) < 2:
            break
        is_first = catalogue.products == np.arange(len(catalogue))
        products = with_similar_items(kept, catalogue, np.flatnonzero(is_first & (counts == 0)))
        with_variants = membership_matrix(products, len(catalogue))[:, catalogue.products].sorted_indices()
        levels.append(np.split(with_variants.indices.astype(np.int64), with_variants.indptr[1:-1]))
    return levels
