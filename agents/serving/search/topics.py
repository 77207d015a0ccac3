"""`TopicSearch`: the topics that a query may mean."""

from collections.abc import Callable
from operator import attrgetter

import numpy as np

from coldstart_gym.agents.serving.search.items import ItemSearch
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.topics import Topic, Topics
from coldstart_gym.topics.definitions import Source

# Most queries name an item, so a topic must fit all of the query, but for a slip in a word of five letters or more.
LEAST_MATCH = 0.65


class TopicSearch:
    """Searches the names of the listed topics as if they were titles. Any label or word is found by its exact text."""

    def __init__(self, topics: Topics, name_of: Callable[[Topic], str] = attrgetter("name")) -> None:
        self._topics = topics
        self._listed = list(topics.values())
        names = Catalogue(topics, map(name_of, self._listed))
        self._names = ItemSearch(names, popularity=np.array([len(topic.positions) for topic in self._listed]))

    def find(self, query: str, count: int) -> list[Topic]:
        """Up to `count` topics, best first."""
        similar = [self._listed[place] for place in self._names.find(query, len(self._listed), LEAST_MATCH)]
        # A learned topic's name often holds titles, and whoever types a title wants the item.
        similar.sort(key=lambda topic: topic.source is Source.LEARNED)
        return list(dict.fromkeys([*self._topics.search(query, count), *similar]))[:count]
