"""The outcome of a replay: figures with intervals, and plots like the paper's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import one_of
from coldstart_gym.experiments.browse.metrics import METRICS, ratio
from coldstart_gym.experiments.evaluation.intervals import Estimate

_PANELS = {
    "novelty": "Novelty (the paper's Figure 2)",
    "coverage": "Coverage (Figure 3)",
    "precision": "Precision (Figure 4)",
    "hit_rate": "Hit rate",
}


@dataclass(frozen=True, eq=False)
class Comparison:
    """Every agent's counts on the same visits.

    Attributes:
        origin: Where the visits came from.
        count: Pages in a list.
        period: [visits] in which each was replayed.
        tallies: For each agent that ran, [metrics, 2, visits] numerators and denominators.
        not_run: For each other agent, the reason.
    """

    origin: str
    count: int
    period: Ints
    tallies: dict[str, Ints]
    not_run: dict[str, str]

    def estimate(self, agent: str, metric: str = "hit_rate", period: int | None = None) -> Estimate:
        """One figure with its 95% interval, over all periods or in one (from 0). NaN if nothing counts towards it."""
        counts = self.tallies[one_of("agent", agent, self.tallies)][METRICS.index(one_of("metric", metric, METRICS))]
        return ratio(*(counts if period is None else counts[:, self.period == period]))

    def lead(self, agent: str, other: str) -> Estimate:
        """By how much one agent's hit rate exceeds another's, paired by visit."""
        (hits, steps), (other_hits, _) = (self.tallies[one_of("agent", n, self.tallies)][0] for n in (agent, other))
        return ratio(hits - other_hits, steps)

    def rows(self) -> list[dict[str, Any]]:
        """A row an agent, ready for JSON."""
        rows = []
        for agent in [*self.tallies, *self.not_run]:
            row: dict[str, Any] = {"agent": agent, "origin": self.origin, "count": self.count}
            row |= {"not_run": self.not_run.get(agent), **dict.fromkeys(METRICS)}
            if agent in self.tallies:
                estimates = {metric: self.estimate(agent, metric) for metric in METRICS}
                steps = dict(zip(METRICS, self.tallies[agent][:, 1], strict=True))
                row |= {metric: estimate.mean for metric, estimate in estimates.items()}
                row["intervals"] = {metric: estimate[1:] for metric, estimate in estimates.items()}
                row["visits"] = int(np.count_nonzero(steps["hit_rate"]))
                row["steps"], row["new_steps"] = int(steps["hit_rate"].sum()), int(steps["new_hit_rate"].sum())
            rows.append(row)
        return rows

    def plot(self, path: PathLike) -> None:
        """Draw each overall metric against the period."""
        from coldstart_gym.experiments.reporting.plots import figure, plot_curves

        periods = np.unique(self.period)
        title = f"{self.origin}: lists of {self.count}, with 95% intervals"
        with figure(path, rows=2, columns=2, title=title) as panels:
            for panel, (metric, heading) in zip(panels, _PANELS.items(), strict=True):
                curves = {agent: [self.estimate(agent, metric, p) for p in periods] for agent in self.tallies}
                plot_curves(panel, periods + 1, curves, xlabel="period", ylabel=metric.replace("_", " "), title=heading)
                panel.legend(panel.lines, curves, frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
