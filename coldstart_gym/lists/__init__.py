"""From any model's scores to the list that a person sees. Nothing here knows which model made the scores."""

from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.lists.maker import ListMaker, Shopper
from coldstart_gym.lists.options import DEFAULT_ADVENTURE, DEFAULT_VARIETY, ListOptions

__all__ = ["DEFAULT_ADVENTURE", "DEFAULT_VARIETY", "Audiences", "ListMaker", "ListOptions", "Shopper"]
