"""An agent in front of a person."""
