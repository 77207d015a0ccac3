"""From what a caller passes to the steps of a transcript. A mistake is refused here, before anything changes."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.transcript import Reply, Step, Subject, ids_in
from coldstart_gym.catalogue import ItemId, id_list
from coldstart_gym.interfaces import UserModel


class _Default(Enum):
    FAVOURITE = "the best answer that the model takes"


FAVOURITE = _Default.FAVOURITE


def known_subject(model: UserModel, subject: Any) -> Subject:
    """An id, or two, in the model's own spelling. The model must have them."""
    own: Subject = model.questions.subject([_own_id(model, item) for item in model.questions.ids_in(subject)])
    return own


def _own_id(model: UserModel, item: ItemId) -> ItemId:
    """Of an item or a topic."""
    if topic := model.topics.find(item):
        return topic.id
    own: ItemId = model.catalogue.ids[model.catalogue.position(item)]
    return own


def checked_reply(model: UserModel, reply: Any) -> Reply:
    """A person's answer in JSON's types."""
    if reply is None:
        return None
    if reply is FAVOURITE:
        if not model.questions.about_single_items:
            raise InputError(f"{model.name} takes only comparisons: give two ids, and the preferred one")
        return model.questions.best_answer
    # Simulated ratings stray beyond the scale of a model that was built from tables, so such a model takes them.
    return model.questions.checked_reply(reply, within_scale=model.fitted_users is not None)


def history_step(model: UserModel, history: Any, *, ignore_unknown: bool) -> Step | None:
    """The step for a mapping from id to answer, or for a list of favourites. None if it would be empty."""
    if hasattr(history, "columns"):
        raise InputError("a history maps ids to answers: give dict(zip(ids, answers)), and not a table")
    # A column of a frame has `items` too, but its index only counts the rows.
    if hasattr(history, "items") and type(getattr(history, "index", None)).__name__ != "RangeIndex":
        pairs = list(history.items())
    else:
        pairs = [(item, FAVOURITE) for item in id_list("the favourites", history)]

    subjects = []
    replies = []
    for subject, reply in pairs:
        if ignore_unknown and None in map(model.catalogue.index.find, ids_in(subject)) and subject not in model.topics:
            continue
        subjects.append(known_subject(model, subject))
        try:
            replies.append(checked_reply(model, reply))
        except InputError as error:
            raise InputError(f"item {subject!r}: {error}") from None
    return Step("volunteered", subjects, replies) if subjects else None


def screen_step(model: UserModel, shown: Iterable[Any], liked: Iterable[Any]) -> Step:
    """The step for a screen. Of a comparison, the one item that is `liked` is preferred."""
    if isinstance(shown, str | bytes) or not isinstance(shown, Iterable):
        raise InputError(f"shown must be a list of ids, not {shown!r}")
    subjects = [known_subject(model, subject) for subject in shown]
    if not subjects:
        raise InputError("a screen needs at least one item in shown")
    tapped = {_own_id(model, item) for item in id_list("liked", liked)}
    tiles = [model.questions.ids_in(subject) for subject in subjects]
    if strays := tapped.difference(*tiles):
        raise InputError(f"{strays.pop()!r} is liked but was not shown: tell() takes an item from elsewhere")
    return Step("screen", subjects, [model.questions.tile_reply(ids, tapped) for ids in tiles])


def is_tap(reply: Any) -> bool:
    """Whether a reply is True or False, as that to a tile is."""
    return isinstance(reply, bool | np.bool_)
