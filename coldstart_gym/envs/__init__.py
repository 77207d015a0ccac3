"""The Gymnasium environments: thin faces on `episodes.py`."""
