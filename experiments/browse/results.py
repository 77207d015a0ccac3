"""The outcome of a replay: figures with intervals, and plots like the paper's."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.arrays import Ints
from coldstart_gym._util.errors import one_of
from coldstart_gym.experiments.browse.metrics import METRICS, ratio
from coldstart_gym.experiments.reporting.intervals import Estimate

# Their denominators are the same for every agent.
PAIRED_METRICS = ("hit_rate", "new_hit_rate", "young_hit_rate", "coverage", "new_coverage")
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
        settings: For each agent that was tuned, what was chosen.
    """

    origin: str
    count: int
    period: Ints
    tallies: dict[str, Ints]
    not_run: dict[str, str]
    settings: dict[str, dict[str, object]]

    def estimate(self, agent: str, metric: str = "hit_rate", period: int | None = None) -> Estimate:
        """One figure with its 95% interval, over all periods or in one (from 0). NaN if nothing counts towards it."""
        counts = self._counts(agent, metric)
        if period is not None:
            counts = counts[:, self.period == period]
        numerator, denominator = counts
        return ratio(numerator, denominator)

    def lead(self, agent: str, other: str, metric: str = "hit_rate") -> Estimate:
        """By how much one agent's hit rate, or another of `PAIRED_METRICS`, exceeds another's, paired by visit."""
        one_of("metric", metric, PAIRED_METRICS)
        hits, steps = self._counts(agent, metric)
        other_hits, _ = self._counts(other, metric)
        return ratio(hits - other_hits, steps)

    def rows(self) -> list[dict[str, Any]]:
        """A row an agent, ready for JSON."""
        return [self._row(agent) for agent in [*self.tallies, *self.not_run]]

    def _row(self, agent: str) -> dict[str, Any]:
        row: dict[str, Any] = {
            "agent": agent,
            "origin": self.origin,
            "count": self.count,
            "not_run": self.not_run.get(agent),
            "settings": self.settings.get(agent, {}),
        }
        if agent in self.not_run:
            return row | dict.fromkeys(METRICS)
        estimates = {metric: self.estimate(agent, metric) for metric in METRICS}
        row |= {metric: estimate.mean for metric, estimate in estimates.items()}
        row["intervals"] = {metric: (estimate.low, estimate.high) for metric, estimate in estimates.items()}
        for prefix in "", "new_", "young_":
            _, steps = self._counts(agent, f"{prefix}hit_rate")
            row[f"{prefix}steps"] = int(steps.sum())
        _, steps = self._counts(agent, "hit_rate")
        row["visits"] = int(np.count_nonzero(steps))
        return row

    def _counts(self, agent: str, metric: str) -> Ints:
        """[2, visits] the metric's numerators and denominators."""
        tallies = self.tallies[one_of("agent", agent, self.tallies)]
        return np.asarray(tallies[METRICS.index(one_of("metric", metric, METRICS))])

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
