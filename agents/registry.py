"""Agents by name."""

import inspect
import json
import time
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

from numba.core.event import install_timer

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym.agents.base import Agent
from coldstart_gym.data.models import ModelLike, load_model
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.feed import FeedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.vectors.model import VectorModel

AGENTS = {
    "random": "coldstart_gym.agents.uniform:Random",
    "likeliest": "coldstart_gym.agents.likeliest:Likeliest",
    "tree": "coldstart_gym.agents.groups.tree:DecisionTree",
    "cbb": "coldstart_gym.agents.groups.cbb:Bandit",
    "uct": "coldstart_gym.agents.groups.uct:UCT",
    "fixed": "coldstart_gym.agents.groups.fixed:Fixed",
    "greedy": "coldstart_gym.agents.groups.greedy:Greedy",
    "lookahead": "coldstart_gym.agents.groups.lookahead:Lookahead",
    "taste": "coldstart_gym.agents.recommend.taste:Taste",
    "vector": "coldstart_gym.agents.recommend.vector:Vector",
    "most-rated": "coldstart_gym.agents.recommend.fixed_lists:MostRated",
    "entropy0": "coldstart_gym.agents.recommend.fixed_lists:Entropy0",
    "helf": "coldstart_gym.agents.recommend.fixed_lists:Helf",
    "rmva": "coldstart_gym.agents.recommend.fixed_lists:Rmva",
    "best-list": "coldstart_gym.agents.recommend.fixed_lists:BestList",
    "tuned-list": "coldstart_gym.agents.recommend.tuned_list:TunedList",
    "golbandi": "coldstart_gym.agents.recommend.golbandi:Golbandi",
    "distilled": "coldstart_gym.agents.learned.shipped:Distilled",
}
# Those that play a feed. On its model, these names come first.
FEED_AGENTS = {
    "popular": "coldstart_gym.agents.feed.myopic:Popular",
    "myopic": "coldstart_gym.agents.feed.myopic:Myopic",
    "linucb": "coldstart_gym.agents.feed.bandits:LinUCB",
    "thompson": "coldstart_gym.agents.feed.bandits:Thompson",
    "ask-k": "coldstart_gym.agents.feed.asking:AskK",
    "farsighted": "coldstart_gym.agents.feed.asking:Farsighted",
    "uct": "coldstart_gym.agents.feed.uct:FeedUCT",
}

# The agent that plans on each kind of model. Of a model with several parts, the first one listed counts.
PLANNERS: dict[type[Any], str] = {
    TasteModel: "taste",
    GroupModel: "greedy",
    VectorModel: "vector",
    FeedModel: "farsighted",
}


def default_agent(model: UserModel) -> str:
    """The name of the agent that asks for a model when none is named."""
    return next((name for kind, name in PLANNERS.items() if model.has_part(kind)), "likeliest")


def is_agent_name(name: object) -> bool:
    """Whether `name` is in `AGENTS` or `FEED_AGENTS`."""
    return name in AGENTS or name in FEED_AGENTS


def agent_class(name: str, model: UserModel | None = None) -> type[Agent]:
    """The class behind an agent's name, for playing `model`. Its module is imported only now."""
    paths = AGENTS | FEED_AGENTS if isinstance(model, FeedModel) else FEED_AGENTS | AGENTS
    return cast(type[Agent], resolve_name(paths[name]))


def parse_agent(text: str) -> tuple[str, dict[str, Any]]:
    """The name and options in `uct:turns=5000:rollouts=true`. Any other text is a name without options."""
    name, *settings = text.split(":")
    if not is_agent_name(name) or not all("=" in setting for setting in settings):
        return text, {}
    try:
        return name, {key: json.loads(value.lower()) for key, value in (part.split("=", 1) for part in settings)}
    except ValueError:
        raise InputError(f"the options in {text} must be numbers, true or false") from None


def make_agent(name: PathLike, model: ModelLike, budget: int = 5, seed: int = 0, **options: Any) -> Agent:
    """Prepare the agent of that name, or load a trained policy from its file. `options` are the agent's own."""
    model, budget, seed = load_model(model), whole_number("budget", budget, 1), whole_number("seed", seed, 0)
    if is_agent_name(name):
        build = agent_class(str(name), model)
    elif Path(str(name)).is_file():
        build, options = resolve_name("coldstart_gym.agents.learned.policy:Policy"), {**options, "path": name}
    else:
        names = ["random", *FEED_AGENTS] if isinstance(model, FeedModel) else AGENTS
        raise InputError(f"{name} is neither a policy file nor an agent: choose from {', '.join(names)}")
    known = list(inspect.signature(build).parameters)[3:]
    if unknown := set(options) - set(known):
        raise InputError(f"{name} has no option {unknown.pop()}; its options are: {', '.join(known) or 'none'}")
    compiling: list[float] = []
    start = time.perf_counter()
    with install_timer("numba:compiler_lock", compiling.append):
        agent = build(model, budget, seed, **options)
    agent.compilation_seconds = sum(compiling)
    agent.preparation_seconds = time.perf_counter() - start - agent.compilation_seconds
    return agent
