"""A request's interview and its reply, as entries of the record."""

from collections.abc import Sequence

from coldstart_gym.agents.serving.answers import Answer
from coldstart_gym.agents.serving.web.replies import ItemCard, TurnReply
from coldstart_gym.agents.serving.web.session import Session
from coldstart_gym.data.record.answer_records import RecordedAnswer, Revision
from coldstart_gym.data.record.visits import Shown, Visit
from coldstart_gym.questions import SKIPPED, UNSEEN


def arrival_of(session: Session, visit: Visit) -> Revision:
    """That the user has come, without any of their answers."""
    assert session.served.record_id is not None
    model = session.interview.model
    return Revision(session.served.record_id, model.fingerprint, model.answers, [], [], visit=visit)


def revision_of(session: Session, visit: Visit) -> Revision:
    """The whole interview."""
    interview = session.interview
    return arrival_of(session, visit)._replace(
        turns=[[_recorded(answer) for answer in answers] for answers in interview.answers_by_step],
        removed=[_recorded(answer) for answer in session.removed_answers()],
        reactions={_text(reaction.item): reaction.kind for reaction in interview.reactions},
        withdrawn=[_text(item) for item in session.withdrawn_reactions()],
    )


def shown_in_turn(record_id: str | None, reply: TurnReply, *, is_screen: bool, preview: bool) -> list[Shown]:
    """The questions of a turn, unless they are only a `preview`, and its list."""
    cards = [] if preview else reply["questions"]
    sides = [side for card in cards for side in (card, card.get("versus")) if side is not None]
    questions = shown(record_id, "screen" if is_screen else "question", sides)
    return questions + shown(record_id, "list", reply["recommendations"])


def shown(record_id: str | None, kind: str, cards: Sequence[ItemCard]) -> list[Shown]:
    """One entry, or none if there is nothing to note."""
    return [Shown(record_id, kind, [card["id"] for card in cards])] if record_id and cards else []


def _recorded(answer: Answer) -> RecordedAnswer:
    item, versus, *_ = *sorted(map(_text, answer.ids)), ""
    if answer.skipped:
        value = SKIPPED
    elif answer.value is None:
        value = UNSEEN
    elif versus:  # 1 if the first is preferred
        value = float(str(answer.value) == item)
    else:
        value = float(answer.value)
    return RecordedAnswer(item, versus, answer.arrival, value)


def _text(item: object) -> str:
    """An edited state may hold half of a surrogate pair, which SQLite refuses along with the rest of its commit."""
    return str(item).encode(errors="replace").decode()
