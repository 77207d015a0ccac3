"""Agents that fill a feed's screens with topics and items."""
