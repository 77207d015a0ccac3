"""The bodies of the API's requests, and their limits. The descriptions end up in /openapi.json."""

from typing import Annotated, Any, Literal

from pydantic import AfterValidator, AwareDatetime, BaseModel, ConfigDict, Field, TypeAdapter, ValidationError

from coldstart_gym._util.errors import InputError

MAX_BODY_BYTES = 2_000_000
MAX_STATE_CHARACTERS = 500_000
MAX_ID_CHARACTERS = 500
MAX_SEARCH_CHARACTERS = 200
MAX_WHERE_CHARACTERS = 4000  # in the address of a search
MAX_ANSWERS = 5_000  # in one history, or in one list of items to exclude
MAX_ASKED = 500  # answers to questions and tiles in one interview; the cost of a turn is cubic in them
MAX_FOUND_TOPICS = 50  # in one interview, of those that only a search finds; each request works them out anew
MAX_CANDIDATES = 100_000
MAX_TILES = 48
MAX_RESULTS = 100
MAX_OFFSET = 1_000
MAX_TOKEN_CHARACTERS = 10_000
MAX_NAME_CHARACTERS = 100  # of an experiment, an arm or an outcome
MAX_OUTCOME_VALUE = 1e15


def checked_user(user: object) -> str:
    """The operator's id for a user, as text that can be typed after `coldstart forget --user`."""
    text = "" if user is None else str(user)
    if not (0 < len(text) <= MAX_ID_CHARACTERS and text.isprintable()):
        raise InputError(f"a user's id must have from 1 to {MAX_ID_CHARACTERS} printable characters")
    return text


Id = Annotated[str, Field(max_length=MAX_ID_CHARACTERS, description="An item's id. A number counts as its digits.")]
State = Annotated[str, Field(max_length=MAX_STATE_CHARACTERS, description="The `state` of the last reply, unchanged.")]
Value = Annotated[
    bool | int | float | str | None,
    Field(description="A rating, 1 or 0 for a like or a choice, the preferred id of two, or null for not seen."),
]
Where = Annotated[
    dict[str, Any] | None,
    Field(description="A filter by item attribute.", examples=[{"genres": "Comedy", "year": [1990, 1999]}]),
]
_WHERE: TypeAdapter[Where] = TypeAdapter(Where)
Excluded = Annotated[list[Id], Field(max_length=MAX_ANSWERS, description="Items never to ask about or recommend.")]
Context = Annotated[str | None, Field(max_length=MAX_ID_CHARACTERS, description="One of the model's contexts.")]
Token = Annotated[str | None, Field(max_length=MAX_TOKEN_CHARACTERS, description="A visitor's token, from `assign`.")]
User = Annotated[
    Annotated[str, AfterValidator(checked_user)] | None,
    Field(description="Your own id for the user. A number counts as its digits. It needs the secret."),
]


def where_in(text: str | None) -> dict[str, Any] | None:
    """A filter that came as JSON in an address."""
    try:
        return None if text is None else _WHERE.validate_json(text)
    except ValidationError:
        raise InputError('must be a JSON object, such as {"genres": "Comedy"}') from None


class Body(BaseModel):
    """A misspelt field is refused, since ignoring it would give a wrong reply in silence."""

    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True, allow_inf_nan=False)


class About(Body):
    """The subject of a question."""

    item: Id
    versus: Id | None = Field(default=None, description="The second item of a comparison.")

    @property
    def ids(self) -> tuple[str, ...]:
        """The id, or both."""
        return (self.item,) if self.versus is None else (self.item, self.versus)


class NewAnswer(About):
    """The answer to one question. Give either `answer` or `skip`."""

    answer: Value = None
    skip: bool = False


class Screen(Body):
    """What became of a screen of tiles."""

    shown: list[Id] = Field(min_length=1, max_length=MAX_TILES)
    liked: list[Id] = Field(default=[], max_length=MAX_TILES, description="The tiles that were tapped.")
    skip: bool = Field(default=False, description="The tiles that are not `liked` say nothing.")


class KnownAnswer(About):
    """Something that the user has rated or bought."""

    answer: Value = Field(default=None, description="Leave it out for a purchase or a favourite.")


History = Annotated[list[KnownAnswer], Field(max_length=MAX_ANSWERS, description="Unknown ids are passed over.")]


class NewReaction(Body):
    """What the user did with an item. `not_for_me` also takes a topic, and is then an answer about it."""

    item: Id
    reaction: Literal["not_for_me", "have_it", "click", "view"] | None = Field(
        description="null takes back the reaction to this item."
    )
    time: AwareDatetime | None = Field(
        default=None, description="ISO 8601 with a time zone, or seconds since 1970. A click or a view fades from then."
    )


