"""Agents that recommend from an anonymous visitor's path: the Active Node Technique, its rivals, and `blend`."""

from coldstart_gym.agents.browse.base import Agent, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.recommender import Recommender
from coldstart_gym.agents.browse.registry import all_agents

__all__ = ["Agent", "Knowledge", "Paths", "Recommender", "all_agents"]
