"""How an agent tunes the options that it is not given: by playing users whom no environment tests on."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from coldstart_gym._util.arrays import checked_numbers
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.agents.base import Agent
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Users
from coldstart_gym.models.feed import FeedBeliefs, FeedModel
from coldstart_gym.models.feed.gaussian import RIDGE

SIMULATED_USERS = 1000
SEED = 2**40  # far from the seeds of evaluations, so that the made-up users are others
MAX_OPTION = 1e6

Options = dict[str, Any]
Stage = Sequence[Options]  # alternative values for some of the options

RIDGES: Stage = [{"ridge": ridge} for ridge in (RIDGE, 0.007, 0.06, 0.2, 0.6)]

_hits_by_trial: dict[str, float] = {}  # a trial takes up to a second, and the suite makes each agent once for each seed


def tuned(agent_class: type[Agent], model: FeedModel, stages: Sequence[Stage], **given: Any) -> Options:
    """The options that earn the most hits under the model's rules, found one stage after another.

    The search starts from the first alternative of each stage, which also wins a tie. An option in `given` that is
    not None is kept as it is.
    """
    fixed = {name: value for name, value in given.items() if value is not None}
    best = {name: value for stage in stages for name, value in stage[0].items()} | fixed
    practice = cache(model.practice)

    def hits_under(options: Options) -> float:
        trial = repr((agent_class, model.fingerprint, model.rules, options))
        if trial not in _hits_by_trial:
            practice_model, users = practice()
            agent = agent_class(practice_model, model.rules.budget, **options)
            _hits_by_trial[trial] = _mean_hits(agent, practice_model, users)
        return _hits_by_trial[trial]

    for stage in stages:
        candidates = [best | alternative | fixed for alternative in stage]
        if any(candidate != best for candidate in candidates):
            best = max(candidates, key=hits_under)
    return best


def checked_option(options: Options, name: str) -> float:
    """An option that must be a number of 0 or more."""
    return float(checked_numbers(name, options[name], (), 0, MAX_OPTION))


def _mean_hits(agent: Agent, model: FeedModel, users: Users) -> float:
    budget, screen, patience = model.rules
    cohort = users.panel(users.count or SIMULATED_USERS, SEED).cohort
    numbers = np.arange(len(cohort))
    keys = fold_each(seed_key(SEED), numbers)
    episodes = Episodes.begin(model, budget, len(cohort), screen=screen, patience=patience, keys=keys)
    *_, last = episodes.play(agent.turn, users, cohort, numbers)
    return float(last.beliefs.part(FeedBeliefs).hits.mean())
