"""Agents that ask in order to recommend well."""
