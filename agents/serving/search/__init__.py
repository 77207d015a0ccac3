"""Finding items and topics by a few typed words. The server and the terminal share it."""

from coldstart_gym.agents.serving.search.items import ItemSearch
from coldstart_gym.agents.serving.search.topics import TopicSearch

__all__ = ["ItemSearch", "TopicSearch"]
