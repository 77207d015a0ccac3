"""Scores on a common scale, and their mean with a stratified bootstrap (Agarwal et al., 2021)."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.experiments.reporting.intervals import Estimate

RESAMPLES = 1000
QUARTER = 0.25


class TaskScores(NamedTuple):
    """Each user's final score in each run of one task.

    Attributes:
        own, floor, ceiling: [runs, U] for the agent, and for what counts as 0 and as 1.
        stratum: tasks of one stratum meet the same users.
        same_users: whether all runs do too.
    """

    own: Floats
    floor: Floats
    ceiling: Floats
    stratum: str
    same_users: bool

    def normalised(self, weights: Floats | None = None) -> Floats:
        """[..., runs] from 0 at the floor to 1 at the ceiling, under `weights` [..., runs or 1, U] of the users."""
        if weights is None:
            weights = np.ones(self.own.shape)
        gains = _totals(weights, self.own - self.floor)
        spans = _totals(weights, self.ceiling - self.floor)
        return np.asarray(gains / spans.mean(-1, keepdims=True))

    def less(self, other: "TaskScores") -> "TaskScores":
        """This agent's lead over an `other` in the same runs, user by user and on the same scale."""
        return self._replace(own=self.own - other.own + self.floor)


def mean_score(tasks: Sequence[TaskScores]) -> Estimate:
    """The mean of the normalised scores of all runs of all `tasks`. A failure in any task lowers it."""
    return _bootstrap(tasks, trimmed=0)


def interquartile_mean(tasks: Sequence[TaskScores]) -> Estimate:
    """The mean of the middle half of those scores. It can hide a task in which an agent fails outright."""
    return _bootstrap(tasks, trimmed=QUARTER)


def _bootstrap(tasks: Sequence[TaskScores], trimmed: float) -> Estimate:
    """The mean without the `trimmed` share of the runs at each end, and its 95% interval.

    The runs are resampled within each stratum, and so are the users: an agent that draws nothing at random scores
    the same in every run on the real ones, and is no surer for that. Where each run meets other users, their luck is
    counted twice, which errs towards a wider interval.
    """
    from scipy.stats import trim_mean

    resampled = []
    for task in tasks:
        runs, users = task.own.shape
        weights, chosen_runs = _resample(task.stratum, runs, users, task.same_users)
        scores = task.normalised(weights)
        resampled.append(np.take_along_axis(scores, chosen_runs, axis=1))
    low, high = np.quantile(trim_mean(np.hstack(resampled), trimmed, axis=1), [0.025, 0.975])
    mean = trim_mean(np.concatenate([task.normalised() for task in tasks]), trimmed)
    return Estimate(float(mean), float(low), float(high))


@lru_cache(maxsize=8)  # enough for the tasks of either suite
def _resample(stratum: str, runs: int, users: int, same_users: bool) -> tuple[Floats, Ints]:
    """How often each user is drawn [RESAMPLES, runs or 1, U], and which runs are [RESAMPLES, runs]."""
    rng = np.random.default_rng(list(stratum.encode()))
    counts = rng.multinomial(users, np.full(users, 1 / users), (RESAMPLES, 1 if same_users else runs))
    return counts.astype(np.float64), rng.integers(runs, size=(RESAMPLES, runs))


def _totals(weights: Floats, values: Floats) -> Floats:
    """[..., runs] the weighted sum over the users of `values` [runs, U]."""
    if weights.shape[-2] == 1:  # the same weights in every run
        return np.asarray(weights[..., 0, :] @ values.T)
    return np.asarray(np.einsum("...ru,ru->...r", weights, values))
