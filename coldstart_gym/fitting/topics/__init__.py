"""From likes and the item file to a taste model's topics. `pipeline.py` has the steps in order."""

from coldstart_gym.fitting.topics.pipeline import add_topics

__all__ = ["add_topics"]
