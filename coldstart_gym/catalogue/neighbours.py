"""The nearest rows of a sparse matrix, in a time that grows in proportion to the number of queries.

Each query has a budget of steps. It walks an inverted index, where a rare feature lists all its rows and a common one
only its first. The rows that score best there are then compared in full. Where the budget covers every list, as it does
for a few queries or a small pool, the result is exact.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array, hstack

from coldstart_gym._util.arithmetic import larger, smaller
from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.threads import blocks_of, for_each_block

SHARED_STEPS = 200_000_000  # among all queries: about a second
LEAST_STEPS = 2000  # of one query
LEAST_SHORTLIST = 2  # times the rows that are asked for
STEPS_TO_FETCH_A_ROW = 50
SCORE_BINS = 64
QUERIES_AT_ONCE = 8192
# Embeddings are multiplied as dense arrays, which takes far less time for each step.
SHARED_DENSE_STEPS = 200_000_000_000
LEAST_DENSE_ROWS = 2000
MOST_DENSE_KEYS = 1024
PRODUCTS_AT_ONCE = 2**22


class Neighbours(NamedTuple):
    """The K nearest rows to each of N queries, nearest first.

    Attributes:
        rows: [N, K] their numbers in the pool. -1 fills the places for which no row has a positive product.
        products: [N, K]
    """

    rows: NDArray[np.int32]
    products: Floats32


class _Rows(NamedTuple):
    """A CSR matrix for kernels."""

    starts: Ints
    columns: NDArray[np.uint32]
    values: Floats32

    @classmethod
    def of(cls, matrix: csr_array) -> "_Rows":
        columns = matrix.indices.astype(np.int32, copy=False).view(np.uint32)
        return cls(matrix.indptr.astype(np.int64), columns, matrix.data.astype(np.float32, copy=False))


class _Search(NamedTuple):
    """The rows to compare, the queries' `keys`, the index of the pool, and the limits of one query."""

    queries: _Rows
    pool: _Rows
    keys: _Rows
    rows_by_key: _Rows
    steps: int
    resolution: float


