"""`Session`: one interview for the length of one request, with each mistake traced to the request's field."""

import math
from collections.abc import Sequence
from typing import Any

from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.answers import Answer
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.web.errors import FieldError, blaming
from coldstart_gym.agents.serving.web.public_attributes import Public
from coldstart_gym.agents.serving.web.requests import (
    About,
    AnswerRequest,
    ChangeRequest,
    Id,
    KnownAnswer,
    NewAnswer,
    NewReaction,
    Screen,
)
from coldstart_gym.agents.serving.web.states import Served, write_state


class Session:
    """An interview, and what the server adds to its state. It takes answers about items and `public` topics."""

    def __init__(self, interview: Interview, public: Public, served: Served) -> None:
        self.interview = interview
        self.served = served
        self._public = public
        self._model = interview.model
        self._earlier_answers = set(interview.answers)
        self._earlier_reactions = set(interview.reactions)

    def state(self) -> str:
        """What the client sends back with its next request."""
        return write_state(self.interview, self.served, self._public)

    def take_answers(self, request: AnswerRequest) -> None:
        """Everything that the request brings."""
        if not (request.answers or request.screen or request.favourites):
            raise FieldError("answers", "give answers, a screen or favourites; /v1/next takes a state alone")
        for index, item in enumerate(request.favourites):
            if not self._has_gone(item):
                with blaming(f"favourites.{index}"):
                    self._public.check(item)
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
            self._check_ids(shown)
            if screen.skip:
                self._skip_screen(shown, liked)
            else:
                self.interview.answer_many(shown, liked)

    def take_taps(self, tapped: Sequence[Id]) -> None:
        """The tiles that were tapped on screens that the user never submitted. No other tile has been passed over."""
        if liked := [item for item in tapped if not self._has_gone(item)]:
            with blaming("tapped"):
                self._check_ids(liked)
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

    def take_reactions(self, reactions: Sequence[NewReaction]) -> None:
        """Reactions to a list that the server has made."""
        for index, entry in _in_order_of_time(reactions):
            if not self._has_gone(entry.item):
                self._take_reaction(entry, f"reactions.{index}")

    def take_past_reactions(self, reactions: Sequence[NewReaction]) -> list[str]:
        """Those that come with a history. Returns the ids that are no items of the model, which are passed over."""
        unknown = []
        for index, entry in _in_order_of_time(reactions):
            if self._model.catalogue.index.find(entry.item) is None:
                unknown.append(entry.item)
            else:
                self._take_reaction(entry, f"reactions.{index}")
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
            self.interview.remove_answer(subject)
            return
        if not isinstance(request.answer, bool):
            self._check_value(request.answer, "answer")
        with blaming("answer"):
            self.interview.change(subject, request.answer)

    def new_answers(self) -> list[Answer]:
        """Those that this request gave or changed."""
        return [answer for answer in self.interview.answers if answer not in self._earlier_answers]

    def removed_answers(self) -> list[Answer]:
        """Those that this request took back."""
        standing = {answer.item for answer in self.interview.answers}
        return [answer for answer in self._earlier_answers if answer.item not in standing]

    def withdrawn_reactions(self) -> set[Any]:
        """The items whose reactions this request took back."""
        return {one.item for one in self._earlier_reactions} - {one.item for one in self.interview.reactions}

    @property
    def has_changed(self) -> bool:
        """Whether this request gave, changed or removed an answer or a reaction."""
        interview = self.interview
        return set(interview.answers) != self._earlier_answers or set(interview.reactions) != self._earlier_reactions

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

    def _take_reaction(self, entry: NewReaction, path: str) -> None:
        with blaming(f"{path}.item"):
            self._public.check(entry.item)
        if entry.reaction != "not_for_me" and entry.item in self._public.topics:
            raise FieldError(f"{path}.reaction", "a topic takes only not_for_me, which /v1/change takes back")
        with blaming(path):
            self.interview.react(entry.item, entry.reaction, entry.time)

    def _check_ids(self, ids: Sequence[Id]) -> None:
        for item in ids:
            self._public.check(item)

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
        return self.served.refitted and not self._public.has(item)

    def _subject(self, about: About, path: str) -> Any:
        """The id, or the two, as `Interview` takes them. The model must have them."""
        if len(about.ids) != self._model.questions.items_per_question:
            raise FieldError(f"{path}versus", "is needed for a comparison, and must otherwise be left out")
        for field, item in zip(("item", "versus"), about.ids, strict=False):
            with blaming(path + field):
                self._public.check(item)
        return self._model.questions.subject(about.ids)

    def _check_value(self, value: Any, field: str) -> None:
        if value is not None:
            with blaming(field):
                self._model.questions.checked_reply(value)


def _in_order_of_time(reactions: Sequence[NewReaction]) -> list[tuple[int, NewReaction]]:
    """Each with its place in the request. The latest reactions count, and one without a time is of just now."""
    return sorted(enumerate(reactions), key=lambda pair: pair[1].time.timestamp() if pair[1].time else math.inf)
