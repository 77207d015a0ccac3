"""How long a run lasts, and how far it has come."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

from coldstart_gym._util.errors import InputError, whole_number

DEFAULT_MINUTES = 2.0
MILLISECONDS_PER_MINUTE = 60_000


@dataclass
class Position:
    """How far a run has come."""

    rounds: int = 0
    steps: int = 0
    milliseconds: int = 0


class Length(NamedTuple):
    """A number of steps or of minutes, and None for the other. A step is one turn of one user.

    The last round may pass the length. With `steps`, the same seed on the same machine gives the same policy, whatever
    the workers and interruptions.
    """

    steps: int | None
    minutes: float | None

    @classmethod
    def of(cls, steps: int | None, minutes: float | None) -> Self:
        """The length that a user asked for."""
        if steps is not None and minutes is not None:
            raise InputError("give the run's length in steps or in minutes, not both")
        if steps is not None:
            return cls(whole_number("steps", steps, 1), None)
        if minutes is not None and not 0 < minutes < math.inf:
            raise InputError(f"minutes must be a number above 0, not {minutes}")
        return cls(None, float(minutes or DEFAULT_MINUTES))

    def progress(self, position: Position) -> float:
        """The share of the run that is done, from 0 to 1."""
        if self.steps is not None:
            return min(position.steps, self.steps) / self.steps
        milliseconds = MILLISECONDS_PER_MINUTE * (self.minutes or DEFAULT_MINUTES)
        return min(position.milliseconds, milliseconds) / milliseconds
