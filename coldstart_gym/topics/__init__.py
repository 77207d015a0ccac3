"""Topics: named sets of items, such as "Board games", that anybody can answer a question about."""

from coldstart_gym.topics.definitions import Definition, Source
from coldstart_gym.topics.lookup import Topic, Topics

__all__ = ["Definition", "Source", "Topic", "Topics"]
