"""Trained policies, which run without torch, and adapters for other people's."""
