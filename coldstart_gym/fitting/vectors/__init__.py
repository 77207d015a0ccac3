"""From a recommender's item vectors, and ratings, to a `VectorModel`."""
