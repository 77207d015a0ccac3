"""An interview as JSON: ids and answers, and nothing that a refitted model would outdate."""

import json
from numbers import Integral
from typing import Any, NamedTuple, Self

from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import ItemId

FORMAT_VERSION = 1
MAX_BYTES = 10_000_000

Subject = ItemId | tuple[ItemId, ItemId] | list[ItemId]


def plain_id(item: object) -> ItemId:
    """An id as JSON can hold it."""
    return int(item) if isinstance(item, int | Integral) else str(item)


class Entry(NamedTuple):
    """One answer. A `free` one cost no turn; a `skipped` one said nothing."""

    item: Subject
    answer: Any
    free: bool = False
    skipped: bool = False

    def ids(self) -> list[ItemId]:
        """The one or two ids that it is about."""
        return list(self.item) if isinstance(self.item, tuple | list) else [self.item]

    def plain(self) -> Self:
        """The same in JSON's types."""
        ids = [plain_id(item) for item in self.ids()]
        convert = plain_id if len(ids) == 2 else float
        answer = None if self.answer is None else convert(self.answer)
        return self._replace(item=ids if len(ids) == 2 else ids[0], answer=answer)


class Transcript(NamedTuple):
    """What is stored. `kind` is the kind of answer; `model` is the hash of the model that `prior` was meant for."""

    key: ItemId
    kind: str
    entries: list[Entry]
    exclude: list[ItemId]
    context: str | None
    prior: list[float] | None
    model: str | None

    def to_json(self) -> str:
        """One line, which leaves out whatever is empty."""
        answers = [
            {name: value for name, value in entry._asdict().items() if value is not False} for entry in self.entries
        ]
        extras = {name: value for name in ("exclude", "context", "prior", "model") if (value := getattr(self, name))}
        return json.dumps({"version": FORMAT_VERSION, "key": self.key, "kind": self.kind, "answers": answers} | extras)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Parse text that may have passed through a browser, so trust none of it."""
        try:
            if len(text) > MAX_BYTES:
                raise ValueError(f"it is longer than {MAX_BYTES:,} characters")
            saved = _typed(json.loads(text), dict)
            if _typed(saved["version"], int) > FORMAT_VERSION:
                raise ValueError(f"its format {saved['version']} is newer than this release's: upgrade coldstart-gym")
            return cls(
                _typed(saved["key"], int | str),
                _typed(saved["kind"], str),
                [_entry(_typed(entry, dict)) for entry in _typed(saved["answers"], list)],
                [_typed(item, int | str) for item in _typed(saved.get("exclude", []), list)],
                _typed(saved.get("context"), str | None),
                _typed(saved.get("prior"), list | None),
                _typed(saved.get("model"), str | None),
            )
        except (KeyError, TypeError, ValueError, OverflowError, RecursionError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(f"cannot resume this interview: {cause}") from error


def _entry(saved: dict[str, Any]) -> Entry:
    flags = (_typed(saved.get(name, False), bool) for name in ("free", "skipped"))
    entry = Entry(saved["item"], _typed(saved["answer"], int | float | str | None), *flags)
    if len([_typed(item, int | str) for item in entry.ids()]) not in (1, 2):
        raise ValueError("an answer must be about one id or two")
    return entry.plain()


def _typed(value: Any, kind: Any) -> Any:
    if not isinstance(value, kind):
        raise TypeError(f"it holds a {type(value).__name__} where {getattr(kind, '__name__', kind)} belongs")
    return value
