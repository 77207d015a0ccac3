"""Real users of a feed, whose answer to every tile is known in advance."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.interfaces import Cohort, UserModel
from coldstart_gym.users.named import NamedUsers

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class FeedUsers(NamedUsers):
    """`NamedUsers` whose `taps` [U, Q] are also kept as bits, so that a screen is answered without a search."""

    def __init__(
        self, model: UserModel, taps: "csr_array", ids: Sequence[Any] | NDArray[Any], description: str = "real"
    ) -> None:
        super().__init__(model, taps, ids, description)
        self._bits = np.zeros((self.count, (model.items + 7) // 8), np.uint8)
        users, tiles = self.matrix.nonzero()
        np.bitwise_or.at(self._bits, (users, tiles // 8), (1 << tiles % 8).astype(np.uint8))

    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        return self.answer_screen(cohort, questions[:, None])[:, 0]

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        answers = np.empty(questions.shape)
        _read_bits(answers, self._bits, cohort, questions)
        return answers


@kernel(lean=True)
def _read_bits(answers: Floats, bits: NDArray[np.uint8], rows: Ints, tiles: Ints) -> None:
    for user in range(len(rows)):
        for place in range(tiles.shape[1]):
            tile = tiles[user, place]
            answers[user, place] = (bits[rows[user], tile >> 3] >> (tile & 7)) & 1
