"""Agents that recommend from an anonymous visitor's path: the Active Node Technique, its rivals, and `blend`."""

from coldstart_gym.agents.browse.base import PageAgent, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.recommender import RecommendedPage, Recommender
from coldstart_gym.agents.browse.registry import all_agents

__all__ = ["Knowledge", "PageAgent", "Paths", "RecommendedPage", "Recommender", "all_agents"]
