"""Agents that ask in order to find the user's group."""
