"""An interview's `state`: its own JSON with one more key. It passes through a browser, so none of it is trusted."""

import json
import re
from dataclasses import replace
from typing import Any, NamedTuple

from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.agents.serving.transcript import Transcript
from coldstart_gym.agents.serving.web.errors import FieldError, blaming
from coldstart_gym.agents.serving.web.public_attributes import Public, check_public
from coldstart_gym.agents.serving.web.requests import MAX_ASKED, MAX_FOUND_TOPICS, MAX_STATE_CHARACTERS
from coldstart_gym.agents.serving.web.tokens import RANDOM_ID_BYTES
from coldstart_gym.interfaces import Arrival

_RECORD_ID = re.compile(f"[0-9a-f]{{{2 * RANDOM_ID_BYTES}}}")


class Served(NamedTuple):
    """What the server adds to an interview.

    Attributes:
        record_id: the interview's random id in the record, once it has one.
        refitted: whether any of its questions came from another model, or while other items were on show.
        ticket: the signed word on whose interview it is, and in which arm.
        simulated: whether a program plays the user.
    """

    record_id: str | None = None
    refitted: bool = False
    ticket: str | None = None
    simulated: bool = False


def read_state(agent: Agent, state: str, public: Public) -> tuple[Interview, Served]:
    """From what `write_state` returned, in any process. It may use only the attributes and topics that are `public`."""
    saved, served = parsed_state(state)
    with blaming("state"):
        check_public(public.catalogue, saved.get("where") or {})
        transcript = _with_public_topics(Transcript.from_dict(saved), public)
        interview = Interview.from_transcript(agent, transcript, public.shelf)
    _check_asked(interview, "state")
    return interview, served._replace(refitted=saved.get("served", {}).get("model") != public.edition)


def write_state(interview: Interview, served: Served, public: Public) -> str:
    """JSON that `Interview.from_json` can read too."""
    _check_asked(interview, "answers")
    _check_found_topics(public.unlisted_topics(answer.item for answer in interview.answers), "body")
    saved = interview.to_dict()
    # A refit is remembered, because a screen from before it may be submitted many requests later.
    saved["served"] = {"model": None if served.refitted else public.edition}
    if served.record_id is not None:
        saved["served"]["record"] = served.record_id
    if served.ticket is not None:
        saved["served"]["ticket"] = served.ticket
    if served.simulated:
        saved["served"]["simulated"] = True
    state = json.dumps(saved, separators=(",", ":"))
    if len(state) > MAX_STATE_CHARACTERS:
        raise FieldError("body", f"would take the state past its limit of {MAX_STATE_CHARACTERS:,} characters")
    return state


def parsed_state(state: str) -> tuple[dict[str, Any], Served]:
    """A state as an object, and where it says that it belongs in the record."""
    try:
        saved = json.loads(state)
        added = saved.get("served", {})
        record_id, ticket = added.get("record"), added.get("ticket")
        has_valid_id = record_id is None or _RECORD_ID.fullmatch(record_id) is not None
        if has_valid_id and (ticket is None or ticket.isascii()) and isinstance(saved.get("where") or {}, dict):
            return saved, Served(record_id, ticket=ticket, simulated=added.get("simulated") is True)
    except (ValueError, TypeError, AttributeError, RecursionError):
        pass
    raise FieldError("state", "is not an interview's state: send the last reply's `state` unchanged")


def _with_public_topics(transcript: Transcript, public: Public) -> Transcript:
    """Without the answers about other topics. A private one would show, through the list, which items have its label.

    Those that the model lacks go as well, or the reply would tell which private labels exist.
    """
    unlisted = public.unlisted_topics(subject for step in transcript.steps for subject in step.items)
    _check_found_topics(unlisted, "state")
    withheld = {topic for topic in unlisted if topic not in public.topics}
    if not withheld:
        return transcript
    steps = [
        step.select([place for place, subject in enumerate(step.items) if subject not in withheld])
        for step in transcript.steps
    ]
    return replace(transcript, steps=[step for step in steps if step.items])


def _check_found_topics(topics: list[str], field: str) -> None:
    if len(topics) > MAX_FOUND_TOPICS:
        raise FieldError(field, f"an interview holds up to {MAX_FOUND_TOPICS} topics that only a search finds")


def _check_asked(interview: Interview, field: str) -> None:
    if len([answer for answer in interview.answers if answer.arrival is not Arrival.VOLUNTEERED]) > MAX_ASKED:
        raise FieldError(field, f"an interview holds up to {MAX_ASKED} questions and tiles: give more as a history")
