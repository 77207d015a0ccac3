"""The operator's topics file: a row for each topic to rename, hide or add. docs/guides/topics.md has an example."""

import difflib
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import printable
from coldstart_gym.catalogue.attributes import folded
from coldstart_gym.data.tables.columns import header_key
from coldstart_gym.data.tables.reader import Column, open_table
from coldstart_gym.topics.definitions import MAX_NAME_LENGTH

MAX_ROWS = 5000
MAX_OWN_TOPICS = 1000
TYPO_LIKENESS = 0.75
SEPARATOR = "|"  # between two labels or ids in a cell

_COLUMNS = (
    Column("topic", ("topic", "topicid", "id")),
    Column("name", ("name", "newname", "rename"), required=False),
    Column("hide", ("hide", "hidden"), required=False),
    Column("labels", ("labels", "label"), required=False),
    Column("items", ("items", "itemids"), required=False),
)
_YES = ("yes", "y", "true", "1", "1.0", "x", "hide", "hidden")
_NO = ("", "no", "n", "false", "0", "0.0")


class TopicEdit(NamedTuple):
    """One row of the file.

    Attributes:
        topic: the id or the name of a topic. With `labels` or `items`, the name of a new one.
        name: what to call it instead, or empty.
        place: the file and the topic, for messages.
    """

    topic: str
    name: str = ""
    hide: bool = False
    labels: tuple[str, ...] = ()
    items: tuple[str, ...] = ()
    place: str = "the topics"


def read_topic_edits(source: Any, *, encoding: str = "utf-8") -> list[TopicEdit]:
    """The rows of a table or frame that change something."""
    file = str(source) if isinstance(source, str | os.PathLike) else "the topics table"
    with open_table(source, _COLUMNS, encoding=encoding) as reader:
        _check_headers(file, reader.header or ())
        table = reader.read(_COLUMNS)
    topics = table.ids["topic"].tolist()
    if len(topics) > MAX_ROWS:
        raise InputError(f"{file} has {len(topics):,} rows; the limit is {MAX_ROWS:,}")
    columns = [
        table.ids[column.role].tolist() if column.role in table.ids else [None] * len(topics) for column in _COLUMNS
    ]
    rows = [
        ["" if cell is None else " ".join(printable(cell).split()) for cell in row]
        for row in zip(*columns, strict=True)
    ]
    edits = [_edit(file, *row) for row in rows]
    edits = list(dict.fromkeys(edit for edit in edits if edit.name or edit.hide or edit.labels or edit.items))
    _check_together(file, edits)
    return edits


def _check_headers(file: str, headers: Sequence[str]) -> None:
    """Other columns are the operator's own notes. But a mistyped "hide" must not pass for one."""
    known = [name for column in _COLUMNS for name in column.names]
    for header in headers:
        key = header_key(header)
        if key not in known and (meant := difflib.get_close_matches(key, known, n=1, cutoff=TYPO_LIKENESS)):
            raise InputError(f"{file} has a column {header!r}; call it {meant[0]}, or something else for a note")


def _edit(file: str, topic: str, name: str, hide: str, labels: str, items: str) -> TopicEdit:
    place = f"{file}, topic {topic or name!r}"
    if folded(hide) not in _YES + _NO:
        raise InputError(f"{place}: hide must be yes, no or empty, not {hide!r}")
    edit = TopicEdit(topic, name, folded(hide) in _YES, _parts(labels), _parts(items), place)
    is_new = bool(edit.labels or edit.items)
    if not topic and is_new and name:
        edit = edit._replace(topic=name)
    elif not topic and (is_new or name or edit.hide):
        raise InputError(f"{place}: the topic column is empty; give a topic's id or name")
    if len(edit.name or (edit.topic if is_new else "")) > MAX_NAME_LENGTH:
        raise InputError(f"{place}: a name has at most {MAX_NAME_LENGTH} characters")
    return edit


def _parts(cell: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, cell.split(SEPARATOR)))))


def _check_together(file: str, edits: list[TopicEdit]) -> None:
    seen = set()
    for edit in edits:
        if folded(edit.topic) in seen:
            raise InputError(f"{edit.place}: two rows change this topic; keep one")
        seen.add(folded(edit.topic))
    own = len([edit for edit in edits if edit.labels or edit.items])
    if own > MAX_OWN_TOPICS:
        raise InputError(f"{file} adds {own:,} topics; the limit is {MAX_OWN_TOPICS:,}")
