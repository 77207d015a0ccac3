"""Populations of users who answer questions."""
