"""From a fitted model and recorded interviews to a model that has learnt from both."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.answer_records import RecordedAnswer, RecordedInterview
from coldstart_gym.fitting.recorded.replay import Replay, TopicTaps, replay
from coldstart_gym.fitting.recorded.shifts import (
    EXTREME,
    MAX_FALL,
    Trust,
    favourite_shifts,
    popularity_shifts,
    rating_shifts,
    tap_shifts,
)
from coldstart_gym.interfaces import Arrival
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.questions import Questions

MAX_RATING_SHIFT = 0.25  # in the model's unit of opinion; under half a star of five


class Lessons(NamedTuple):
    """What some `interviews` teach: [I] shifts of the `log_odds` of knowing each item, and of its `ratings`."""

    interviews: Sequence[RecordedInterview]
    replay: Replay
    log_odds: Floats
    ratings: Floats

    def added_to(self, origin: str) -> str:
        """The origin of a model that has learnt these lessons."""
        return f"{origin}, and {len(self.interviews):,} interviews"


def learn_from_interviews(
    model: FittedModel, interviews: Sequence[RecordedInterview], report: Callable[[str], object]
) -> FittedModel:
    """`model` with its items' popularity and mean ratings, and its topics' tap rates, corrected by the interviews."""
    trust = Trust(model.popularity.astype(np.float64) * model.tastes.users)
    lessons = lessons_of(model.taste_model, interviews, trust, report)
    if lessons is None:
        return model
    tastes = with_tap_rates(shifted(model.tastes, lessons.log_odds, lessons.ratings, model.scale), lessons.replay.taps)
    if (answers := lessons.replay.about_items) is not None:
        # Adding items would otherwise replace what has been learnt about a new item by a fresh guess.
        tastes = replace(tastes, guessed=np.setdiff1d(tastes.guessed, answers.items))
    return model.with_tastes(tastes).replace(origin=lessons.added_to(model.origin))


def lessons_of(
    model: TasteModel, interviews: Sequence[RecordedInterview], trust: Trust, report: Callable[[str], object]
) -> Lessons | None:
    """None if the interviews hold no answer that the model can use."""
    interviews = _usable_interviews(interviews, model.questions, report)
    replayed = replay(model, interviews)
    recorded = sum(len(turn) for interview in interviews for turn in interview.turns)
    if not replayed.used:
        report(f"none of the {recorded:,} recorded answers is usable: they are skips, or about other items")
        return None
    report(f"learning from {replayed.used:,} of the {recorded:,} answers in {len(interviews):,} interviews")
    answers = replayed.about_items
    if answers is None:
        return Lessons(interviews, replayed, np.zeros(model.items), np.zeros(model.items))
    log_odds = trust.bounded(popularity_shifts(model, answers, trust) + favourite_shifts(model, answers, trust))
    rating_limit = MAX_RATING_SHIFT * model.tastes.opinion_unit
    ratings = rating_shifts(model, answers, trust).clip(-rating_limit, rating_limit)
    return Lessons(interviews, replayed, log_odds, ratings)


def _usable_interviews(
    interviews: Sequence[RecordedInterview], questions: Questions, report: Callable[[str], object]
) -> list[RecordedInterview]:
    """Those whose kind of answer the `questions` take."""
    if questions.about_single_items and not questions.implicit:
        interviews = [_as_taps(own, questions) if own.kind == "chosen" else own for own in interviews]
    usable = [interview for interview in interviews if questions.takes_answers_of(interview.kind)]
    if not usable:
        raise InputError(
            f"the recorded answers are {interviews[-1].kind}, but this model takes {questions.kind}: "
            "fit the kind of answer that was served"
        )
    if len(usable) < len(interviews):
        report(f"left out {len(interviews) - len(usable):,} interviews with another kind of answer")
    return usable


def _as_taps(interview: RecordedInterview, questions: Questions) -> RecordedInterview:
    """A model without ratings asks for choices. They stay of use once there are ratings: a choice is like a tap."""

    def converted(answer: RecordedAnswer) -> RecordedAnswer:
        if answer.arrival is not Arrival.VOLUNTEERED or np.isnan(answer.value):
            return answer._replace(arrival=Arrival.SCREEN)
        return answer._replace(value=questions.best_answer if answer.value == 1 else questions.worst_answer)

    return RecordedInterview(interview.id, questions.kind, [list(map(converted, turn)) for turn in interview.turns])


def with_tap_rates(tastes: Tastes, taps: TopicTaps) -> Tastes:
    """Move the topics' tap rates towards those of real people, within limits. The taps' correlations stay."""
    topics = tastes.topics
    if topics is None or not taps.shown.any():
        return tastes
    before = topics.tap_rates.astype(np.float64).clip(EXTREME, 1 - EXTREME)
    after = expit(logit(before) + tap_shifts(taps).clip(-np.log(MAX_FALL), np.log(MAX_FALL)))
    scales = np.sqrt(after * (1 - after) / (before * (1 - before)))
    topics = replace(
        topics,
        tap_rates=after,
        covariances=topics.covariances * np.outer(scales, scales),
        topic_loadings=topics.topic_loadings * scales[:, None],
        member_lifts=topics.member_lifts * scales,
        own_lifts=topics.own_lifts * scales,
    )
    return replace(tastes, topics=topics)


def shifted(tastes: Tastes, log_odds: Floats, ratings: Floats, scale: tuple[float, float]) -> Tastes:
    """Raise everybody's `log_odds` [I] of knowing each item, and their `ratings` [I] of it."""
    old = tastes.statistics
    before = old.popularity.astype(np.float64).clip(None, 1 - EXTREME)
    after = expit(logit(before) + log_odds)
    growth = after / before
    # The derivative of the logistic function scales every covariance with the item.
    spread = after * (1 - after) / (before * (1 - before))
    statistics = old._replace(
        popularity=after.clip(1e-11),
        light_popularity=expit(logit(old.light_popularity.astype(np.float64)) + log_odds).clip(1e-11),
        light_opinion=old.light_opinion * growth,
        like_rate=(old.like_rate + tastes.like_slope * ratings / tastes.opinion_unit).clip(0, 1),
        mean_rating=(old.mean_rating + ratings).clip(*scale),
        seen_variance=(old.seen_variance * spread).clip(0, 1),
        opinion_variance=old.opinion_variance * spread,
    )
    links = tastes.links
    link_scales = spread[links.sources] * spread[links.targets]
    topics = tastes.topics
    if topics is not None:
        topics = replace(topics, like_probabilities=(topics.like_probabilities * growth).clip(0, 1))
    return replace(
        tastes,
        topics=topics,
        statistics=statistics,
        loadings=tastes.loadings * spread[:, None],
        links=links._replace(covariances=links.covariances * link_scales[:, None, None]),
    )