def nearest_rows(
    queries: csr_array, pool: csr_array, count: int, *, is_dense: Flags | None = None, resolution: float = 0.0
) -> Neighbours:
    """The `count` rows of `pool` [P, D] that have the largest inner product with each of the `queries` [N, D].

    Put the rows that matter most first in the pool: they win ties, and are the last to be overlooked.

    Args:
        is_dense: [D] the columns of embeddings. No other column may hold a negative value.
        resolution: products are ranked as if rounded to a multiple of this.
    """
    size, pool_size = queries.shape[0], pool.shape[0]
    found = Neighbours(np.full((size, count), -1, np.int32), np.zeros((size, count), np.float32))
    if not (size and count and pool.nnz):
        return found
    steps = max(SHARED_STEPS // size, LEAST_STEPS)
    steps_per_comparison = pool.nnz // pool_size + STEPS_TO_FETCH_A_ROW
    shortlist = max(steps // steps_per_comparison, LEAST_SHORTLIST * count)
    keys, pool_keys = queries, pool
    if is_dense is not None and is_dense.any():
        keys, pool_keys = _keys_with_embeddings(queries, pool, is_dense, min(shortlist, MOST_DENSE_KEYS))
    index = _Rows.of(pool_keys.T.tocsr())
    search = _Search(_Rows.of(queries), _Rows.of(pool), _Rows.of(keys), index, steps, float(resolution))

    def search_block(block: slice) -> None:
        sums, query = np.zeros(pool_size, np.float32), np.zeros(pool.shape[1], np.float32)
        touched, bins = np.empty(pool_size + 1, np.uint32), np.empty(SCORE_BINS + 1, np.int64)
        _find(found, search, block.start, block.stop, shortlist, sums, touched, bins, query)

    for_each_block(search_block, size, block_size=QUERIES_AT_ONCE)
    return found


def _keys_with_embeddings(
    queries: csr_array, pool: csr_array, is_dense: Flags, count: int
) -> tuple[csr_array, csr_array]:
    """What the index holds of the `queries` and of the `pool`, in place of an embedding that every row has.

    The first rows of the pool each get a column of their own. There a query has its product with that row's embedding,
    if it is among its `count` largest.
    """
    size, pool_size = queries.shape[0], pool.shape[0]
    compared = min(max(SHARED_DENSE_STEPS // (size * int(is_dense.sum())), LEAST_DENSE_ROWS), pool_size)
    count = min(count, compared)
    first_rows = pool[:compared][:, is_dense].toarray()
    columns, values = np.empty((size, count), np.int32), np.empty((size, count), np.float32)
    for block in blocks_of(size, PRODUCTS_AT_ONCE // compared):
        products = queries[block][:, is_dense].toarray() @ first_rows.T
        columns[block] = np.argpartition(products, -count, axis=1)[:, -count:]
        values[block] = np.take_along_axis(products, columns[block], axis=1).clip(0)
    nearest = csr_array((values.ravel(), columns.ravel(), np.arange(size + 1) * count), (size, compared))
    own = eye_array(pool_size, compared, dtype=np.float32, format="csr")
    return hstack([queries[:, ~is_dense], nearest], format="csr"), hstack([pool[:, ~is_dense], own], format="csr")


@kernel(lean=True)
def _find(
    found: Neighbours,
    search: _Search,
    start: int,
    stop: int,
    shortlist: int,
    sums: Floats32,
    touched: NDArray[np.uint32],
    bins: Ints,
    query: Floats32,
) -> None:
    """Fill in `found` for a range of queries. `sums` [P] and `query` [D] are zeros before and after."""
    queries, pool = search.queries, search.pool
    for row in range(start, stop):
        count = _walk_index(sums, touched, search, row)
        count = _keep_best(sums, touched, count, shortlist, bins)
        for entry in range(queries.starts[row], queries.starts[row + 1]):
            query[queries.columns[entry]] = queries.values[entry]
        for place in range(count):
            other = touched[place]
            product = np.float32(0)
            for entry in range(np.uint64(pool.starts[other]), np.uint64(pool.starts[other + 1])):
                product += pool.values[entry] * query[pool.columns[entry]]
            if product > 0:
                _insert(found, row, other, product, search.resolution)
        for entry in range(queries.starts[row], queries.starts[row + 1]):
            query[queries.columns[entry]] = 0


@subroutine
def _walk_index(sums: Floats32, touched: NDArray[np.uint32], search: _Search, row: int) -> int:
    """Add up one query's products in `sums` [P]. List the rows that it met in `touched`, and return their number."""
    keys, index = search.keys, search.rows_by_key
    first, last = keys.starts[row], keys.starts[row + 1]
    # Each list gets an equal share of the steps, and the long ones share what the short ones leave.
    equal_share = search.steps // larger(last - first, 1)
    left, long_lists = search.steps, 0
    for entry in range(first, last):
        length = index.starts[keys.columns[entry] + 1] - index.starts[keys.columns[entry]]
        if length > equal_share:
            long_lists += 1
        else:
            left -= length
    depth = larger(left // larger(long_lists, 1), 1)

    count = 0
    for entry in range(first, last):
        start, stop = index.starts[keys.columns[entry]], index.starts[keys.columns[entry] + 1]
        for place in range(np.uint64(start), np.uint64(smaller(stop, start + depth))):
            other = index.columns[place]
            product = keys.values[entry] * index.values[place]
            touched[np.uint64(count)] = other
            count += (sums[other] == 0) & (product > 0)
            sums[other] += product
    return count


@subroutine
def _keep_best(sums: Floats32, touched: NDArray[np.uint32], count: int, wanted: int, bins: Ints) -> int:
    """Move up to `wanted` of the `count` touched rows with the best `sums` to the front, and clear the sums."""
    best = np.float32(0)
    for place in range(count):
        best = larger(best, sums[touched[place]])
    for level in range(len(bins)):
        bins[level] = 0
    for place in range(count):
        bins[np.uint32(sums[touched[place]] / best * SCORE_BINS)] += 1
    lowest, room = SCORE_BINS, wanted
    while lowest > 0 and bins[lowest] < room:
        room -= bins[lowest]
        lowest -= 1

    kept = 0
    for place in range(count):
        other = touched[place]
        level = int(sums[other] / best * SCORE_BINS)
        sums[other] = 0
        if level > lowest or (level == lowest and room > 0):
            room -= level == lowest
            touched[kept] = other
            kept += 1
    return kept


@subroutine
def _insert(found: Neighbours, row: int, other: int, product: np.float32, resolution: float) -> None:
    """Put a row of the pool among a query's neighbours, if it belongs there."""
    step = larger(resolution, 1e-30)
    level = np.rint(product / step)
    count = found.rows.shape[1]
    place = count
    while place > 0:
        rival = found.rows[row, place - 1]
        rival_level = np.rint(found.products[row, place - 1] / step)
        if rival >= 0 and (rival_level > level or (rival_level == level and rival < other)):
            break
        if place < count:
            found.rows[row, place] = rival
            found.products[row, place] = found.products[row, place - 1]
        place -= 1
    if place < count:
        found.rows[row, place] = other
        found.products[row, place] = product
