"""Whom a model was fitted on, kept as hashes so that no id is stored in clear."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Keys


class FittedUsers(NamedTuple):
    """Hashes of the training users, sorted so that neither list lines up with the other or with the file.

    Attributes:
        salt: mixed into every hash, so that two models' lists cannot be joined. It is stored, so a guess can be tested.
        ids: of the users' ids. Empty if the ratings had none, as in a sparse matrix, or if they named people.
        histories: of each user's whole set of ratings, which finds them again under another id.
    """

    salt: int
    ids: Keys
    histories: Keys

    @property
    def recorded(self) -> bool:
        """Whether the users can be recognised. Files of format 1, as the embedded group models are, do not tell."""
        return bool(self.histories.size)


UNRECORDED = FittedUsers(0, np.empty(0, np.uint64), np.empty(0, np.uint64))
