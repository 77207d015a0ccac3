"""Turns whatever a user enters into an evaluation (a name, a file, a function, a class) into an `Agent`."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.learned.external import External, import_policy
from coldstart_gym.agents.registry import make_agent, parse_agent
from coldstart_gym.models.groups.model import GroupModel


def labelled(agents: Mapping[str, Any] | Iterable[str]) -> dict[str, Any]:
    """`agents` by their labels. A name, or a list of names, labels itself."""
    if isinstance(agents, Mapping):
        return dict(agents)
    names = agents if isinstance(agents, Iterable) and not isinstance(agents, str) else [agents]
    return {str(name): name for name in names}


def as_agent(agent: Any, model: GroupModel, budget: int, seed: int = 0, observation: str = "full") -> Agent:
    """Any of the things that `evaluate` takes for an agent, ready for `model` and `budget`."""
    if isinstance(agent, str | os.PathLike):
        name, options = parse_agent(str(agent))
        imported = re.fullmatch(r"[\w.]+:[\w.]+", name) and not Path(name).is_file()
        agent = import_policy(name) if imported else make_agent(name, model, budget, seed, **options)
    if not isinstance(agent, Agent):
        return External(model, budget, agent, observation)
    check_same_model("an agent", agent.model, model)
    if agent.budget < budget:
        raise InputError(f"an agent was made for a budget of {agent.budget}, not {budget}: make it again")
    return agent


def check_same_model(what: str, own: GroupModel, model: GroupModel) -> None:
    if own.fingerprint != model.fingerprint:
        raise InputError(f"{what} belongs to another model ({own.name}, hash {own.fingerprint}) than {model.name}")
