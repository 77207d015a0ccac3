"""Agents that choose questions, and `Interview`, which puts one in front of a person."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.agents.base import Agent
    from coldstart_gym.agents.registry import AGENTS, make_agent
    from coldstart_gym.agents.serving.interview import Interview
    from coldstart_gym.interfaces import State

__all__ = ["AGENTS", "Agent", "Interview", "State", "make_agent"]
__getattr__ = lazy_exports(
    __name__,
    AGENTS="coldstart_gym.agents.registry",
    Agent="coldstart_gym.agents.base",
    Interview="coldstart_gym.agents.serving.interview",
    State="coldstart_gym.interfaces",
    make_agent="coldstart_gym.agents.registry",
)
