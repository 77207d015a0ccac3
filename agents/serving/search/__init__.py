"""Finding items by a few typed words. The server and the terminal share it."""

from coldstart_gym.agents.serving.search.items import ItemSearch

__all__ = ["ItemSearch"]
