"""An interview as JSON: ids and answers, and nothing that a refitted model would outdate.

The JSON may have passed through a browser, so none of it is trusted. docs/reference/interview.md describes the format.
"""

import json
from dataclasses import dataclass, field
from functools import cache
from typing import Annotated, Any, Literal, Self

from pydantic import Field, StrictBool, StrictFloat, StrictInt, StrictStr, TypeAdapter, ValidationError

from coldstart_gym._util.errors import InputError

FORMAT_VERSION = 2
MAX_BYTES = 10_000_000

Id = StrictStr | StrictInt
# An item, or the two items of a comparison.
Subject = Id | tuple[Id, Id]
# A number, a preferred id, whether a tile was tapped, or None for "haven't seen it".
Reply = StrictBool | StrictInt | StrictFloat | StrictStr | None
How = Literal["asked", "skipped", "screen", "skipped screen", "volunteered"]


def ids_in(subject: Any) -> tuple[Any, ...]:
    """The ids that a subject consists of."""
    return tuple(subject) if isinstance(subject, tuple | list) else (subject,)


@dataclass
class Step:
    """What one call added to an interview. Each step costs a turn, unless it was volunteered."""

    how: How
    items: Annotated[list[Subject], Field(min_length=1)]
    answers: list[Reply]

    def select(self, places: list[int]) -> "Step":
        """The step with only some of its items."""
        return Step(self.how, [self.items[place] for place in places], [self.answers[place] for place in places])


@dataclass(frozen=True)
class Reaction:
    """What a user did with a recommended item, and perhaps when, in seconds since 1970."""

    item: Id
    kind: Literal["view", "click", "have_it", "not_for_me"]
    time: Annotated[float, Field(allow_inf_nan=False)] | None = None


@dataclass(frozen=True)
class Transcript:
    """What is stored.

    Attributes:
        kind: the kind of answer.
        model: the fingerprint of the model that `prior` was meant for.
    """

    key: Id
    kind: StrictStr
    steps: list[Step]
    exclude: list[Id] = field(default_factory=list)
    among: list[Id] | None = None
    where: dict[str, Any] | None = None
    reactions: list[Reaction] | None = None
    adventure: StrictFloat | None = None
    variety: StrictFloat | None = None
    repeats: StrictBool | None = None
    context: StrictStr | None = None
    prior: list[StrictFloat] | None = None
    model: StrictStr | None = None

    def to_dict(self) -> dict[str, Any]:
        """In JSON's types, without what is not set."""
        saved = {"version": FORMAT_VERSION, **vars(self), "steps": [vars(step) for step in self.steps]}
        saved["reactions"] = [vars(reaction) for reaction in self.reactions or ()] or None
        if not self.exclude:
            del saved["exclude"]
        return {name: value for name, value in saved.items() if value is not None}

    def to_json(self) -> str:
        """`to_dict` as one line."""
        return json.dumps(self.to_dict())

    @classmethod
    def from_dict(cls, saved: object) -> Self:
        """Check an interview of any released format."""
        if not isinstance(saved, dict) or type(saved.get("version")) is not int:
            raise _unusable("it is not an object with a version")
        if saved["version"] > FORMAT_VERSION:
            raise _unusable("its format is newer than this release's: upgrade coldstart-gym")
        try:
            if saved["version"] < 2:
                saved = {**saved, "steps": _validator(_Format1).validate_python(saved).steps()}
            transcript: Self = _validator(Transcript).validate_python(saved)
        except ValidationError as error:
            first = error.errors(include_input=False)[0]
            raise _unusable(f"{'.'.join(map(str, first['loc'][:4]))}: {first['msg']}") from error
        if any(len(step.items) != len(step.answers) for step in transcript.steps):
            raise _unusable("a step needs one answer for each of its items")
        return transcript

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """`from_dict` for JSON."""
        try:
            if len(text) > MAX_BYTES:
                raise ValueError(f"it is longer than {MAX_BYTES:,} characters")
            saved = json.loads(text)
        except (TypeError, ValueError, RecursionError) as error:
            raise _unusable(str(error)) from error
        return cls.from_dict(saved)


@dataclass(frozen=True)
class _Format1Answer:
    item: Subject
    answer: Reply
    free: StrictBool = False
    skipped: StrictBool = False


@dataclass(frozen=True)
class _Format1:
    """Format 1 had a flat list of answers in place of the steps."""

    answers: list[_Format1Answer]

    def steps(self) -> list[Step]:
        steps = []
        for entry in self.answers:
            how: How = "volunteered" if entry.free else "asked"
            steps.append(Step("skipped" if entry.skipped else how, [entry.item], [entry.answer]))
        return steps


@cache
def _validator(schema: type) -> TypeAdapter[Any]:
    return TypeAdapter(schema)


def _unusable(cause: str) -> InputError:
    return InputError(f"cannot resume this interview: {cause}")
