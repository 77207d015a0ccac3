"""Plot each agent's exact hits in the small made-up world against its dial, beside the optimum.

python -m coldstart_gym.experiments.scripts.feed_dial docs/images/feed-dial.png
"""

from pathlib import Path

import typer

from coldstart_gym.agents import make_agent
from coldstart_gym.agents.feed.optimum import expected_hits, optimal_hits
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.experiments.reporting.intervals import Estimate, mean_interval
from coldstart_gym.experiments.reporting.plots import figure, plot_curves
from coldstart_gym.experiments.reporting.report import print_table

GROUPS = range(2, 11)
BUDGET = 6
SEEDS = 5
AGENTS = ("myopic", "uct", "ask-k", "farsighted")
OPTIMUM = "optimum"


def hits_at(groups: int) -> dict[str, Estimate]:
    """The optimum, and each agent's expected hits. Only an agent's own random draws widen an interval."""
    model = setting_for("ColdStart-Feed-v0", groups=groups, budget=BUDGET, screen=1).model
    optimum = optimal_hits(model, BUDGET)
    hits = {OPTIMUM: Estimate(optimum, optimum, optimum)}
    for name in AGENTS:
        agents = [make_agent(name, model, BUDGET, seed) for seed in range(SEEDS)]
        hits[name] = mean_interval([expected_hits(agent, BUDGET) for agent in agents])
    return hits


def main(out: Path) -> None:
    points = [hits_at(groups) for groups in GROUPS]
    hits = {name: [point[name] for point in points] for name in points[0]}
    shares = {
        name: [Estimate(*(value / point[OPTIMUM].mean for value in point[name])) for point in points] for name in hits
    }
    rows = zip(GROUPS, (f"{optimum.mean:.3f}" for optimum in hits[OPTIMUM]), *map(shares.get, AGENTS), strict=True)
    print_table(["groups", "optimal hits", *AGENTS], rows, note="Each agent's share of the optimum.")
    with figure(out, columns=2, title=f"The made-up feed: {BUDGET} turns of one tile", size=(5, 3.5)) as panels:
        plot_curves(panels[0], GROUPS, hits, xlabel="groups", ylabel="expected hits")
        plot_curves(panels[1], GROUPS, shares, xlabel="groups", ylabel="share of the optimum")


if __name__ == "__main__":
    typer.run(main)
