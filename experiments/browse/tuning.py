"""Choose an agent's settings on the last periods of the warm-up, which are never reported."""

import inspect
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.agents.browse.base import Grid, PageAgent, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits
from coldstart_gym.experiments.browse.periods import number_periods, offered_lists, walk_periods

MAX_PERIODS = 5
MAX_STEPS = 15_000  # over all the periods
MAX_ROUNDS = 3

Settings = dict[str, object]


class ValidationSteps(NamedTuple):
    """Steps of one period: what was known, the path before each, and [steps] the page that was opened."""

    knowledge: Knowledge
    paths: Paths
    opened: Ints


def validation_steps(
    visits: Visits, site: Site | None, period_of: Ints, is_hidden: Flags, seed: int
) -> list[ValidationSteps]:
    """Steps from the second half of the warm-up, in periods as long as the reported ones where they fit."""
    warmup = visits.select(visits.ended < visits.began[period_of >= 0].min())
    period_size = int(np.count_nonzero(period_of == 0))
    validated = min(MAX_PERIODS * period_size, len(warmup) // 2)
    if not validated:
        return []
    periods = max(round(validated / period_size), 1)
    warmup_period_of = number_periods(len(warmup), len(warmup) - validated, periods)

    rng = np.random.default_rng(seed)
    samples = []
    for period in walk_periods(warmup, site, warmup_period_of, is_hidden, Knowledge.counted):
        if period.knowledge.traffic.clicks:
            paths, opened = period.steps()
            chosen = np.sort(rng.permutation(len(paths))[: MAX_STEPS // periods])
            samples.append(ValidationSteps(period.knowledge, paths[chosen], opened[chosen]))
    return samples


def tune(
    name: str, build: Callable[..., PageAgent], grid: Grid, validation: Sequence[ValidationSteps], count: int
) -> Settings:
    """The settings with the most hits, found by trying all values of one at a time until none gains."""
    parameters = inspect.signature(build).parameters
    best: Settings = {setting: parameters[setting].default for setting in grid}
    known_hits: dict[tuple[object, ...], int] = {}

    def hits(settings: Settings) -> int:
        key = tuple(settings.values())
        if key not in known_hits:
            known_hits[key] = 0
            for knowledge, paths, opened in validation:
                lists = offered_lists(name, build(knowledge, **settings), paths, count, knowledge.is_private)
                known_hits[key] += int(np.count_nonzero(lists == opened[:, None]))
        return known_hits[key]

    for _ in range(MAX_ROUNDS):
        before = best
        for setting, values in grid.items():
            best = max([best, *({**best, setting: value} for value in values)], key=hits)
        if best == before:
            break
    return best
