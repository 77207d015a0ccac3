"""What the evaluator adds for the paper's task: the agent's own verdict, the regret, and figures for each group."""

from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.groups.base import GroupAgent
from coldstart_gym.experiments.evaluation.interviews import NOT_ASKED, Block, Interviews
from coldstart_gym.experiments.evaluation.results import Result, Results, with_intervals
from coldstart_gym.experiments.evaluation.shards import Arrays
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval
from coldstart_gym.interfaces import Cohort, Measures, State
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.tasks import IdentifyGroup


class GroupInterviews(Interviews):
    """Also records whether the agent's own verdict is right, and each user's regret."""

    task: IdentifyGroup

    def __call__(self, block: Block) -> Arrays:
        arrays = super().__call__(block)
        return arrays | {"regret": self._regret(arrays["questions"], self.task.groups_of(block.cohort))}

    def measures(self, state: State, cohort: Cohort) -> Measures:
        measures = super().measures(state, cohort)
        if isinstance(self.agent, GroupAgent):
            return measures | {"own_correct": self.agent.verdict(state) == self.task.groups_of(cohort)}
        return measures | {"own_correct": measures["score"]}

    def _regret(self, questions: NDArray[Any], groups: Ints) -> Floats:
        """[B] the mean rating given up in each question, against asking about the true group's best items.

        A repeated question shows the user nothing new, and counts as the group's worst.
        """
        ratings = self.agent.model.part(GroupModel).question_ratings
        best_totals = -np.sort(-ratings, axis=1)[:, : questions.shape[1]].cumsum(1)
        asked = np.sort(questions, axis=1)
        was_asked = asked != NOT_ASKED
        counts = was_asked.sum(1)
        is_repeat = np.diff(asked, prepend=NOT_ASKED) == 0
        shown = np.where(is_repeat, ratings.min(1)[groups, None], ratings[groups[:, None], asked])
        return np.asarray((best_totals[groups, counts - 1] - shown.sum(1, where=was_asked)) / counts)


class GroupResult(Result):
    """One agent's attempts to name U users' groups.

    Attributes:
        groups: [U] each user's true group.
        correct: [U, T + 1] whether the most probable group is the true one: the environment's reward.
        own_correct: [U, T + 1] whether the agent's own verdict is right.
        confidence: [U, T + 1] the top probability. For simulated users with independent answers, its mean estimates
            the accuracy without bias and with far less noise.
        regret: [U] the rating given up in each question.
    """

    def __init__(self, label: str, agent: Agent, weights: Floats, arrays: Arrays, groups: Ints) -> None:
        super().__init__(label, agent, weights, arrays)
        self.groups = groups
        self.measures["correct"] = self.measures["score"]
        self.correct: Flags = self.measures["correct"]
        self.own_correct: Flags = self.measures["own_correct"]
        self.confidence: Floats = self.measures["confidence"]
        self.regret: Floats = arrays["regret"]

    def by_group(self, values: NDArray[Any], groups: int) -> list[Estimate]:
        """The mean of one value a user, in each group."""
        return [mean_interval(values[self.groups == group]) for group in range(groups)]

    @property
    def accuracy(self) -> Estimate:
        """How often the most probable group is the true one at the end."""
        return self.score

    @property
    def own_accuracy(self) -> Estimate:
        """How often the agent's own verdict is right at the end."""
        return self.mean(self.own_correct[:, -1])

    @property
    def claimed_accuracy(self) -> Estimate:
        """The mean top probability at the end: the low-variance estimate, where the model is true."""
        return self.mean(self.confidence[:, -1])


class GroupResults(Results[GroupResult]):
    """Results in the paper's terms."""

    def add(self, label: str, agent: Agent, arrays: Arrays) -> None:
        groups = cast(IdentifyGroup, self.task).groups_of(self.panel.cohort)
        self.by_agent[label] = GroupResult(label, agent, self.panel.weights, arrays, groups)

    def _figures(self, result: GroupResult) -> dict[str, Any]:
        return {
            **with_intervals(
                accuracy=result.accuracy,
                own_accuracy=result.own_accuracy,
                claimed_accuracy=result.claimed_accuracy,
                regret=result.mean(result.regret),
            ),
            "accuracy_by_question": [point.mean for point in result.curve(result.correct)],
            "own_accuracy_by_question": [point.mean for point in result.curve(result.own_correct)],
            "accuracy_by_group": [point.mean for point in self._accuracy_by_group(result)],
        }

    def _cells(self, result: GroupResult) -> dict[str, object]:
        return {
            "accuracy": result.accuracy,
            "own verdict": result.own_accuracy,
            "claimed": f"{result.claimed_accuracy.mean:.3f}",
            "regret": f"{result.mean(result.regret).mean:.2f}",
        }

    def _plot(self, folder: Path, name: str = "accuracy.png") -> None:
        from coldstart_gym.experiments.reporting.plots import figure, plot_bars

        super()._plot(folder, name)
        bars = {label: self._accuracy_by_group(result) for label, result in self.items()}
        with figure(folder / "groups.png", title=self._title, size=(8, 4)) as (panel,):
            plot_bars(panel, bars, xlabel="true group", ylabel=f"accuracy after {self.budget} questions")

    def _accuracy_by_group(self, result: GroupResult) -> list[Estimate]:
        return result.by_group(result.correct[:, -1], self.model.part(GroupModel).groups)
