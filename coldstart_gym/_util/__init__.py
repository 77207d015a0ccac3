"""Plumbing that knows nothing of users or items."""
