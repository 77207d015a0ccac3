"""Small steps that many kernels share."""

from typing import TypeVar

from coldstart_gym._util.jit import subroutine

Number = TypeVar("Number", int, float)


@subroutine
def larger(one: Number, other: Number) -> Number:
    """The built-in `max`, which numba compiles as a function of its own for each type and set of options."""
    return other if other > one else one


@subroutine
def smaller(one: Number, other: Number) -> Number:
    """The built-in `min`, likewise."""
    return other if other < one else one
