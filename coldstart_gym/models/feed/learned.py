"""`LearnedFeed`: what the training users of a data set tell about a new one."""

import copy
import hashlib
from collections.abc import Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from coldstart_gym._util.arrays import Floats32, frozen
from coldstart_gym._util.randomness import Key
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.interfaces import FINGERPRINT_DIGITS, Cohort, Users
from coldstart_gym.models.feed.gaussian import Gaussian, checked_ridge
from coldstart_gym.models.feed.model import FeedModel, Rules
from coldstart_gym.models.feed.taps import NOT_SHOWN, Taps
from coldstart_gym.users.feed import FeedUsers

PRACTICE_SHARE = 0.3  # of the training users, whom an agent is tuned on while the others fit its model
MAX_PRACTICE_USERS = 3000
# A new user resembles one of the training users, but gives this share of their answers as anybody would.
STRAY_ANSWERS = 0.1


class LearnedFeed(FeedModel):
    """Predicts taps by the `gaussian` of the training users' taps.

    Args:
        training: [U, Q] sparse, with a 1 for each tile that a training user would tap. The users are in random order.
        user_ids: [U] of those users.
    """

    def __init__(
        self,
        topics: Sequence[str],
        items: Catalogue,
        training: csr_array,
        user_ids: NDArray[Any],
        rules: Rules,
        *,
        name: str,
        origin: str,
    ) -> None:
        super().__init__(topics, items, rules, name=name, origin=origin)
        self.training = training
        self.user_ids = user_ids

    @cached_property
    def gaussian(self) -> Gaussian:
        users = self.training.shape[0]
        counts = self.training.astype(np.float64)
        mean = counts.sum(axis=0) / users
        covariance = (counts.T @ counts).toarray() / users - np.outer(mean, mean)
        return Gaussian(frozen(mean.astype(np.float32)), frozen(np.ascontiguousarray(covariance, np.float32)))

    def probabilities(self, taps: Taps) -> Floats32:
        means = self.gaussian.means(taps)
        return means.clip(0, 1, out=means)

    def topic_covariances(self, taps: Taps) -> Floats32:
        return self.gaussian.first_covariances(taps, self.topic_count)

    def with_ridge(self, ridge: float) -> Self:
        gaussian = self.gaussian._replace(ridge=checked_ridge(ridge))
        model = copy.copy(self)
        vars(model)["gaussian"] = gaussian
        return model

    def draw_user(self, taps: Taps, seed: Key, other_than: Any = None) -> tuple[Users, Cohort]:
        """A training user, chosen by how well their answers agree with `taps`."""
        shown = np.flatnonzero(taps != NOT_SHOWN)
        columns = self._training_by_tile[:, shown]
        tap_rates = (np.diff(columns.indptr) + 0.5) / (columns.shape[0] + 1)
        # The log-likelihood of an answer is so much higher for a training user who gives the same one.
        answer_rates = np.where(taps[shown], tap_rates, 1 - tap_rates)
        agreement = np.log1p((1 - STRAY_ANSWERS) / (STRAY_ANSWERS * answer_rates))
        log_likelihoods = columns @ np.where(taps[shown], agreement, -agreement)
        if (row := self._training_users.row_of(other_than)) is not None:
            log_likelihoods[row] = -np.inf
        weights = np.exp(log_likelihoods - log_likelihoods.max())
        return self._training_users, np.random.default_rng(seed).choice(len(weights), 1, p=weights / weights.sum())

    def practice(self) -> tuple[FeedModel, Users]:
        held_out = int(np.clip(PRACTICE_SHARE * self.training.shape[0], 1, MAX_PRACTICE_USERS))
        model = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(model, name)
        model.training = self.training[held_out:]
        model.user_ids = self.user_ids[held_out:]
        return model, FeedUsers(model, self.training[:held_out], self.user_ids[:held_out], "training")

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the tiles and the training users' taps. No rounding enters it, so it is the same everywhere."""
        digest = hashlib.sha256(repr([str(tile) for tile in self.item_ids]).encode())
        for array in (self.training.indptr, self.training.indices):
            digest.update(array.astype("<i8").tobytes())
        return digest.hexdigest()[:FINGERPRINT_DIGITS]

    @cached_property
    def _training_users(self) -> FeedUsers:
        return FeedUsers(self, self.training, self.user_ids, "training")

    @cached_property
    def _training_by_tile(self) -> csc_array:
        return self.training.tocsc()
