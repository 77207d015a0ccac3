"""How an agent tunes the options that it is not given: by playing users whom no environment tests on."""

from collections.abc import Sequence
from itertools import product
from typing import Any

import numpy as np

from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.agents.base import Agent
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Users
from coldstart_gym.models.feed import FeedBeliefs, FeedModel

SIMULATED_USERS = 1000
SEED = 2**40  # far from the seeds of evaluations, so that the made-up users are others

Options = dict[str, Any]

_chosen: dict[str, Options] = {}  # tuning takes seconds, and the suite makes an agent again for each seed


def grid(**values: Sequence[Any]) -> list[Options]:
    """Every combination of the options' `values`."""
    return [dict(zip(values, combination, strict=True)) for combination in product(*values.values())]


def tuned(agent_class: type[Agent], model: FeedModel, candidates: list[Options], **given: Any) -> Options:
    """The options that earn the most hits under the model's rules: the first, if several tie.

    Each option in `given` that is not None replaces the candidates' own.
    """
    fixed = {name: value for name, value in given.items() if value is not None}
    candidates = list({repr(options | fixed): options | fixed for options in candidates}.values())
    if len(candidates) == 1:
        return candidates[0]

    key = repr((agent_class, model.fingerprint, model.rules, candidates))
    if key not in _chosen:
        practice, users = model.practice()
        agents = (agent_class(practice, model.rules.budget, **options) for options in candidates)
        _chosen[key] = candidates[int(np.argmax([_mean_hits(agent, practice, users) for agent in agents]))]
    return _chosen[key]


def _mean_hits(agent: Agent, model: FeedModel, users: Users) -> float:
    budget, screen, patience = model.rules
    cohort = users.panel(users.count or SIMULATED_USERS, SEED).cohort
    numbers = np.arange(len(cohort))
    keys = fold_each(seed_key(SEED), numbers)
    episodes = Episodes.begin(model, budget, len(cohort), screen=screen, patience=patience, keys=keys)
    *_, last = episodes.play(agent.turn, users, cohort, numbers)
    return float(last.beliefs.part(FeedBeliefs).hits.mean())
