"""Keyed randomness: a draw is a hash of whom it is for, so it depends on no order, batch size or worker count."""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.errors import whole_number
from coldstart_gym._util.jit import kernel, subroutine

Key = np.uint64
Counter = int | np.integer


def seed_key(seed: int) -> Key:
    """A seed of any size as a key."""
    return np.uint64(whole_number("seed", seed, 0) % 2**64)


@kernel(lean=True)
def mix(bits: Key) -> Key:
    """SplitMix64's output function (Steele, Lea and Flood, 2014)."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel(lean=True)
def fold(key: Key, counter: Counter) -> Key:
    """The key that belongs to `counter` under `key`. It also serves as 64 random bits."""
    return mix(key + (np.uint64(counter) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))


def fold_each(key: Key, counters: Ints) -> Keys:
    """[B] a key for each counter."""
    keys = np.empty(len(counters), np.uint64)
    _fold_each(key, counters, keys)
    return keys


@kernel(lean=True)
def _fold_each(key: Key, counters: Ints, keys: Keys) -> None:
    for row in range(len(counters)):
        keys[row] = fold(mix(key), counters[row])


@kernel(lean=True)
def uniform(key: Key) -> float:
    """A number in [0, 1)."""
    return float(np.int64(key >> np.uint64(11))) * 2.0**-53


@kernel(lean=True)
def below(key: Key, count: int) -> int:
    """A whole number in [0, count), for a count under 2**31."""
    return int(np.int64(key >> np.uint64(32)) * count >> 32)


@kernel(lean=True)
def normal(key: Key) -> float:
    """A standard normal, by Marsaglia's polar method on the two halves of the key."""
    while True:
        x, square = _point_in_square(key)
        if square < 1.0:
            return _polar_normal(x, square)
        key = fold(key, 0)


@subroutine
def fill_normals(values: Floats, keys: Keys, squares: Floats, rejected: Ints) -> None:
    """Fill `values` [B] with the `normal` of each of `keys`. With no branch to mispredict, it is twice as fast.

    The other three arrays [B] are overwritten.
    """
    count = len(keys)
    for row in range(count):
        rejected[row] = row
    while count:
        tried = count
        count = 0
        for place in range(tried):
            row = rejected[place]
            values[row], squares[row] = _point_in_square(keys[row])
            keys[row] = fold(keys[row], 0)
            rejected[count] = row
            count += squares[row] >= 1.0
    for row in range(len(keys)):
        values[row] = _polar_normal(values[row], squares[row])


@subroutine
def _point_in_square(key: Key) -> tuple[float, float]:
    """One coordinate of a uniform point between (-1, -1) and (1, 1), and its squared distance from the centre."""
    x = (float(np.int64(key >> np.uint64(32))) + 0.5) * 2.0**-31 - 1.0
    y = (float(np.int64(key & np.uint64(0xFFFFFFFF))) + 0.5) * 2.0**-31 - 1.0
    return x, x * x + y * y


@subroutine
def _polar_normal(x: float, square: float) -> float:
    return x * math.sqrt(-2.0 * math.log(square) / square)


@kernel(lean=True, forceinline=True)
def categorical(key: Key, shares: Floats) -> int:
    """An index, drawn by `shares` that sum to one. One whose share is zero is never drawn."""
    return pick(uniform(key), shares)


@kernel(lean=True, forceinline=True)
def pick(quantile: float, shares: Floats) -> int:
    """The index at `quantile` of `shares`, found without a branch to mispredict."""
    index = 0
    for position in range(len(shares)):
        index = position if (quantile >= 0) & (shares[position] > 0) else index
        quantile -= shares[position]
    return index
