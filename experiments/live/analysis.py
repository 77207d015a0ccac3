"""From a record to each arm's figures, and their differences from the control arm."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym.data.record.tallies import OutcomeKind, RecordedArm, Tallies
from coldstart_gym.experiments.live import measures
from coldstart_gym.experiments.live.measures import Figure, Measure, Users
from coldstart_gym.experiments.reporting.intervals import Estimate, difference_interval

SAMPLE_RATIO_LEVEL = 0.001  # the usual one: a false alarm would discredit a whole experiment
LEAST_EXPECTED_USERS = 10  # in each arm, for the chi-squared test to hold so far out in its tail
LEAST_USERS = 30  # in each arm, for a difference to be called clear
MAX_OUTCOME_KINDS = {"operator": 30, "page": 10}  # the commonest; anybody can make up names through the page


class ArmSize(NamedTuple):
    """An arm, and how many came to it. Its `share` is the planned one."""

    name: str
    setup: str
    share: float | None
    users: int
    interviews: int


@dataclass(frozen=True)
class Comparison:
    """One measure.

    Attributes:
        figures: by arm, for those in which it can be measured.
        differences: by arm, its figure less the control's.
        clear: the arms whose difference has an interval that excludes zero, and rests on enough users.
    """

    measure: Measure
    figures: dict[str, Figure]
    differences: dict[str, Estimate]
    clear: list[str]


@dataclass(frozen=True)
class Study:
    """The real or the simulated users of one experiment, or of the time outside any.

    Attributes:
        experiment: its name, or None. Without one, the arms are flows, and are not compared.
        period: when the first and the last interview began. Format 1 had no times, and has None.
        sample_ratio_p: the probability that chance alone takes the arms' sizes this far from their shares.
        outcomes_left_out: how many rare kinds of outcome are not reported.
    """

    experiment: str | None
    simulated: bool
    period: tuple[datetime, datetime] | None
    arms: list[ArmSize]
    sample_ratio_p: float | None
    comparisons: list[Comparison]
    outcomes_left_out: int

    @property
    def control(self) -> str | None:
        """The arm from which differences are taken."""
        return None if self.experiment is None else self.arms[0].name

    @property
    def sizes_are_off(self) -> bool:
        """If so, users are being lost or counted twice, and no difference can be trusted."""
        return self.sample_ratio_p is not None and self.sample_ratio_p < SAMPLE_RATIO_LEVEL

    def about(self, topic: str) -> list[Comparison]:
        """The comparisons of one of `Measure`'s topics."""
        return [comparison for comparison in self.comparisons if comparison.measure.topic == topic]

    def to_dict(self) -> dict[str, Any]:
        """For JSON."""
        return {
            "experiment": self.experiment,
            "simulated": self.simulated,
            "period": self.period and [time.isoformat(timespec="seconds") for time in self.period],
            "control": self.control,
            "arms": [arm._asdict() for arm in self.arms],
            "sample_ratio_p": self.sample_ratio_p,
            "sizes_are_off": self.sizes_are_off,
            "measures": {one.measure.key: _as_dict(one) for one in self.comparisons},
            "outcomes_left_out": self.outcomes_left_out,
        }


def analyse(tallies: Tallies) -> list[Study]:
    """Every study that has users: experiments before the rest, real users before simulated ones, then the latest."""
    groups: dict[tuple[str, bool], list[RecordedArm]] = {}
    for arm in tallies.arms:
        is_of_format_1 = not arm.name
        groups.setdefault((arm.experiment, is_of_format_1), []).append(arm)
    studies = [_study(tallies, arms, simulated) for arms in groups.values() for simulated in (False, True)]
    found = [study for study in studies if study is not None]
    return sorted(found, key=_place_in_report)


def _place_in_report(study: Study) -> tuple[bool, bool, float]:
    """A server that goes on without the experiment, or a later trial run, must not take over the headline."""
    return study.experiment is None, study.simulated, -study.period[1].timestamp() if study.period else 0


