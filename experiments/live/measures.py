"""What is measured in one arm. The unit is the user: all interviews of one person count together, and once."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats
from coldstart_gym.data.record.tallies import OutcomeKind
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval, median_interval

LAST_STEP = 20  # those who leave later are counted together


class Measure(NamedTuple):
    """Something to measure.

    Attributes:
        topic: `outcomes`, `completion`, `leaving` or `answers`.
        key: its name in JSON.
        unit: `share`, `seconds` or `number`.
        outcome: the name of the outcome that it is about.
    """

    topic: str
    key: str
    label: str
    unit: str
    outcome: str = ""


class Figure(NamedTuple):
    """An estimate, and the number of users on which it rests."""

    estimate: Estimate
    users: int


Figures = Iterator[tuple[Measure, Figure]]


class Users:
    """The U users of one arm, from its rows of `Tallies`."""

    def __init__(self, interviews: NDArray[np.void], outcomes: NDArray[np.void]) -> None:
        self.interviews = interviews
        self._outcomes = outcomes
        people, self._owners = np.unique(interviews["person"], return_inverse=True)
        self._outcome_owners = np.searchsorted(people, outcomes["person"])
        self.count = len(people)

    def total(self, column: str) -> Floats:
        """[U] over each user's interviews."""
        return np.bincount(self._owners, self.interviews[column], self.count).astype(np.float64)

    def ever(self, time: str) -> Flags:
        """[U] whether any of a user's interviews has that time."""
        return np.bincount(self._owners[~np.isnan(self.interviews[time])], minlength=self.count) > 0

    def furthest_step(self) -> Floats:
        """[U] the most questions and screens in one interview."""
        steps = np.zeros(self.count)
        np.maximum.at(steps, self._owners, self.interviews["turns"].astype(np.float64))
        return steps

    def seconds_to_list(self) -> Floats:
        """Of those who reached their list, in the first interview in which they did."""
        finished = np.flatnonzero(~np.isnan(self.interviews["finished"]))
        in_order = finished[np.argsort(self.interviews["started"][finished])]
        firsts = in_order[np.unique(self._owners[in_order], return_index=True)[1]]
        seconds: Floats = self.interviews["finished"][firsts] - self.interviews["started"][firsts]
        return seconds.clip(0)

    def outcome_total(self, kind: int, column: str) -> Floats:
        """[U] the `count` or the `value` of one kind of outcome. It is 0 for a user who had none."""
        rows = self._outcomes["kind"] == kind
        amounts = np.nan_to_num(self._outcomes[column][rows])
        return np.bincount(self._outcome_owners[rows], amounts, self.count).astype(np.float64)


def outcome_figures(users: Users, kinds: Mapping[int, OutcomeKind], valued: Sequence[int]) -> Figures:
    """Over all users of the arm, since those who left may have done so because of it.

    Args:
        kinds: those to report, by their numbers.
        valued: the numbers of those that come with values.
    """
    for number, kind in kinds.items():
        key = f"{kind.source}.{kind.name}"
        name = f"“{kind.name}”{' (from the page)' if kind.source == 'page' else ''}"
        counts = users.outcome_total(number, "count")
        yield Measure("outcomes", f"{key}.users", f"Users with {name}", "share", kind.name), _mean(counts > 0)
        yield Measure("outcomes", f"{key}.count", f"Number of {name} per user", "number", kind.name), _count(counts)
        if number in valued:
            values = users.outcome_total(number, "value")
            yield Measure("outcomes", f"{key}.value", f"Value of {name} per user", "number", kind.name), _mean(values)


def completion_figures(users: Users) -> Figures:
    """How many get to the end, and how long they take."""
    seconds = users.seconds_to_list()
    yield Measure("completion", "finished", "Reached their list", "share"), _mean(users.ever("finished"))
    yield Measure("completion", "completed", "Answered all that was asked", "share"), _mean(users.ever("completed"))
    median = Figure(median_interval(seconds), len(seconds))
    yield Measure("completion", "seconds", "Median time to the list", "seconds"), median


def leaving_figures(users: Users) -> Figures:
    """The share of users whose last act was each step. With those who reached their list, they add up to all."""
    has_left = ~users.ever("finished")
    steps = np.minimum(users.furthest_step(), LAST_STEP)
    has_named = users.total("volunteered") > 0
    stages = {
        "start": ("Without answering", (steps == 0) & ~has_named),
        "favourites": ("After naming favourites", (steps == 0) & has_named),
    }
    for step in range(1, LAST_STEP + 1):
        stages[str(step)] = f"After step {step}{' or later' if step == LAST_STEP else ''}", steps == step
    for key, (label, is_last) in stages.items():
        yield Measure("leaving", f"left.{key}", label, "share"), _mean(has_left & is_last)


def answer_figures(users: Users) -> Figures:
    """What users do with what they are asked."""
    questions, answered, skipped = (users.total(column) for column in ("questions", "answered", "skipped"))
    tiles, tapped, volunteered = (users.total(column) for column in ("tiles", "tapped", "volunteered"))
    said_anything = answered + tapped + volunteered > 0
    figures = [
        ("said_anything", "Rated, tapped or named anything", "share", _mean(said_anything)),
        ("named", "Volunteered answers per user", "number", _count(volunteered)),
        ("answered", "Questions answered", "share", _rate(answered, questions)),
        ("unseen", "Questions about an unknown item", "share", _rate(questions - answered - skipped, questions)),
        ("skipped", "Questions skipped", "share", _rate(skipped, questions)),
        ("tapped", "Tiles tapped", "share", _rate(tapped, tiles)),
        ("rejected", "Said “Not for me” of a recommendation", "share", _mean(users.total("rejected") > 0)),
    ]
    for key, label, unit, figure in figures:
        yield Measure("answers", key, label, unit), figure


def _mean(values: Floats | Flags) -> Figure:
    return Figure(mean_interval(values), len(values))


def _count(counts: Floats) -> Figure:
    """A mean that cannot be negative."""
    mean, low, high = mean_interval(counts)
    return Figure(Estimate(mean, float(np.clip(low, 0, None)), high), len(counts))


def _rate(hits: Floats, tries: Floats) -> Figure:
    """All hits over all tries. One user's tries are alike, so the interval comes from the spread between users."""
    tried = tries > 0
    rates = hits[tried] / tries[tried]
    if (rates == 0).all() or (rates == 1).all():  # no spread, which among a few users is far from certainty
        return _mean(rates == 1)
    rate, low, high = mean_interval(rates, tries[tried])
    return Figure(Estimate(rate, float(np.clip(low, 0, 1)), float(np.clip(high, 0, 1))), int(tried.sum()))
