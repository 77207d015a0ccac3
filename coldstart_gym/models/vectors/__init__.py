"""A belief about a new user's vector in another recommender's space. docs/reference/vectors.md has the equations."""
