"""From a ratings file to real users who can be replayed against a model."""

import logging
import re
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.data.models import EMBEDDED
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.fitting.groups.assignment import assign_groups
from coldstart_gym.fitting.side_inputs import Tell
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.users.replayed import ReplayedUsers

HELD_OUT = 0.2
MARGIN = 0.25  # of the scale, by which a replayed rating may lie beyond it: half stars under a model of whole ones

_log = logging.getLogger("coldstart_gym")


def replay_users(model: GroupModel, ratings: Any, *, missing: str = "unseen") -> ReplayedUsers:
    """The users in `ratings` who rated any of the model's items. Their true group is the one all their ratings give."""
    data = _read_for(model, ratings).align_items(model.item_ids)
    _check_scale(model, data)
    groups = assign_groups(model, data)
    return ReplayedUsers(model, data.matrix[groups >= 0], groups[groups >= 0], missing=missing)


def held_out_replay(
    model: GroupModel | None,
    ratings: Any,
    *,
    missing: str = "unseen",
    seed: int = 0,
    tell: Tell = _log.info,
    **reading: Any,
) -> tuple[GroupModel, ReplayedUsers]:
    """A model, and users of `ratings` whom it has not been fitted on.

    A fifth of the users is set aside, and a model of the same kind fitted to the rest, if there is no model or it
    may have been fitted to these ratings. `tell` gets a line on what was read, and `reading` holds the options of
    `read_ratings`.
    """
    from coldstart_gym.fitting.pipeline import fit

    data = read_ratings(ratings, **reading) if model is None else _read_for(model, ratings, **reading)
    for note in data.notes:
        tell(note)
    if model is not None and not _may_have_fitted(model, data):
        tell(f"taking these users for new ones: any that {model.name} was fitted on will flatter it")
        return model, replay_users(model, data, missing=missing)
    held = np.random.default_rng(seed).permutation(data.users) < HELD_OUT * data.users
    if model is None:
        refit = fit(data.select_users(~held), seed=seed)
    else:
        like = {"askable": list(model.item_ids[model.askable]), "independent": not model.tastes, "name": model.name}
        refit = fit(data.select_users(~held), model.groups, seed, **like)
        refit = refit.replace(answers=model.answers, unseen=model.unseen)
    refit = refit.replace(origin=f"{refit.origin}, with {held.sum():,} others held out for the replay")
    return refit, replay_users(refit, data.select_users(held), missing=missing)


def _may_have_fitted(model: GroupModel, data: Ratings) -> bool:
    """A model keeps no user ids, so size decides: the fit's own file, or a later export of it, is about as large
    as the origin says or larger, and a test set is smaller. A false alarm costs only a refit."""
    fitted = re.match(r"fitted to (\d[\d,]{0,20}) ", model.origin)
    return data.matrix.nnz > 0.5 * int(fitted[1].replace(",", "")) if fitted else model.name in EMBEDDED


def _read_for(model: GroupModel, ratings: Any, *, chosen: bool = False, **reading: Any) -> Ratings:
    if model.name.startswith("paper/") or model.origin.startswith("synthetic"):
        raise InputError(f"{model.name} names no real items, so nobody's ratings can be replayed on it: fit a model")
    data = read_ratings(ratings, chosen=chosen or model.answers == "chosen", **reading)
    if data.chosen and model.answers != "chosen":
        raise InputError(f"these rows hold no ratings, but {model.name} asks for {model.answers}")
    return data


def _check_scale(model: GroupModel, data: Ratings) -> None:
    (low, high), given = model.scale, data.matrix.data
    beyond = np.abs(given - given.clip(low, high)) > MARGIN * (high - low)
    if model.answers != "chosen" and beyond.sum() > 0.05 * len(given):
        raise InputError(
            f"these ratings run from {given.min():g} to {given.max():g}, but {model.name}'s from {low:g} to {high:g}: "
            "put them on its scale, or fit a model to them"
        )
