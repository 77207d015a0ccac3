"""Agents that choose questions, and `Interview`, which puts one in front of a person."""
