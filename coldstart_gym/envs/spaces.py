"""Action spaces whose `sample` takes `info["action_mask"]` as it comes.

Gymnasium's own want a tuple with a mask for each entry of an action, and may draw one question twice for a screen.
"""

from typing import Any

import numpy as np
from gymnasium.spaces import Box, Discrete, MultiDiscrete, Space
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import InputError


def action_space(questions: int, screen: int) -> Space[Any]:
    """The number of one of so many `questions`, or one for each tile of a screen."""
    return Discrete(questions) if screen == 1 else Screen([questions] * screen)


def batched_action_space(questions: int, screen: int, size: int) -> Space[Any]:
    """It equals what Gymnasium's `batch_space` makes of `action_space`."""
    if screen == 1:
        return QuestionBatch([questions] * size)
    return ScreenBatch(0, questions - 1, (size, screen), np.int64)


class Screen(MultiDiscrete):
    """[screen] the questions that are shown together."""

    def sample(self, mask: Any = None, probability: Any = None) -> Ints:
        """Under a `mask` [Q], different open questions."""
        if not isinstance(mask, np.ndarray):
            return super().sample(mask, probability)
        return np.asarray(_draw_open(self.np_random, mask[None], 1, len(self.nvec), int(self.nvec[0]))[0])


class QuestionBatch(MultiDiscrete):
    """[B] a question for each environment."""

    def sample(self, mask: Any = None, probability: Any = None) -> Ints:
        """Under a `mask` [B, Q], an open question for each."""
        if not isinstance(mask, np.ndarray):
            return super().sample(mask, probability)
        return _draw_open(self.np_random, mask, len(self.nvec), 1, int(self.nvec[0]))[:, 0]


class ScreenBatch(Box):
    """[B, screen] a screen for each environment."""

    def sample(self, mask: Any = None, probability: Any = None) -> NDArray[Any]:
        """Under a `mask` [B, Q], different open questions for each."""
        if not isinstance(mask, np.ndarray):
            return super().sample(mask, probability)
        size, screen = self.shape
        return _draw_open(self.np_random, mask, size, screen, int(self.high[0, 0]) + 1)


def _draw_open(rng: np.random.Generator, masks: NDArray[Any], size: int, screen: int, questions: int) -> Ints:
    """[size, screen] without repeats in a row. Closed questions are drawn only when the open ones run out."""
    # `action_masks()` repeats the mask for each tile.
    if masks.shape not in ((size, questions), (size, screen * questions)):
        raise InputError(f"the mask must have {questions} entries for each of {size} environment(s), not {masks.shape}")
    lots = rng.random((size, questions)) + (masks[:, :questions] == 0)
    return np.array(lots.argsort(1)[:, :screen], np.int64)
