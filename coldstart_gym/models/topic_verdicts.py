"""What an answer about a topic means. It is of the kind that items get: a rating, a yes or no, or a tap."""

import math
from enum import IntEnum

from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import Questions


class TopicVerdict(IntEnum):
    """What a user makes of a topic."""

    REJECTED = 0  # "not for me"
    UNTAPPED = 1
    TAPPED = 2
    NAMED = 3  # as a favourite, unprompted


def verdict_of(questions: Questions, answer: float, arrival: Arrival) -> TopicVerdict:
    """An answer below the middle of the scale rejects a topic, unless it stands for a tile that was left alone."""
    if not math.isfinite(answer):
        return TopicVerdict.UNTAPPED
    if questions.liked_item(answer, (0,)) is not None:
        return TopicVerdict.NAMED if arrival is Arrival.VOLUNTEERED else TopicVerdict.TAPPED
    is_low = answer < (questions.worst_answer + questions.best_answer) / 2
    return TopicVerdict.REJECTED if is_low and arrival is not Arrival.SCREEN else TopicVerdict.UNTAPPED
