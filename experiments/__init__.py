"""The evaluator, and everything that is built on it."""
