"""A belief about a new user's vector in another recommender's space. docs/guides/vectors.md has the equations."""
