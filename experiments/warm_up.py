"""Small runs of each feature, which leave its kernels compiled in the cache."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from scipy.sparse import csr_array

from coldstart_gym import fit, load_model
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.browse import Recommender
from coldstart_gym.browse import Visits, news_site
from coldstart_gym.envs.observations import OBSERVATIONS
from coldstart_gym.experiments import evaluate

BUDGET = 2
USERS = 16
SMALL_MODEL = "jester-4"


def warm_environments() -> None:
    """Single and vector environments, with each observation and kind of answer."""
    variants: list[dict[str, Any]] = [{"observation": layout} for layout in OBSERVATIONS]
    variants += [{"answers": kind} for kind in ("stars", "likes", "pairs")]
    for variant in variants:
        for mode in ("sync", "vector_entry_point"):
            envs = gym.make_vec("ColdStart-v0", 2, mode, model=SMALL_MODEL, budget=BUDGET, **variant)
            envs.reset(seed=0)
            for action in range(BUDGET + 2):
                envs.step(np.full(2, action))
            envs.close()
    for screen, patience in ((1, None), (2, 2)):
        envs = gym.make_vec("ColdStart-Books-v0", 2, budget=BUDGET, screen=screen, patience=patience)
        envs.reset(seed=0)
        for _ in range(BUDGET + 2):
            envs.step(envs.action_space.sample())


def warm_agents() -> None:
    """The agents that identify a group, in the evaluator and in an interview."""
    evaluate(SMALL_MODEL, ["random", "tree", "cbb", "uct", "fixed", "greedy", "lookahead"], BUDGET, USERS)
    evaluate("jester-8", ["distilled"], BUDGET, USERS)
    evaluate("books", ["distilled"], BUDGET, USERS, screen=2)
    _interview(Interview(make_agent("greedy", load_model(SMALL_MODEL), BUDGET)))


def warm_fitted_models() -> None:
    """Fitting ratings and choices, and interviewing with the result."""
    for chosen in (False, True):
        model = fit(_made_up_ratings(), 4, chosen=chosen)
        evaluate(model, ["greedy", "taste"], BUDGET, USERS)
        _interview(Interview(make_agent("taste", model, BUDGET)))


def warm_click_logs() -> None:
    """Learning from visits, and recommending pages."""
    recommender = Recommender.fit(*news_site(1000))
    recommender.update(Visits.from_paths([["/", "/sport"]]))
    recommender.recommend(["/", "/sport"], 5)


def _interview(interview: Interview) -> None:
    while not interview.done:
        interview.answer(interview.ask(), 1)
    interview.recommend(3)


def _made_up_ratings() -> csr_array:
    """Stars from 600 users for 40 items, with enough structure for a fit to find tastes."""
    rng = np.random.default_rng(0)
    affinity = rng.normal(size=(600, 3)) @ rng.normal(0, 0.6, (3, 40))
    seen = affinity + rng.normal(size=affinity.shape) > 0.3
    stars = rng.normal(3 + 0.6 * affinity, 0.6).round().clip(1, 5)
    return csr_array(np.where(seen, stars, 0))


FEATURES: dict[str, Callable[[], None]] = {
    "environments": warm_environments,
    "agents": warm_agents,
    "fitted": warm_fitted_models,
    "browse": warm_click_logs,
}
