"""From a ratings file to real users whom a model has not been fitted on."""

import logging
from dataclasses import replace
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.data.ratings.options import ReadingOptions
from coldstart_gym.fitting.groups.assignment import with_true_groups
from coldstart_gym.fitting.recognition import may_miss_users, were_fitted
from coldstart_gym.fitting.side_inputs import Report
from coldstart_gym.interfaces import UserModel, Users
from coldstart_gym.users import ReplayedUsers

HELD_OUT = 0.2  # of the users, where a model is fitted for the replay
MARGIN = 0.25  # of the scale, by which a replayed rating may lie beyond it: half stars under a model of whole ones
MOST_BEYOND = 0.05  # of the ratings; with more beyond the margin, the file is on another scale

_log = logging.getLogger("coldstart_gym")


def replay_users(
    model: UserModel,
    ratings: Any,
    *,
    missing: str = "unseen",
    new_users: bool = False,
    reading: ReadingOptions | None = None,
    report: Report = _log.info,
) -> Users:
    """The users in `ratings` whom `model` was not fitted on, and who rated any of its items.

    Args:
        missing: what an unrated item gets, as in `ReplayedGroupUsers`.
        new_users: vouches that the model was fitted on none of them, for a model that keeps no record of its users
            or a file that gives their ids to other people.
        report: gets a line on what was read and on who was left out.
    """
    data = new_ratings(model, ratings, new_users=new_users, reading=reading, report=report)
    return with_true_groups(model, ReplayedUsers(model, data.matrix), missing)


def new_ratings(
    model: UserModel,
    ratings: Any,
    *,
    new_users: bool = False,
    reading: ReadingOptions | None = None,
    report: Report = _log.info,
) -> Ratings:
    """The ratings behind `replay_users`, over the model's items."""
    data = _read_for(model, ratings, reading or ReadingOptions())
    for note in data.notes:
        report(note)
    aligned = data.align_items(model.item_ids)
    _check_scale(model, aligned)
    usable = np.diff(aligned.matrix.indptr) > 0
    if model.fitted_users is not None and not new_users:
        if not model.fitted_users.recorded:
            raise InputError(
                f"{model.name} keeps no record of whom it was fitted on, and those users would flatter it: fit it "
                "again or, if all of these users are new to it, pass --new-users (new_users=True)"
            )
        fitted = were_fitted(model.fitted_users, data)
        usable &= ~fitted
        if not usable.any():
            raise InputError(
                f"{model.name} was fitted on every one of these users: bring others, or leave the model out, and one "
                "is fitted to a part of them. If the file only gives the same ids to other people, pass "
                "--new-users (new_users=True)"
            )
        if may_miss_users(model.fitted_users, data):
            raise InputError(
                f"{model.name} keeps no record of email addresses or names, so it cannot tell which of these users it "
                "was fitted on: fit it with customer numbers for ids or, if all of these users are new to it, pass "
                "--new-users (new_users=True)"
            )
        if fitted.any():
            report(f"left out {fitted.sum():,} of {data.users:,} users, whom {model.name} was fitted on")
    return aligned.select_users(usable)


def fit_for_replay(
    ratings: Any, *, missing: str = "unseen", seed: int = 0, reading: ReadingOptions, report: Report = _log.info
) -> tuple[UserModel, Users]:
    """A model fitted to four fifths of the users in `ratings`, and the others to replay."""
    from coldstart_gym.fitting.pipeline import fit

    data = read_ratings(ratings, **reading.keywords())
    for note in data.notes:
        report(note)
    held_out = np.random.default_rng(seed).permutation(data.users) < HELD_OUT * data.users
    model = fit(data.select_users(~held_out), seed=seed)
    model = model.replace(origin=f"{model.origin}, with {held_out.sum():,} others held out for the replay")
    return model, replay_users(model, data.select_users(held_out), missing=missing, new_users=True)


def _read_for(model: UserModel, ratings: Any, reading: ReadingOptions) -> Ratings:
    if model.name.startswith("paper/") or model.origin.startswith("synthetic"):
        raise InputError(f"{model.name} names no real items, so nobody's ratings can be replayed on it: fit a model")
    if model.questions.implicit:
        reading = replace(reading, chosen=True)
    data = read_ratings(ratings, **reading.keywords())
    if data.chosen and not model.questions.implicit:
        raise InputError(f"these rows hold no ratings, but {model.name} asks for {model.answers}")
    return data


def _check_scale(model: UserModel, data: Ratings) -> None:
    low, high = model.scale
    given = data.matrix.data
    beyond = np.abs(given - given.clip(low, high)) > MARGIN * (high - low)
    if beyond.sum() > MOST_BEYOND * len(given):
        raise InputError(
            f"these ratings run from {given.min():g} to {given.max():g}, but {model.name}'s from {low:g} to {high:g}: "
            "put them on its scale, or fit a model to them"
        )