Reactions = Annotated[list[NewReaction], Field(max_length=MAX_ANSWERS, description="Unknown ids are passed over.")]


class Listing(Body):
    """Which recommendations the reply has."""

    count: int = Field(default=10, ge=0, le=MAX_RESULTS, description="How many recommendations.")
    adventure: float | None = Field(
        default=None, ge=0, le=1, description="From 0, familiar, to 1. By default the state's, or else 0.5."
    )
    variety: float | None = Field(
        default=None, ge=0, le=1, description="From 0, the plain ranking, to 1. By default the state's, or else 0.5."
    )
    offset: int = Field(default=0, ge=0, le=MAX_OFFSET, description="How many to skip, of the list as it is now.")
    after: list[Id] = Field(
        default=[], max_length=MAX_OFFSET, description="The ids that have been shown, for the next page."
    )
    topics: bool = Field(default=False, description="Let topics be among the tiles, the answers and `because`.")


class View(Listing):
    """What the reply to a turn has."""

    tiles: int | None = Field(
        default=None, ge=2, le=MAX_TILES, description="Ask a screen of tiles, and not one question."
    )
    with_answers: bool = Field(default=False, description="List the answers and the reactions so far.")
    preview: bool = Field(default=False, description="The questions are fetched ahead, so are not recorded as shown.")


class StartRequest(View):
    """A new interview. Its filter holds for all its questions and recommendations."""

    where: Where = None
    exclude: Excluded = []
    context: Context = None
    history: History = []
    reactions: Reactions = []
    seed: int = Field(default=0, ge=0, lt=2**53, description="For an agent that draws its questions at random.")
    replaces: State | None = Field(
        default=None, description="The `state` of an interview that the user discards. Its answers leave the record."
    )
    visitor: Token = None
    simulated: bool = Field(default=False, description="A program plays this user. `fit` does not learn from it.")


class NextRequest(View):
    """An interview as it stands."""

    state: State


class SaveRequest(NextRequest):
    """The state that is to count, which may be an earlier one. The reply's state keeps `adventure` and `variety`."""

    tapped: list[Id] = Field(
        default=[], max_length=MAX_ASKED, description="Tiles that were tapped on a screen that was never submitted."
    )
    finished: bool = Field(default=False, description="The user has gone on to their list, perhaps early.")


class AnswerRequest(NextRequest):
    """New answers: one or more of `answers`, `screen` and `favourites`."""

    answers: list[NewAnswer] = Field(default=[], max_length=MAX_TILES)
    screen: Screen | None = None
    favourites: list[Id] = Field(
        default=[], max_length=MAX_TILES, description="Items or topics that the user named. They cost no turn."
    )


class ReactRequest(NextRequest):
    """Reactions to a list. They cost no turn."""

    reactions: list[NewReaction] = Field(min_length=1, max_length=MAX_RESULTS)


class ChangeRequest(NextRequest, About):
    """An earlier answer. Give either `answer` or `remove`. For a tile, the answer is whether it is tapped."""

    answer: Value = None
    remove: bool = False


class FilteredListing(Listing):
    """Recommendations among some of the items."""

    where: Where = None
    among: list[Id] | None = Field(default=None, max_length=MAX_CANDIDATES, description="Recommend only these.")
    with_filters: bool = Field(default=False, description="Suggest labels by which this user might narrow the list.")


class RecommendRequest(FilteredListing):
    """Recommendations from an interview, which stays as it is."""

    state: State
    screen: Screen | None = Field(
        default=None, description="A screen that is not yet sent, to count for this reply only."
    )


class HistoryRequest(FilteredListing):
    """Recommendations from a known history, without an interview."""

    history: History
    reactions: Reactions = []
    exclude: Excluded = []
    context: Context = None


class AssignRequest(Body):
    """A visitor who has a token, one of your own users, or with neither a new visitor."""

    visitor: Token = None
    user: User = None


class OutcomeRequest(Body):
    """Something that a user did. Give either `user` or `state`."""

    name: str = Field(min_length=1, max_length=MAX_NAME_CHARACTERS, examples=["click", "purchase"])
    user: User = None
    state: State | None = None
    value: float | None = Field(
        default=None, ge=-MAX_OUTCOME_VALUE, le=MAX_OUTCOME_VALUE, description="Such as a price."
    )
    item: Id | None = None
    event: str | None = Field(
        default=None,
        min_length=1,
        max_length=MAX_NAME_CHARACTERS,
        description="An id, such as an order's number. With it the outcome counts once, however often it is sent.",
    )
