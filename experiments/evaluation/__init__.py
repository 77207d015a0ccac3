"""The one evaluator, and its results."""
