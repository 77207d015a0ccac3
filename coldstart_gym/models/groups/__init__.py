"""The paper's model, in which every user belongs to one of a few groups."""
