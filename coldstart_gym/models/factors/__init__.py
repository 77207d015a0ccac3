"""Latent factors behind the answers, which the groups and the tastes both use."""
