"""Names for array types, and the check of an array from outside.

Shapes are given in docstrings, where the letters stand for:
B users or environments in a batch, G groups, I items, Q questions, A answers to a question, T turns.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.errors import InputError

Floats = NDArray[np.float64]
Floats32 = NDArray[np.float32]
Ints = NDArray[np.int64]
Keys = NDArray[np.uint64]
Flags = NDArray[np.bool_]
Masks = NDArray[np.int8]


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """`array`, made read-only."""
    array.flags.writeable = False
    return array


def union(parts: Sequence[Ints]) -> Ints:
    """The distinct numbers of all `parts`, sorted. On long arrays this is many times faster than `np.unique`."""
    numbers = np.concatenate([np.zeros(0, np.int64), *parts])
    numbers.sort()
    is_first = np.ones(len(numbers), np.bool_)
    is_first[1:] = numbers[1:] != numbers[:-1]
    return numbers[is_first]


def is_among(numbers: NDArray[np.integer], sorted_numbers: NDArray[np.integer]) -> Flags:
    """`np.isin`, in a time that hardly grows with the second array."""
    if not len(sorted_numbers):
        return np.zeros(len(numbers), np.bool_)
    return np.asarray(sorted_numbers.take(sorted_numbers.searchsorted(numbers), mode="clip") == numbers)


def checked_numbers(
    name: str, values: ArrayLike, shape: tuple[int | None, ...] | None, low: float, high: float, dtype: Any = np.float64
) -> NDArray[Any]:
    """`values` as a read-only array, if all lie from `low` to `high`. `None` stands for any shape, or any length.

    It is a copy, unless `values` is such an array already.
    """
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        is_exact = isinstance(values, np.ndarray) and np.can_cast(values.dtype, dtype)
        array = np.asarray(values, dtype if is_exact else np.float64)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of numbers ({error})") from error
    if shape is not None and (
        array.ndim != len(shape) or any(size not in (None, got) for size, got in zip(shape, array.shape, strict=True))
    ):
        raise InputError(f"{name} must have the shape {str(shape).replace('None', 'any')}, not {array.shape}")
    if array.size and not (low <= array.min().item() and array.max().item() <= high):
        wrong = ~((array >= np.float64(low)) & (array <= np.float64(high)))
        at = np.unravel_index(wrong.argmax(), array.shape)
        entry = f"{name}{list(map(int, at))}" if at else name
        raise InputError(f"{entry} is {array[at]:g}, but must lie from {low:g} to {high:g}")
    may_be_kept = array.flags.owndata and (not array.flags.writeable or (is_exact and array is not values))
    return frozen(np.array(array, dtype, order="C", copy=None if may_be_kept else True))
