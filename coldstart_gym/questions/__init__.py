"""What may be asked, and the kinds of answer. No other part of the package branches on the kind."""

from coldstart_gym.questions.base import SKIPPED, UNSEEN, Questions
from coldstart_gym.questions.kinds import (
    ANSWER_KINDS,
    ChoiceQuestions,
    LikeQuestions,
    PairQuestions,
    RatingQuestions,
    StarQuestions,
    changed_questions,
    make_questions,
)

__all__ = [
    "ANSWER_KINDS",
    "SKIPPED",
    "UNSEEN",
    "ChoiceQuestions",
    "LikeQuestions",
    "PairQuestions",
    "Questions",
    "RatingQuestions",
    "StarQuestions",
    "changed_questions",
    "make_questions",
]
