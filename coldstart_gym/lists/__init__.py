"""From any model's scores to the list that a person sees. Nothing here knows which model made the scores."""

from coldstart_gym.lists.novelty import DEFAULT_ADVENTURE, adventure_weights, checked_adventure
from coldstart_gym.lists.ranking import Ranking, rank
from coldstart_gym.lists.reasons import strongest_reasons

__all__ = ["DEFAULT_ADVENTURE", "Ranking", "adventure_weights", "checked_adventure", "rank", "strongest_reasons"]
