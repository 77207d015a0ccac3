"""`Experiment`: the arms that a server compares, as the operator's TOML file gives them, and who gets which."""

import hashlib
import json
import tomllib
from bisect import bisect_right
from collections.abc import Mapping
from itertools import accumulate
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.serving.web.requests import MAX_NAME_CHARACTERS
from coldstart_gym.agents.serving.web.tokens import Visitor

MAX_ARMS = 20
DRAW_BYTES = 6

Name = Annotated[str, Field(min_length=1, max_length=MAX_NAME_CHARACTERS)]


class Arm(BaseModel):
    """What one group of users gets. A setting that is left out is the server's own.

    Attributes:
        share: of the users, in proportion to the other arms' shares. Without any, the arms are equal.
    """

    model_config = ConfigDict(extra="forbid", strict=True)

    share: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    model: Any = None
    agent: Any = None
    flow: str | None = None
    budget: int | None = None
    screens: int | None = None
    tiles: int | None = None

    @property
    def settings(self) -> dict[str, Any]:
        """The fields of `ServerSettings` that it sets."""
        return {name: value for name, value in self if value is not None and name not in ("share", "model")}


class Experiment(BaseModel):
    """A name, and arms by their names. The first arm is the control."""

    model_config = ConfigDict(extra="forbid")

    name: Name
    arms: dict[Name, Arm] = Field(min_length=2, max_length=MAX_ARMS)

    @property
    def shares(self) -> list[float]:
        """They add up to 1. Rounding makes shares of 1 and 2 the same as 0.1 and 0.2."""
        weights = [arm.share or 1 for arm in self.arms.values()]
        return [round(weight / sum(weights), 12) for weight in weights]

    def arm_of(self, visitor: Visitor) -> str:
        """It follows from the experiment's name and the user's id alone, so every process finds the same."""
        key = json.dumps([self.name, visitor.id if visitor.user is None else visitor.user])
        draw = int.from_bytes(hashlib.sha256(key.encode()).digest()[:DRAW_BYTES]) / 256**DRAW_BYTES
        return list(self.arms)[bisect_right(list(accumulate(self.shares[:-1])), draw)]


def read_experiment(source: PathLike | Mapping[str, Any]) -> Experiment:
    """From a TOML file, or from a mapping with the same keys. A file's paths start at its own folder."""
    if isinstance(source, Mapping):
        return _checked(source, "the experiment")
    try:
        experiment = _checked(tomllib.loads(Path(source).read_text(encoding="utf-8-sig")), str(source))
    except (OSError, ValueError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"cannot read {source} as an experiment's TOML file in UTF-8: {error}") from error
    for name, arm in experiment.arms.items():
        if not all(isinstance(value, str | None) for value in (arm.model, arm.agent)):
            raise InputError(f"{source}: arms.{name}: a model and an agent are each a name or a path, in quotes")
        arm.model, arm.agent = (_beside(Path(source), value) for value in (arm.model, arm.agent))
    return experiment


def _checked(fields: Mapping[str, Any], source: str) -> Experiment:
    try:
        experiment = Experiment.model_validate(fields)
    except ValidationError as error:
        errors = error.errors()
        # A misspelt key is also a missing one, and its spelling is the more useful to hear of.
        first = next((one for one in errors if one["type"] == "extra_forbidden"), errors[0])
        message = first["msg"]
        if first["type"] == "extra_forbidden":
            known = Experiment if len(first["loc"]) == 1 else Arm
            message = f"is none of {', '.join(known.model_fields)}"
        elif first["loc"] == ("arms",):
            message = f"give from 2 to {MAX_ARMS} arms, each under a heading such as [arms.control]"
        raise InputError(f"{source}: {'.'.join(map(str, first['loc']))}: {message}") from None
    if len({arm.share is None for arm in experiment.arms.values()}) > 1:
        raise InputError(f"{source}: give every arm a share, or none of them for equal shares")
    return experiment


def _beside(file: Path, value: str | None) -> str | None:
    """The path of the file that `value` names. Anything else is the name of a model or an agent."""
    if value is not None and (value.endswith(".npz") or (file.parent / value).is_file()):
        return str(file.parent / value)
    return value
