"""Which flow to serve: the figures of the flows and their rivals, and the verdict that follows from them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from coldstart_gym.experiments.backtest.contenders import Contender, Effort
from coldstart_gym.experiments.backtest.curves import CONFIDENCE, MethodCurves, Sample, join_folds
from coldstart_gym.experiments.backtest.flow_rounds import FLOWS_STUDY
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.reporting.intervals import Estimate

NO_FLOW = "nothing"
HEADLINES = {"ndcg": "NDCG@10", "top5": "top-5 rating"}
WORTH_WAITING = 0.05  # of the best gain: a flow that takes the user longer must add more than this
LEAST_EFFECT = 0.01  # of the standard deviation between users: a smaller gain is none, even if it is the best
LEVEL = 2  # tolerances. It is above 1 so that enough users settle even a difference of exactly the tolerance.


@dataclass(frozen=True, repr=False)
class FlowFigures:
    """What was measured of each contender, on the same users and scoring items.

    Attributes:
        curves: by name. A column is a number of turns.
        headline: the figure of `HEADLINES` that contenders are judged by.
        looks: how often the figures were to be looked at, with the option to stop. The intervals share the 5% risk of
            missing the truth between the looks, so they hold whichever look was the last.
        examples: for a few users, their `favourites`, and the `lists` that each flow gives them.
    """

    contenders: Sequence[Contender]
    curves: Mapping[str, MethodCurves]
    headline: str = "ndcg"
    looks: int = 1
    examples: Sequence[Mapping[str, Any]] = ()

    @classmethod
    def of(cls, folds: Sequence[Arrays], contenders: Sequence[Contender], dense: bool, looks: int = 1) -> Self | None:
        """From the arrays of `FlowRounds`. None if they judge too few users for an interval."""
        curves = join_folds(folds).get(FLOWS_STUDY)
        if curves is None:
            return None
        examples = [example for fold in folds for example in json.loads(fold["examples"].item())]
        figures = cls(contenders, curves, "top5" if dense else "ndcg", looks, examples)
        return figures if figures.users > 1 else None

    # Figures

    @property
    def users(self) -> int:
        """How many test users the figures rest on."""
        return self.sample(NO_FLOW).users

    @cached_property
    def rounds(self) -> int:
        """How many draws of the scoring items they rest on."""
        return int(np.count_nonzero(~np.isnan(self.sample(NO_FLOW).by_round)))

    def effort(self, name: str) -> Effort:
        """What a contender asks of the user."""
        return next(contender.effort for contender in self.contenders if contender.name == name)

    def sample(self, name: str, figure: str | None = None, turns: int = -1) -> Sample:
        """A figure, by default the headline at the end of the flow."""
        return self.curves[name].at(figure or self.headline, turns)

    def gain(self, name: str, over: str = NO_FLOW, turns: int = -1) -> Estimate:
        """How far one contender lies above another, paired by user and, if there are several, by round."""
        difference = self.sample(name, turns=turns) - self.sample(over)
        return difference.estimate(users_only=self.rounds < 2, confidence=1 - (1 - CONFIDENCE) / self.looks)

    @cached_property
    def flows(self) -> list[str]:
        """The quickest first."""
        return self._by_effort([contender.name for contender in self.contenders if contender.is_flow])

    @cached_property
    def rivals(self) -> list[str]:
        """For each kind of effort, the rival that did best on the test users. That choice favours the rivals."""
        by_effort: dict[Effort, list[str]] = {}
        for contender in self.contenders:
            if not contender.is_flow:
                by_effort.setdefault(contender.effort, []).append(contender.name)
        return self._by_effort([self._best(names) for names in by_effort.values()])

    # The verdict

    @property
    def rival(self) -> str:
        """The strongest of all."""
        return self._best(self.rivals)

    @cached_property
    def best(self) -> str:
        """The flow that gains most, once any flow is shown to gain something."""
        return self._best(self._candidates)

    @cached_property
    def tolerance(self) -> float:
        """The greatest gain that is not worth a longer flow."""
        spread = float(np.nanstd(self.sample(NO_FLOW).by_user))
        return max(WORTH_WAITING * self.gain(self.best).mean, LEAST_EFFECT * spread)

    @cached_property
    def flow(self) -> str:
        """The one to serve: the quickest that is within the `tolerance` of the best."""
        near = [name for name in self._candidates if self.gain(self.best, name).mean <= self.tolerance]
        return min(near, key=lambda name: (self.effort(name).seconds, -self.sample(name).mean))

    def is_level(self, name: str) -> bool:
        """Whether a contender is shown to be within `LEVEL` tolerances of the chosen flow."""
        lead = self.gain(self.flow, name)
        return max(-lead.low, lead.high) <= LEVEL * self.tolerance

    @cached_property
    def unsettled(self) -> list[str]:
        """The flows, and the strongest rival, whose comparison with the chosen flow needs more users."""
        return [name for name in (*self.flows, self.rival) if name != self.flow and not self._is_settled(name)]

    def verdict(self) -> str:
        """What to serve and why, in a few sentences."""
        return " ".join([self.advice(), *self.reasons()])

    def advice(self) -> str:
        """What to serve, in one sentence."""
        if self.flow != NO_FLOW:
            return f'Serve the flow "{self.flow}", which asks for {self.effort(self.flow).in_words()}.'
        if set(self.unsettled) & set(self.flows):
            return "No flow is shown to beat asking nothing, though more users might show it."
        return "Ask nothing: no flow gains enough on these ratings."

    def reasons(self) -> list[str]:
        """The sentences behind the `advice`. Every figure in them is in the table."""
        label = HEADLINES[self.headline]
        others = [name for name in self.flows if name not in (self.flow, NO_FLOW)]
        runner_up = self._best(others)
        sentences = []
        if self.flow != NO_FLOW:
            before, after = self.sample(NO_FLOW).mean, self.sample(self.flow).mean
            sentences.append(f"It raises {label} from {before:.3f} to {after:.3f} ({self.gain(self.flow):+.3f}).")
        sentences.append(f'The best other flow, "{runner_up}", {self._standing(runner_up)}.')
        if self.best != self.flow:
            sentences.append(f'What "{self.best}" adds is too little for the time that it takes.')
        sentences.append(f"The strongest simple rival, {self.rival}, {self._standing(self.rival)}.")
        if doubtful := [f'"{name}"' for name in self.unsettled if name in self.flows]:
            sentences.append(f'More users might favour {" or ".join(doubtful)} over "{self.flow}".')
        return sentences

    @cached_property
    def _candidates(self) -> list[str]:
        asking_pays = any(self.gain(name).low > 0 for name in self.flows)
        return self.flows if asking_pays else [NO_FLOW]

    def _is_settled(self, name: str) -> bool:
        lead = self.gain(self.flow, name)
        if name == self.rival:
            return lead.low > 0 or lead.high < 0 or self.is_level(name)
        if self.effort(name).seconds >= self.effort(self.flow).seconds:  # it matters only if it gains much more
            return lead.low >= -LEVEL * self.tolerance
        return lead.low > 0 or self.is_level(name)

    def _standing(self, name: str) -> str:
        lead = self.gain(name, self.flow)
        if lead.high < 0:
            return f"is behind ({lead:+.3f})"
        if lead.low > 0:
            return f"is ahead ({lead:+.3f})"
        return f"is level ({lead:+.3f})" if self.is_level(name) else f"cannot be told apart from it ({lead:+.3f})"

    def _best(self, names: Sequence[str]) -> str:
        return max(names, key=lambda name: self.sample(name).mean)

    def _by_effort(self, names: Sequence[str]) -> list[str]:
        return sorted(names, key=lambda name: self.effort(name).seconds)
