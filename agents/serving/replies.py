"""From what a caller passes to the steps of a transcript. A mistake is refused here, before anything changes."""

from collections.abc import Iterable
from enum import Enum
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.transcript import Reply, Step, Subject
from coldstart_gym.catalogue import id_list, plain_id
from coldstart_gym.interfaces import UserModel


class _Default(Enum):
    FAVOURITE = "the best answer that the model takes"


FAVOURITE = _Default.FAVOURITE


def plain_subject(subject: Any) -> Subject:
    """An id, or two, as JSON can hold them."""
    if not isinstance(subject, (tuple, list)):
        return plain_id(subject)
    if len(subject) != 2:
        raise InputError(f"a question is about one id, or for a comparison two, not {subject!r}")
    return [plain_id(item) for item in subject]


def known_subject(model: UserModel, subject: Any) -> Subject:
    """The same in the model's own spelling. The model must have the ids."""
    catalogue = model.catalogue
    plain = plain_subject(subject)
    if isinstance(plain, list):
        return [catalogue.ids[catalogue.position(item)] for item in plain]
    own: Subject = catalogue.ids[catalogue.position(plain)]
    return own


def checked_reply(model: UserModel, reply: Any) -> Reply:
    """A person's answer in JSON's types."""
    questions = model.questions
    if reply is None:
        return None
    if questions.items_per_question == 2:
        if reply is FAVOURITE:
            raise InputError(f"{model.name} takes only comparisons: give two ids, and the preferred one")
        return plain_id(reply)
    if reply is FAVOURITE:
        return questions.best_answer
    value = questions.checked(reply)
    # Simulated ratings stray beyond the scale of a model that was built from tables, so such a model takes them.
    if model.fitted_users is not None:
        questions.check_within_scale(value)
    return value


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
        if ignore_unknown and not _is_known(model, subject):
            continue
        subjects.append(known_subject(model, subject))
        try:
            replies.append(checked_reply(model, reply))
        except InputError as error:
            raise InputError(f"item {subject!r}: {error}") from None
    return Step("volunteered", subjects, replies) if subjects else None


def screen_step(model: UserModel, shown: Iterable[Any], liked: Iterable[Any]) -> Step:
    """The step for a screen. Of a comparison, the one item that is `liked` is preferred."""
    catalogue = model.catalogue
    if isinstance(shown, str | bytes) or not isinstance(shown, Iterable):
        raise InputError(f"shown must be a list of ids, not {shown!r}")
    subjects = [known_subject(model, subject) for subject in shown]
    if not subjects:
        raise InputError("a screen needs at least one item in shown")
    tapped = {catalogue.ids[catalogue.position(item)] for item in id_list("liked", liked)}
    on_screen = {item for subject in subjects for item in (subject if isinstance(subject, list) else [subject])}
    if strays := tapped - on_screen:
        raise InputError(f"{strays.pop()!r} is liked but was not shown: tell() takes an item from elsewhere")

    replies: list[Reply] = []
    for subject in subjects:
        if isinstance(subject, list):
            preferred = [item for item in subject if item in tapped]
            replies.append(preferred[0] if len(preferred) == 1 else None)
        else:
            replies.append(subject in tapped)
    return Step("screen", subjects, replies)


def is_tap(reply: Any) -> bool:
    """Whether a reply is True or False, as that to a tile is."""
    return isinstance(reply, bool | np.bool_)


def _is_known(model: UserModel, subject: Any) -> bool:
    ids = subject if isinstance(subject, (tuple, list)) else (subject,)
    return all(model.catalogue.index.find(item) is not None for item in ids)
