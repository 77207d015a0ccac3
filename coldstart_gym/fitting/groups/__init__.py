"""Fitting a group model: finding the groups in a table of ratings, and estimating how each answers."""
