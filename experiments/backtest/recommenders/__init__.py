"""The recommenders that ours is measured against. Each turns users' known ratings into a score for every item."""
