"""From a fitted model and recorded interviews to a model that has learnt from both."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import expit, logit

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.record.answer_records import RecordedInterview
from coldstart_gym.fitting.recorded.replay import replay
from coldstart_gym.fitting.recorded.shifts import EXTREME, favourite_shifts, popularity_shifts, rating_shifts
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.questions import Questions

# Anybody can answer, as often as they like, so no number of answers moves an item further than this from its ratings.
MAX_RISE = 2  # the factor on the odds that a user knows the item
MAX_FALL = 4  # wider, since an item can go out of fashion altogether, and nobody's own item gains much by its fall
MAX_RATING_SHIFT = 0.25  # in the model's unit of opinion; under half a star of five


def _usable_interviews(
    interviews: Sequence[RecordedInterview], questions: Questions, report: Callable[[str], object]
) -> list[RecordedInterview]:
    """Those whose kind of answer the `questions` take."""
    if not interviews:
        raise InputError("the record holds no answers: give the file that the server writes, or fit without it")
    usable = [interview for interview in interviews if questions.takes_answers_of(interview.kind)]
    if not usable:
        raise InputError(
            f"the recorded answers are {interviews[-1].kind}, but this model takes {questions.kind}: "
            "fit the kind of answer that was served"
        )
    if len(usable) < len(interviews):
        report(f"left out {len(interviews) - len(usable):,} interviews with another kind of answer")
    return usable


def learn_from_interviews(
    model: FittedModel, interviews: Sequence[RecordedInterview], report: Callable[[str], object]
) -> FittedModel:
    """`model` with each item's popularity and mean rating corrected by the interviews. Its groups stay as they are."""
    interviews = _usable_interviews(interviews, model.questions, report)
    taste_model = model.taste_model
    answers = replay(taste_model, interviews)
    recorded = sum(len(turn) for interview in interviews for turn in interview.turns)
    if answers is None:
        report(f"none of the {recorded:,} recorded answers is usable: they are skips, or about other items")
        return model
    report(f"learning from {len(answers.answers):,} of the {recorded:,} answers in {len(interviews):,} interviews")
    log_odds = popularity_shifts(taste_model, answers) + favourite_shifts(taste_model, answers)
    log_odds = log_odds.clip(-np.log(MAX_FALL), np.log(MAX_RISE))
    rating_limit = MAX_RATING_SHIFT * model.tastes.opinion_unit
    ratings = rating_shifts(taste_model, answers).clip(-rating_limit, rating_limit)
    tastes = _shifted(model.tastes, log_odds, ratings, model.scale)
    # Adding items would otherwise replace what has been learnt about a new item by a fresh guess.
    tastes = replace(tastes, guessed=np.setdiff1d(tastes.guessed, answers.items))
    groups = model.group_model.replace(origin=f"{model.origin}, and {len(interviews):,} interviews")
    return FittedModel(groups, tastes.arrays())


def _shifted(tastes: Tastes, log_odds: Floats, ratings: Floats, scale: tuple[float, float]) -> Tastes:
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
    return replace(
        tastes,
        statistics=statistics,
        loadings=tastes.loadings * spread[:, None],
        links=links._replace(covariances=links.covariances * link_scales[:, None, None]),
    )
