"""Simulated users who can be met again by their number."""

import copy
from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints, Keys
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold
from coldstart_gym.interfaces import Cohort, Scores, Users

STREAMS = 4  # a number's remainder by this is its stream, so no two streams share a user
MAX_NUMBER = 2**63 - 1
MAX_DRAWS = 2000  # for a user who is wanted: enough where one in a hundred is


class NumberedUsers(Users):
    """One of several disjoint streams of an endless population. A cohort is the users' numbers.

    Args:
        population: a user's number is the key that it is sampled with.
        stream: from 0 to 3.
        is_wanted: [B] which users of a cohort of the `population` to keep. The others are drawn again. By default, all.
    """

    reset_options = ("user",)

    def __init__(self, population: Users, stream: int, is_wanted: Callable[[Cohort], Flags] | None = None) -> None:
        self.population = population
        self.stream = whole_number("stream", stream, 0, STREAMS - 1)
        self.is_wanted = is_wanted
        self.description = population.description
        self.made_for = population.made_for
        self._only: int | None = None

    def sample(self, keys: Keys) -> Cohort:
        if self._only is not None:
            return np.full(len(keys), self._only)
        if self.is_wanted is None:
            return _draw_numbers(keys, 0, self.stream)
        numbers = np.empty(len(keys), np.int64)
        open_rows = np.arange(len(keys))
        for draw in range(MAX_DRAWS):
            numbers[open_rows] = _draw_numbers(keys[open_rows], draw, self.stream)
            open_rows = open_rows[~self.is_wanted(self._members(numbers[open_rows]))]
            if not len(open_rows):
                return numbers
        raise InputError("hardly any simulated user likes one of the held-back items: hold back better-liked ones")

    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.population.answer(self._members(cohort), questions)

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.population.answer_screen(self._members(cohort), questions)

    def ratings(self, cohort: Cohort, items: Ints) -> Scores:
        return self.population.ratings(self._members(cohort), items)

    def ratings_of_lists(self, cohort: Cohort, items: Ints) -> Scores:
        return self.population.ratings_of_lists(self._members(cohort), items)

    def identities(self, cohort: Cohort) -> Ints:
        return cohort.copy()

    def given(self, prior: Floats | None, options: Mapping[str, Any]) -> Self:
        """The one `user` of that number, or else everybody."""
        narrowed = copy.copy(self)
        if options.get("user") is not None:
            narrowed._only = whole_number("a simulated user's number", options["user"], 0, MAX_NUMBER)
        return narrowed

    def _members(self, numbers: Ints) -> Cohort:
        return self.population.sample(np.asarray(numbers, np.int64).view(np.uint64))


@kernel
def _draw_numbers(keys: Keys, draw: int, stream: int) -> Ints:
    numbers = np.empty(len(keys), np.int64)
    for row in range(len(keys)):
        number = np.int64(fold(keys[row], draw) >> np.uint64(1))
        numbers[row] = number - number % STREAMS + stream
    return numbers
