"""A method's figures, kept by user and by round, so that an interval can hold the luck of both."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.special import stdtrit

from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.interfaces import Measures

CONFIDENCE = 0.95
MISSING = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class Sample:
    """One figure: for each user [U], averaged over the rounds; and for each round [R], averaged over its users.

    A round is one draw of the scoring items, or of the histories, in one fold. NaN stands for no figure.
    """

    by_user: Floats
    by_round: Floats

    def __sub__(self, other: "Sample") -> "Sample":
        return Sample(self.by_user - other.by_user, self.by_round - other.by_round)

    @property
    def users(self) -> int:
        """How many the figure rests on."""
        return int(np.count_nonzero(~np.isnan(self.by_user)))

    @property
    def mean(self) -> float:
        """Over the users."""
        return float(np.nanmean(self.by_user)) if self.users else np.nan

    def estimate(self, *, users_only: bool = False, confidence: float = CONFIDENCE) -> Estimate:
        """The mean and its interval, which adds up the variance between users and that between rounds.

        There are few rounds, so the interval is Student's, with Welch and Satterthwaite's degrees of freedom.
        """
        parts = [values[~np.isnan(values)] for values in (self.by_user, self.by_round)][: 1 if users_only else 2]
        mean = self.mean
        if min(map(len, parts)) < 2:
            return MISSING._replace(mean=mean)
        variances = np.array([values.var(ddof=1) / len(values) for values in parts])
        if not variances.any():
            return Estimate(mean, mean, mean)
        freedom = variances.sum() ** 2 / (variances**2 / [len(values) - 1 for values in parts]).sum()
        margin = float(stdtrit(freedom, (1 + confidence) / 2) * np.sqrt(variances.sum()))
        return Estimate(mean, mean - margin, mean + margin)


@dataclass
class MethodCurves:
    """One method's measures by name, [U, C] and [R, C]. A column is a number of turns, or a kind of history."""

    by_user: dict[str, Floats32] = field(default_factory=dict)
    by_round: dict[str, Floats32] = field(default_factory=dict)

    def at(self, measure: str, column: int) -> Sample:
        """It is empty if the method has no such measure."""
        if measure not in self.by_user:
            return Sample(np.full(1, np.nan), np.full(1, np.nan))
        tables = self.by_user[measure], self.by_round[measure]
        return Sample(*(table[:, column].astype(np.float64) for table in tables))


class FoldTotals:
    """Adds up the rounds of one fold, and packs them as the arrays that a shard returns."""

    def __init__(self) -> None:
        self._totals: dict[str, Floats32] = {}
        self._counts: dict[str, Floats32] = {}
        self._rounds: dict[str, list[Floats32]] = defaultdict(list)

    def add(self, study: str, method: str, measures: Measures) -> None:
        """Take one round's measures, each [users, C] with NaN where a user has none."""
        for measure, values in measures.items():
            key = f"{study}/{measure}/{method}"
            counts = (~np.isnan(values)).astype(np.float32)
            totals = np.where(counts, values, 0).astype(np.float32)
            self._rounds[key].append(_ratio(totals.sum(0, dtype=np.float64), counts.sum(0)))
            self._totals[key] = self._totals.get(key, 0) + totals
            self._counts[key] = self._counts.get(key, 0) + counts

    def arrays(self) -> Arrays:
        """What `join_folds` reads."""
        by_user = {f"by_user/{key}": _ratio(totals, self._counts[key]) for key, totals in self._totals.items()}
        return by_user | {f"by_round/{key}": np.array(means) for key, means in self._rounds.items()}


def join_folds(folds: Sequence[Arrays]) -> dict[str, dict[str, MethodCurves]]:
    """The curves of each study, by method. After an interruption, some folds may lack a study."""
    studies: dict[str, dict[str, MethodCurves]] = defaultdict(dict)
    for key in dict.fromkeys(key for fold in folds for key in fold):
        if key.startswith(("by_user/", "by_round/")):
            table, study, measure, method = key.split("/", 3)
            curves = studies[study].setdefault(method, MethodCurves())
            getattr(curves, table)[measure] = np.concatenate([fold[key] for fold in folds if key in fold])
    return studies


def _ratio(totals: Floats | Floats32, counts: Floats32) -> Floats32:
    return np.asarray(np.divide(totals, counts, out=np.full(totals.shape, np.nan), where=counts > 0), np.float32)
