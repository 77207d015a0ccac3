"""The bodies of the API's replies. The descriptions end up in /openapi.json."""

from typing import NotRequired

from typing_extensions import TypedDict  # pydantic cannot read the standard library's before Python 3.12


class ItemCard(TypedDict):
    """An item. Its id is always text, and its `image` an http(s) or relative address. Show all of it as text."""

    id: str
    title: str
    labels: list[str]
    image: str | None


class QuestionCard(ItemCard):
    """The item to ask about, and for a comparison the other one.

    Or else a topic. Only that has `examples`, and a `size`, which is the number of its items.
    """

    versus: NotRequired[ItemCard]
    examples: NotRequired[list[ItemCard]]
    size: NotRequired[int]


class ReasonCard(TypedDict):
    """An answer, in words, and how much it adds to a recommendation's score."""

    id: str
    title: str
    answer: str
    weight: float


class RecommendationCard(ItemCard):
    """A recommended item. `reason` is a sentence made from `because`."""

    score: float
    reason: str
    because: list[ReasonCard]


class AnswerCard(TypedDict):
    """An earlier answer. Its `arrival` is asked, screen or volunteered."""

    item: QuestionCard
    answer: bool | float | str | None
    arrival: str
    skipped: bool


class ReactionCard(TypedDict):
    """An earlier reaction, and perhaps its time in seconds since 1970."""

    item: ItemCard
    reaction: str
    time: float | None


class FilterCard(TypedDict):
    """A label by which to narrow a list: show its `title`, and send its `where`."""

    title: str
    where: dict[str, str]


class Progress(TypedDict):
    """How far an interview is: a `share` from 0 to 1, and the single questions, or else the screens, to come."""

    share: float
    questions_left: int
    screens_left: int
    done: bool


class TurnReply(TypedDict):
    """Send `state` back with the next request. There are no `questions` once the interview is done.

    During an experiment, `start` names the user's `arm`.
    """

    state: str
    progress: Progress
    questions: list[QuestionCard]
    recommendations: list[RecommendationCard]
    answers: NotRequired[list[AnswerCard]]
    reactions: NotRequired[list[ReactionCard]]
    arm: NotRequired[str]


class AssignReply(TypedDict):
    """Keep the `visitor` token and send it to `start`. Send the `arm` to `model` and `search`."""

    visitor: str
    arm: str
    flow: str


class OutcomeReply(TypedDict):
    """`recorded` is false for somebody who has no interview in the record."""

    recorded: bool


class RecommendReply(TypedDict):
    """Best first. `unknown` has the ids that were answered about and that the model lacks.

    Under a model from `fit-vectors`, `vector` is the user's vector in the space of your own recommender.
    """

    recommendations: list[RecommendationCard]
    unknown: list[str]
    vector: NotRequired[list[float]]
    filters: NotRequired[list[FilterCard]]


class SearchReply(TypedDict):
    """The best match first."""

    items: list[ItemCard]
    topics: NotRequired[list[QuestionCard]]


class AnswerKind(TypedDict):
    """What an answer can be: one of `values`, or if there are none, any number on the `scale`."""

    kind: str
    values: list[float]
    scale: list[float]


class AttributeSummary(TypedDict):
    """An attribute that `where` can name: labels, with the commonest `values`, or numbers, with their `range`."""

    name: str
    values: list[str]
    range: NotRequired[list[float]]


class ModelReply(TypedDict):
    """What is being served, and what a page needs to know.

    The `flow` says which of `favourites`, single `questions` and screens are offered. Without screens, `tiles` is 0.
    During an `experiment` each arm has its own description.
    """

    name: str
    origin: str
    fingerprint: str
    made_up: bool
    items: int
    answers: AnswerKind
    experiment: bool
    flow: str
    favourites: bool
    questions: bool
    adventure: bool
    topics: bool
    tiles: int
    filters: list[AttributeSummary]
    contexts: list[str]
    limits: dict[str, int]
    brand: str
    continue_url: str | None


class HealthReply(TypedDict):
    """`status` is "ok", or with a 503 "cannot record answers".

    `stale` says that the model file has changed and could not be read, so that the previous model is serving.
    """

    status: str
    model: str
    stale: bool


class ErrorReply(TypedDict):
    """What is wrong, and the request's field that holds the mistake."""

    error: str
    field: str | None
