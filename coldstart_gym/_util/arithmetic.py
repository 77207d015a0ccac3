"""Small steps that many kernels share."""

from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32
from coldstart_gym._util.jit import subroutine

Number = TypeVar("Number", int, float, np.float32)


@subroutine
def larger(one: Number, other: Number) -> Number:
    """The built-in `max`, which numba compiles as a function of its own for each type and set of options."""
    return other if other > one else one


@subroutine
def smaller(one: Number, other: Number) -> Number:
    """The built-in `min`, likewise."""
    return other if other < one else one


@subroutine
def dot(one: Floats32, other: Floats32, length: int) -> np.float32:
    """The inner product of the first `length` entries of two vectors."""
    total = np.float32(0)
    for position in range(length):
        total += one[position] * other[position]
    return total


@subroutine
def add_scaled(target: Floats32, vector: Floats32, scale: float, length: int) -> None:
    """`target[:length] += scale * vector[:length]`, without a temporary."""
    single = np.float32(scale)
    for position in range(length):
        target[position] += single * vector[position]


@subroutine
def fill(values: NDArray[Any], value: float) -> None:
    """`values[:] = value` for a vector, which numba takes many times as long to compile."""
    for position in range(len(values)):
        values[position] = value


@subroutine
def position_of_largest(values: NDArray[Any]) -> int:
    """`values.argmax()` for a vector without NaN, likewise."""
    best = 0
    for position in range(1, len(values)):
        if values[position] > values[best]:
            best = position
    return best
