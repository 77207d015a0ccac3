"""Real users who can be met again by their id."""

import copy
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import Cohort, UserModel
from coldstart_gym.users.replayed import ReplayedUsers

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_DIGITS = 18  # of an id that surely fits in 64 bits


class NamedUsers(ReplayedUsers):
    """Replayed users with their `ids`, one for each row of `ratings`.

    Attributes:
        ids: [users] whole numbers if every id is one, which tensors can hold, and otherwise text.
    """

    reset_options = ("user",)

    def __init__(
        self, model: UserModel, ratings: "csr_array", ids: Sequence[Any] | NDArray[Any], description: str = "real"
    ) -> None:
        super().__init__(model, ratings)
        names = [str(user) for user in ids]
        self._row_of = {name: row for row, name in enumerate(names)}
        if len(self._row_of) != self.count:
            raise InputError(f"the {self.count:,} replayed users need an id each, all different")
        self.ids = np.array(names, dtype=object)
        if all(map(_is_whole_number, names)):
            self.ids = self.ids.astype(np.int64)
        self.description = description
        self._only: int | None = None

    def sample(self, keys: Keys) -> Cohort:
        return super().sample(keys) if self._only is None else np.full(len(keys), self._only)

    def identities(self, cohort: Cohort) -> NDArray[Any]:
        return np.asarray(self.ids[cohort])

    def row_of(self, user: Any) -> int | None:
        """Where the user of that id is, if they are among these."""
        return None if user is None else self._row_of.get(str(user))

    def given(self, prior: Floats | None, options: Mapping[str, Any]) -> Self:
        """The one `user` of that id, or else everybody."""
        if options.get("user") is None:
            return self
        name = str(options["user"])
        if name not in self._row_of:
            raise InputError(
                f"user {name!r} is not among these {self.count:,} users ({self.description}): "
                "`env.unwrapped.users.ids` lists them"
            )
        narrowed = copy.copy(self)
        narrowed._only = self._row_of[name]
        return narrowed


def _is_whole_number(name: str) -> bool:
    """Whether `name` is a number's own spelling, unlike 007."""
    return name.isdecimal() and len(name) <= MAX_DIGITS and str(int(name)) == name
