"""Time a question and a recommendation of the `taste` agent, with 20,000 items.

python -m coldstart_gym.experiments.taste_latency
"""

import time
from collections.abc import Callable

import numpy as np

from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.models.factors.measurements import Factors
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.parameters import Tastes

GROUPS, ITEMS, ASKABLE, RANK, CLUSTERS, LINKED, LINKS = 32, 20_000, 3000, 32, 64, 1000, 100_000
INTERVIEWS, BUDGET = 40, 25


def largest_fit(rng: np.random.Generator) -> FittedModel:
    """Random numbers in the largest shapes that a default fit gives."""
    identity, shape = np.eye(RANK), (GROUPS, ITEMS)
    tastes = Tastes(
        rng.uniform(-0.17, 0.17, (2, ITEMS, RANK)),
        rng.normal(0, 0.5, (CLUSTERS, RANK)),
        0.75 * identity,
        rng.dirichlet(np.ones(CLUSTERS), GROUPS),
        np.arange(LINKED),
        rng.integers(2 * LINKED, size=(2, LINKS)),
        rng.normal(0, 0.03, LINKS),
    )
    groups = GroupModel(
        rng.normal(3.5, 0.3, shape),
        np.ones(shape),
        askable=np.arange(ASKABLE),
        seen=rng.uniform(0.3, 0.6, shape) / (1 + np.arange(ITEMS) / 200),
        scale=(1, 5),
        answers="stars",
        unseen=True,
        factors=Factors(tastes.loadings, identity),
    )
    return FittedModel(groups, tastes)


def main() -> None:
    """Print the median and the 99th percentile of each call. The first interview only warms up."""
    rng = np.random.default_rng(0)
    agent = make_agent("taste", largest_fit(rng), BUDGET)
    calls: dict[str, Callable[[Interview], object]] = {
        "ask and answer": lambda one: one.answer(one.ask(), int(rng.integers(6)) or None),
        "recommend": lambda one: one.recommend(10),
        "from_json": lambda one: Interview.from_json(agent, one.to_json()),
    }
    seconds = np.zeros((len(calls), INTERVIEWS + 1, BUDGET))
    for number in range(INTERVIEWS + 1):
        interview = Interview(agent)
        for turn, (row, call) in ((turn, entry) for turn in range(BUDGET) for entry in enumerate(calls.values())):
            start = time.perf_counter()
            call(interview)
            seconds[row, number, turn] = time.perf_counter() - start
    figures = 1000 * np.percentile(seconds[:, 1:], [50, 99], axis=(1, 2)).T
    rows = [(name, *(f"{value:.2f} ms" for value in row)) for name, row in zip(calls, figures, strict=True)]
    print_table(["call", "median", "99th percentile"], rows, title=f"{ITEMS:,} items, {GROUPS} groups, rank {RANK}")


if __name__ == "__main__":
    main()
