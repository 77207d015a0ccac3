"""A backtest's figures, and the verdict that follows from them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.experiments.backtest.curves import MethodCurves, Sample
from coldstart_gym.experiments.backtest.folds import HISTORIES, QUESTIONS
from coldstart_gym.experiments.backtest.histories import CASES
from coldstart_gym.experiments.backtest.methods import HISTORY_BASELINES, NOTHING, Pairing, is_fixed_list
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.verdict import HEADLINES, FlowFigures
from coldstart_gym.experiments.reporting.intervals import Estimate

LABELS = {
    "ndcg": HEADLINES["ndcg"],
    "niche": "niche",
    "coverage": "coverage",
    "top5": HEADLINES["top5"],
    "rmse": "RMSE",
    "answered": "answered",
    "claimed": "claimed",
    "accuracy": "accuracy",
}
USUAL_LENGTH = 10  # questions
CLEAR = 1.5  # margins, or three standard errors: the verdict picks the best of many comparisons
ENOUGH = 0.8  # of the greatest gain


@dataclass(frozen=True, repr=False)
class Figures:
    """All that was measured. Intervals are 95%, and hold the luck of the users, folds and item splits.

    Attributes:
        studies: the curves of each method under `questions`, `screens`, `favourites` and `histories`.
        chosen, dense: whether the file has no ratings, and whether nearly everybody has rated everything.
        groups: the numbers of groups that the folds fitted.
        tuned: for each fold, the settings that each baseline chose for each kind of history.
        questionnaire: the ids of the best fixed list, learnt from all users.
        titles: by id.
        flows: the figures of the flows and their rivals, if screens were tried.
        interrupted: whether Ctrl-C ended the run early.
    """

    studies: Mapping[str, Mapping[str, MethodCurves]]
    methods: list[Pairing]
    protocol: Protocol
    budget: int
    chosen: bool
    dense: bool
    liked_from: float
    groups: list[int]
    tuned: list[dict[str, Any]]
    questionnaire: list[Any]
    titles: Mapping[str, str]
    flows: FlowFigures | None = None
    interrupted: bool = False

    @property
    def curves(self) -> Mapping[str, MethodCurves]:
        """Of each method, and of "no questions", against the number of questions."""
        return self.studies[QUESTIONS]

    @property
    def headline(self) -> str:
        """The figure that methods are judged by."""
        return "top5" if self.dense else "ndcg"

    @property
    def figures(self) -> list[str]:
        """Those that mean something for this file."""
        return [name for name in LABELS if not (self.chosen and name in ("top5", "rmse"))]

    @property
    def users(self) -> int:
        """How many test users the headline figure rests on."""
        return self.sample(NOTHING, 0).users

    def sample(self, method: str, turns: int, figure: str | None = None, study: str = QUESTIONS) -> Sample:
        """A figure, by default the headline, after so many turns. Among histories, `turns` is an index of `CASES`."""
        if method == NOTHING:
            return self.curves[NOTHING].at(figure or self.headline, 0)
        return self.studies[study][method].at(figure or self.headline, turns)

    def mean(self, method: str, questions: int, figure: str | None = None, study: str = QUESTIONS) -> Estimate:
        """A figure of `LABELS`, by default the headline, after so many questions or screens."""
        if figure == "rmse":
            return Estimate(*np.sqrt(np.maximum(self.mean(method, questions, "squared_error", study), 0)).tolist())
        return self.sample(method, questions, figure, study).estimate()

    def gain(
        self, method: str, questions: int, over: str = NOTHING, figure: str | None = None, study: str = QUESTIONS
    ) -> Estimate:
        """How far `method` lies above another after so many questions or screens, paired by user and by round."""
        if figure == "rmse":  # a - b = (a^2 - b^2) / (a + b)
            total = sum(self.mean(name, questions, figure, study).mean for name in (method, over)) or 1
            return Estimate(*(bound / total for bound in self.gain(method, questions, over, "squared_error", study)))
        return (self.sample(method, questions, figure, study) - self.sample(over, questions, figure, study)).estimate()

    @cached_property
    def leaders(self) -> list[str]:
        """The best method after each number of questions."""
        return [NOTHING] + [self._best(list(self.curves), turns) for turns in range(1, self.budget + 1)]

    def best_fixed_list(self, questions: int) -> str:
        """The best of the built-in lists, with any recommender that was tried, after so many questions."""
        return self._best([name for name in self.curves if is_fixed_list(name)], questions)

    def best_baseline(self, case: int) -> str:
        """The best of the baselines for one of the `CASES` of known history."""
        baselines = [name for name in self.studies[HISTORIES] if name in HISTORY_BASELINES]
        return self._best(baselines, case, "ndcg", HISTORIES)

    def history_cases(self) -> list[int]:
        """Those of `CASES` that some test user's ratings suffice for."""
        if not self.studies.get(HISTORIES):
            return []
        return [case for case in range(len(CASES)) if self.sample("popular", case, "ndcg", HISTORIES).users]

    def worth(self, method: str, turns: int = USUAL_LENGTH, study: str = QUESTIONS) -> float:
        """How many questions the best fixed list needs to do as well. Infinite if the budget is too small for that."""
        level = self.sample(method, turns, study=study).mean
        reached = np.flatnonzero(self._fixed_curve >= level)
        if not reached.size:
            return np.nan if np.isnan(level) else np.inf
        last_two = np.arange(max(reached[0] - 1, 0), reached[0] + 1)
        return float(np.interp(level, self._fixed_curve[last_two], last_two))

    def verdict(self) -> str:
        """Which flow to serve. Where only single questions were tried, `verdict_on_questions`."""
        return self.verdict_on_questions() if self.flows is None else self.flows.verdict()

    def verdict_on_questions(self) -> str:
        """By which method to ask single questions and how many, in a sentence."""
        if not self.users:
            return "No test user likes any of the items that were set aside, so there is no verdict."
        nothing = self.sample(NOTHING, 0)
        gains = {
            (method.name, turns): self.sample(method.name, turns) - nothing
            for method in self.methods
            for turns in range(1, self.budget + 1)
        }
        promising = [key for key, gain in gains.items() if _is_clear(gain.estimate(users_only=True))]
        if not promising:
            return "No questionnaire beats popularity on this file: ask nothing, and show everybody the same items."
        method, turns = max(promising, key=lambda key: gains[key].mean)
        gain = gains[method, turns].estimate()
        claim = f"gains {gain:+.3f} in {LABELS[self.headline]} with {turns} questions"
        if not gain.low > 0:
            return f"Unclear: {method} {claim}, which may be the luck of the item splits. Run more of them."
        enough = next(count for count in range(1, turns + 1) if gains[method, count].mean >= ENOUGH * gain.mean)
        return f"Best at single questions: {method}, which {claim}, and {ENOUGH:.0%} of that with {enough}."

    @cached_property
    def _fixed_curve(self) -> Floats:
        return np.array([self.sample(self.best_fixed_list(turns), turns).mean for turns in range(self.budget + 1)])

    def _best(self, methods: list[str], turns: int, figure: str | None = None, study: str = QUESTIONS) -> str:
        return max(methods, key=lambda method: self.sample(method, turns, figure, study).mean)


def _is_clear(gain: Estimate) -> bool:
    return gain.mean > CLEAR * gain.margin
