"""Turns whatever a user gives for an agent (a name, a file, a function, a class) into an `Agent`."""

import inspect
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.learned.external import External, accepts
from coldstart_gym.agents.learned.onnx_policy import OnnxPolicy, is_onnx_file
from coldstart_gym.agents.learned.stable_baselines import is_sb3_file, load_sb3_policy
from coldstart_gym.agents.registry import is_agent_name, make_agent, parse_agent
from coldstart_gym.interfaces import UserModel

IMPORT_PATH = re.compile(r"[\w.]+:[\w.]+")
STATISTICS_OPTION = ":statistics="


def labelled(agents: Mapping[str, Any] | Iterable[str]) -> dict[str, Any]:
    """`agents` by their labels. A name, or a list of names, labels itself."""
    if isinstance(agents, Mapping):
        return dict(agents)
    if isinstance(agents, str) or not isinstance(agents, Iterable):
        agents = [agents]
    return {str(agent): agent for agent in agents}


def as_agent(
    agent: Any, model: UserModel, budget: int, seed: int = 0, observation: str = "full", screen: int = 1
) -> Agent:
    """Any of the things that `evaluate` takes for an agent, ready for `budget` turns of `screen` questions."""
    if isinstance(agent, str | os.PathLike):
        agent = _from_text(str(agent), model, budget, seed, observation, screen)
    if is_factory(agent):
        agent = _build(agent, model, budget * screen, seed)
    elif inspect.isclass(agent):
        if not accepts(agent):
            raise InputError(f"the class {agent.__name__} must take no arguments, or (model, budget, seed)")
        agent = agent()

    if not isinstance(agent, Agent):
        return External(model, budget, agent, observation, screen)
    if not accepts(agent.act, "state"):
        raise InputError(f"{type(agent).__name__}.act takes {inspect.signature(agent.act)}: write act(self, state)")
    if not hasattr(agent, "model"):
        raise InputError(f"{type(agent).__name__}.__init__ must call super().__init__(model, budget, seed)")
    check_same_model("an agent", agent.model, model)
    if agent.budget < budget:
        raise InputError(f"an agent was made for a budget of {agent.budget}, not {budget}: make it again")
    return agent


def check_same_model(what: str, own: UserModel, model: UserModel) -> None:
    """Refuse `what`, which was made for the model `own`, unless that is `model`."""
    if own.fingerprint != model.fingerprint:
        raise InputError(f"{what} belongs to another model ({own.name}, hash {own.fingerprint}) than {model.name}")


def _from_text(text: str, model: UserModel, budget: int, seed: int, observation: str, screen: int) -> Any:
    """What an agent's name, a file's name or `module:name` stands for."""
    file, _, statistics = text.partition(STATISTICS_OPTION)
    if is_sb3_file(file):
        return load_sb3_policy(file, statistics or None, model, budget, observation, screen)
    if is_onnx_file(text):
        return OnnxPolicy(text, model, budget, observation, screen)
    if is_import_path(text):
        return import_agent(text)
    name, options = parse_agent(text)
    return make_agent(name, model, budget * screen, seed, **options)


def check_exists(text: str) -> None:
    """Refuse a `text` that names no agent, no file and nothing to import. It makes no agent, and so is quick."""
    file = text.partition(STATISTICS_OPTION)[0]
    if is_import_path(text):
        import_agent(text)
    elif not (is_agent_name(parse_agent(text)[0]) or Path(file).is_file()):
        raise InputError(f"there is no agent and no file called {file}")


def is_import_path(text: str) -> bool:
    """Whether `text` is of the form `module:name`, and no file's name."""
    return IMPORT_PATH.fullmatch(text) is not None and not Path(text).is_file()


def import_agent(name: str) -> Any:
    """What `module:name` names, from the current folder or any installed package."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))
    try:
        return resolve_name(name)
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"cannot load the agent {name} ({error}): write it as module:name") from error


def is_factory(agent: Any) -> bool:
    """Whether this makes an agent: a subclass of `Agent`, or a callable that takes a model and a budget."""
    if inspect.isclass(agent) and issubclass(agent, Agent):
        return True
    return takes_first(agent, "model", "budget")


def takes_first(function: Any, *names: str) -> bool:
    """Whether this is a callable whose first parameters have these names."""
    try:
        return tuple(inspect.signature(function).parameters)[: len(names)] == names
    except (TypeError, ValueError):
        return False


def _build(factory: Callable[..., Any], model: UserModel, budget: int, seed: int) -> Any:
    name = getattr(factory, "__name__", "the agent's factory")
    if inspect.isabstract(factory):
        raise InputError(f"{name} lacks {', '.join(sorted(vars(factory)['__abstractmethods__']))}: define it")
    start = time.perf_counter()
    if accepts(factory, model, budget, seed=seed):
        agent = factory(model, budget, seed=seed)
    elif accepts(factory, model, budget):
        agent = factory(model, budget)
    elif accepts(factory, model, budget, seed):
        agent = factory(model, budget, seed)
    else:
        raise InputError(f"{name} takes {inspect.signature(factory)}: make it take (model, budget, seed)")
    if isinstance(agent, Agent) and not agent.preparation_seconds:
        agent.preparation_seconds = time.perf_counter() - start
    return agent
