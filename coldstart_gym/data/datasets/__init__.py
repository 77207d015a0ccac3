"""Public and made-up data sets."""
