"""Launch day: a fit to few ratings or none, in which the catalogue stands in for the users who are yet to come.

*Pseudo-users* are made up, each of whom likes items that resemble one another. They join the real users in an ordinary
fit, and there are fewer of them the more ratings there are. docs/reference/fitting.md has the method.
"""
