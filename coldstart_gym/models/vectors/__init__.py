"""A belief about a new user's vector in the space of somebody else's recommender. docs/vectors.md has the equations."""