def _study(tallies: Tallies, arms: list[RecordedArm], simulated: bool) -> Study | None:
    def rows_of(table: NDArray[np.void], arms: Sequence[RecordedArm]) -> NDArray[np.void]:
        is_in_arms = np.isin(table["arm"], [arm.number for arm in arms])
        rows: NDArray[np.void] = table[is_in_arms & (table["simulated"] == simulated)]
        return rows

    experiment = arms[0].experiment or None
    users = {arm: Users(rows_of(tallies.interviews, [arm]), rows_of(tallies.outcomes, [arm])) for arm in arms}
    if not any(own.count for own in users.values()):
        return None
    if experiment is None:
        users = {arm: own for arm, own in users.items() if own.count}
    period = _period(np.concatenate([own.interviews["started"] for own in users.values()]))
    outcomes = rows_of(tallies.outcomes, arms)
    kinds = _commonest_kinds(outcomes, tallies.kinds)
    valued = np.unique(outcomes["kind"][~np.isnan(outcomes["value"])]).tolist()

    figures: dict[Measure, dict[str, Figure]] = {}
    for arm, own in users.items():
        found = [measures.outcome_figures(own, kinds, valued), measures.answer_figures(own)]
        if period is not None:
            found += [measures.completion_figures(own), measures.leaving_figures(own)]
        for measure, figure in chain(*found):
            by_arm = figures.setdefault(measure, {})
            if figure.users:
                by_arm[arm.name] = figure

    control = None if experiment is None else arms[0].name
    sizes = [ArmSize(arm.name, arm.setup, arm.share, own.count, len(own.interviews)) for arm, own in users.items()]
    comparisons = [_compared(measure, by_arm, control) for measure, by_arm in figures.items()]
    left_out = len(np.unique(outcomes["kind"])) - len(kinds)
    telling = [comparison for comparison in comparisons if _says_something(comparison)]
    return Study(experiment, simulated, period, sizes, _sample_ratio_p(sizes), telling, left_out)


def _period(starts: NDArray[np.float64]) -> tuple[datetime, datetime] | None:
    if np.isnan(starts).all():
        return None
    return datetime.fromtimestamp(np.nanmin(starts), UTC), datetime.fromtimestamp(np.nanmax(starts), UTC)


def _commonest_kinds(outcomes: NDArray[np.void], kinds: list[OutcomeKind]) -> dict[int, OutcomeKind]:
    """The operator's come first."""
    counts = np.bincount(outcomes["kind"], minlength=len(kinds))
    ranked = sorted(np.flatnonzero(counts).tolist(), key=lambda number: (-counts[number], kinds[number]))
    chosen = []
    for source, limit in MAX_OUTCOME_KINDS.items():
        chosen += [number for number in ranked if kinds[number].source == source][:limit]
    return {number: kinds[number] for number in chosen}


def _compared(measure: Measure, figures: dict[str, Figure], control: str | None) -> Comparison:
    differences = {}
    clear = []
    if control is not None and control in figures:
        for arm, figure in figures.items():
            if arm != control:
                differences[arm] = difference = difference_interval(figure.estimate, figures[control].estimate)
                has_enough_users = min(figure.users, figures[control].users) >= LEAST_USERS
                if has_enough_users and (difference.low > 0 or difference.high < 0):
                    clear.append(arm)
    return Comparison(measure, figures, differences, clear)


def _says_something(comparison: Comparison) -> bool:
    """A step at which nobody left is not listed."""
    if comparison.measure.topic == "leaving":
        return any(figure.estimate.mean > 0 for figure in comparison.figures.values())
    return bool(comparison.figures)


def _sample_ratio_p(arms: list[ArmSize]) -> float | None:
    """Pearson's chi-squared test. While an arm expects too few users for that, an exact test of each arm."""
    from scipy.special import bdtr, bdtrc, chdtrc

    if any(arm.share is None for arm in arms):
        return None
    observed = np.array([arm.users for arm in arms])
    shares = np.array([arm.share for arm in arms])
    users = int(observed.sum())
    expected = users * shares
    if expected.min() < LEAST_EXPECTED_USERS:
        tails = np.concatenate([bdtr(observed, users, shares), bdtrc(observed - 1, users, shares)])
        return float(min(tails.min() * len(tails), 1))  # Bonferroni's correction
    return float(chdtrc(len(arms) - 1, ((observed - expected) ** 2 / expected).sum()))


def _as_dict(comparison: Comparison) -> dict[str, Any]:
    def numbers(estimate: Estimate) -> dict[str, float]:
        return {"estimate": estimate.mean, "low": estimate.low, "high": estimate.high}

    arms: dict[str, dict[str, Any]] = {}
    for arm, figure in comparison.figures.items():
        arms[arm] = {**numbers(figure.estimate), "users": figure.users}
        if arm in comparison.differences:
            arms[arm]["difference"] = {**numbers(comparison.differences[arm]), "clear": arm in comparison.clear}
    measure = comparison.measure
    return {"topic": measure.topic, "label": measure.label, "unit": measure.unit, "arms": arms}
