"""Scripts that remake a shipped file or a figure of the docs. Run one with `python -m`."""
