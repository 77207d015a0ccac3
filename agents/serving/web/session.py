"""`Session`: one interview for the length of one request, with each mistake traced to the request's field."""

import json
import re
import secrets
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, Self

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.serving.answers import Answer
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.web.errors import FieldError, blaming
from coldstart_gym.agents.serving.web.public_attributes import check_public
from coldstart_gym.agents.serving.web.requests import (
    MAX_ASKED,
    MAX_STATE_CHARACTERS,
    About,
    AnswerRequest,
    ChangeRequest,
    Id,
    KnownAnswer,
    NewAnswer,
    Screen,
)
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.record.answer_records import RecordedAnswer, Revision
from coldstart_gym.interfaces import Arrival
from coldstart_gym.questions import SKIPPED, UNSEEN

RECORD_ID_BYTES = 16
_RECORD_ID = re.compile(f"[0-9a-f]{{{2 * RECORD_ID_BYTES}}}")


class Session:
    """An interview, and what the server adds to its state.

    Args:
        record_id: the interview's random id in the record, once it has one.
        refitted: whether any of its questions came from another model than the present one.
    """

    def __init__(self, interview: Interview, record_id: str | None = None, *, refitted: bool = False) -> None:
        self.interview = interview
        self.record_id = record_id
        self._refitted = refitted
        self._model = interview.model
        self._earlier_answers = set(interview.answers)

    @classmethod
    def resume(cls, agent: Agent, state: str, public: Catalogue) -> Self:
        """From what `state` returned, in any process. It has passed through a browser, so none of it is trusted.

        Its filter may name only the attributes of the `public` catalogue.
        """
        saved, record_id = _parsed(state)
        with blaming("state"):
            check_public(public, saved.get("where") or {})
            interview = Interview.from_dict(agent, saved)
        _check_asked(interview, "state")
        return cls(interview, record_id, refitted=saved.get("served", {}).get("model") != agent.model.fingerprint)

    def state(self) -> str:
        """The interview's own JSON with one more key, so that `Interview.from_json` can read it too."""
        _check_asked(self.interview, "answers")
        saved = self.interview.to_dict()
        # A refit is remembered, because a screen from before it may be submitted many requests later.
        saved["served"] = {"model": None if self._refitted else self._model.fingerprint}
        if self.record_id is not None:
            saved["served"]["record"] = self.record_id
        state = json.dumps(saved, separators=(",", ":"))
        if len(state) > MAX_STATE_CHARACTERS:
            raise FieldError("body", f"would take the state past its limit of {MAX_STATE_CHARACTERS:,} characters")
        return state

    def take_answers(self, request: AnswerRequest) -> None:
        """Everything that the request brings."""
        if not (request.answers or request.screen or request.favourites):
            raise FieldError("answers", "give answers, a screen or favourites; /v1/next takes a state alone")
        for index, item in enumerate(request.favourites):
            if not self._has_gone(item):
                with blaming(f"favourites.{index}"):
                    self.interview.tell(item)
        for index, answer in enumerate(request.answers):
            self._take_answer(answer, f"answers.{index}.")
        if request.screen:
            self.take_screen(request.screen)

    def take_screen(self, screen: Screen) -> None:
        """One screen of tiles."""
        if not set(screen.liked) <= set(screen.shown):
            raise FieldError("screen.liked", "must be among the tiles that were shown")
        shown = [item for item in screen.shown if not self._has_gone(item)]
        liked = [item for item in screen.liked if item in shown]
        if not shown:
            return
        with blaming("screen.shown"):
            if screen.skip:
                self._skip_screen(shown, liked)
            else:
                self.interview.answer_many(shown, liked)

    def take_taps(self, tapped: Sequence[Id]) -> None:
        """The tiles that were tapped on screens that the user never submitted. No other tile has been passed over."""
        if liked := [item for item in tapped if not self._has_gone(item)]:
            with blaming("tapped"):
                self.interview.answer_many(liked, liked)

    def take_history(self, history: Sequence[KnownAnswer]) -> list[str]:
        """What the user has rated or bought. Returns the ids that the model lacks, which are passed over."""
        unknown = []
        known = {}
        for index, entry in enumerate(history):
            if missing := [item for item in entry.ids if self._model.catalogue.index.find(item) is None]:
                unknown += missing
                continue
            subject = self._subject(entry, f"history.{index}.")
            if "answer" in entry.model_fields_set:
                self._check_value(entry.answer, f"history.{index}.answer")
                known[subject] = entry.answer
            else:
                known[subject] = self._model.questions.best_answer
        with blaming("history"):
            self.interview.tell_many(known)
        return unknown

    def change(self, request: ChangeRequest) -> None:
        """Replace an earlier answer, or take it back."""
        if request.remove == ("answer" in request.model_fields_set):
            raise FieldError("answer", "give either the new answer (null for not seen) or remove: true")
        has_gone = any(map(self._has_gone, request.ids))
        subject = self._model.questions.subject(request.ids) if has_gone else self._subject(request, "")
        with blaming("item"):
            if self.interview.answer_about(subject) is None:
                if has_gone:  # the answer came after its item had gone, and was not kept
                    return
                raise InputError(f"{request.item!r} has not been answered: send it to /v1/answer")
        if request.remove:
            self.interview.remove(subject)
            return
        if not isinstance(request.answer, bool):
            self._check_value(request.answer, "answer")
        with blaming("answer"):
            self.interview.change(subject, request.answer)

    def new_answers(self) -> list[Answer]:
        """Those that this request gave or changed."""
        return [answer for answer in self.interview.answers if answer not in self._earlier_answers]

    def join_record(self, replaced_state: str | None = None) -> None:
        """Give the interview an id in the record. One that replaces another takes its id: it is the same person."""
        if replaced_state is not None:
            with suppress(FieldError):  # a user whose state is damaged must still be able to start again
                _, self.record_id = _parsed(replaced_state)
        self.record_id = self.record_id or secrets.token_hex(RECORD_ID_BYTES)

    @property
    def has_changed(self) -> bool:
        """Whether this request gave, changed or removed an answer."""
        return set(self.interview.answers) != self._earlier_answers

    def revision(self, *, rewinds: bool = False) -> Revision:
        """The whole interview, for the record. With `rewinds` it also replaces a later state of itself."""
        standing = {answer.item for answer in self.interview.answers}
        removed = [self._recorded(answer) for answer in self._earlier_answers if answer.item not in standing]
        turns = [[self._recorded(answer) for answer in answers] for answers in self.interview.answers_by_step]
        return self.erasure()._replace(turns=turns, removed=removed, rewinds=rewinds)

    def erasure(self) -> Revision:
        """What takes all that is stored under the interview's id out of the record."""
        assert self.record_id is not None
        return Revision(self.record_id, self._model.fingerprint, self._model.answers, [], [])

    def _take_answer(self, answer: NewAnswer, path: str) -> None:
        if answer.skip == ("answer" in answer.model_fields_set):
            raise FieldError(f"{path}answer", "give either an answer (null for not seen) or skip: true")
        if any(map(self._has_gone, answer.ids)):
            return
        subject = self._subject(answer, path)
        self._check_value(answer.answer, f"{path}answer")
        with blaming(path.removesuffix(".")):
            if answer.skip:
                self.interview.skip(subject)
            else:
                self.interview.answer(subject, answer.answer)

    def _skip_screen(self, shown: list[Id], liked: list[Id]) -> None:
        """The taps count, and the other tiles say nothing."""
        if shown == liked:
            self.interview.answer_many(shown, liked)
            return
        self.interview.skip_many(shown)
        for item in liked:
            self.interview.change(item, True)

    def _has_gone(self, item: Id) -> bool:
        """Whether the model that asked about an item may since have been replaced by one that lacks it."""
        return self._refitted and self._model.catalogue.index.find(item) is None

    def _subject(self, about: About, path: str) -> Any:
        """The id, or the two, as `Interview` takes them. The model must have them."""
        if len(about.ids) != self._model.questions.items_per_question:
            raise FieldError(f"{path}versus", "is needed for a comparison, and must otherwise be left out")
        for field, item in zip(("item", "versus"), about.ids, strict=False):
            with blaming(path + field):
                self._model.catalogue.position(item)
        return self._model.questions.subject(about.ids)

    def _check_value(self, value: Any, field: str) -> None:
        if value is not None:
            with blaming(field):
                self._model.questions.checked_reply(value)

    def _recorded(self, answer: Answer) -> RecordedAnswer:
        item, versus, *_ = *sorted(map(str, answer.ids)), ""
        if answer.skipped:
            value = SKIPPED
        elif answer.value is None:
            value = UNSEEN
        elif versus:  # 1 if the first is preferred
            value = float(str(answer.value) == item)
        else:
            value = float(answer.value)
        return RecordedAnswer(item, versus, answer.arrival, value)


def _parsed(state: str) -> tuple[dict[str, Any], str | None]:
    """A state as an object, and its id in the record."""
    try:
        saved = json.loads(state)
        record_id = saved.get("served", {}).get("record")
        has_valid_id = record_id is None or _RECORD_ID.fullmatch(record_id) is not None
        if has_valid_id and isinstance(saved.get("where") or {}, dict):
            return saved, record_id
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise FieldError("state", "is not an interview's state: send the last reply's `state` unchanged")


def _check_asked(interview: Interview, field: str) -> None:
    if len([answer for answer in interview.answers if answer.arrival is not Arrival.VOLUNTEERED]) > MAX_ASKED:
        raise FieldError(field, f"an interview holds up to {MAX_ASKED} questions and tiles: give more as a history")
