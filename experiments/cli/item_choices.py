"""How a command line names items: by id, by title, or by a filter on their attributes."""

import re
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from coldstart_gym._util.errors import InputError

if TYPE_CHECKING:
    from coldstart_gym.agents.serving.search import ItemSearch
    from coldstart_gym.catalogue import Catalogue, ItemId
    from coldstart_gym.interfaces import UserModel

Favourites = Annotated[
    list[str] | None,
    Option("--like", metavar="NAME", help="A favourite item or topic, by its id or name. Repeat for more."),
]
Among = Annotated[Path | None, Option(metavar="FILE", help="Use only the items whose ids are in this file.")]
Conditions = Annotated[
    list[str] | None,
    Option(
        "--where",
        metavar="CONDITION",
        help="Use only the items that meet a condition, such as genres=Comedy, 'genres=Comedy|Drama', "
        "'genres!=Horror' or year=1990..1999. Repeat the flag for more conditions.",
    ),
]
Adventure = Annotated[
    float, Option(help="How adventurous the list is, from 0 (familiar items) to 1 (items that few people know).")
]
Variety = Annotated[
    float,
    Option(help="How varied the list is, from 0 (the plain ranking) to 1. Above 0, no one series fills it."),
]
Repeats = Annotated[bool, Option("--repeats", help="Also recommend what the user has already bought or named.")]

MAX_SUGGESTIONS = 5

_CONDITION = re.compile(r"(?P<name>.+?)(?P<operator>!=|>=|<=|=)(?P<value>.+)")


def find_item(catalogue: "Catalogue", text: str) -> "ItemId":
    """The item with this id, or else the only one that these words name. A slip gets suggestions, and no guess."""
    text = text.strip()
    position = catalogue.index.find(text)
    if position is not None:
        return catalogue.ids.item(position)  # type: ignore[no-any-return]
    if catalogue.titles is None:
        raise InputError(f"the model has no item with the id or title {text!r}")
    search = _search_of(catalogue)
    matches = search.named(text)
    if len(matches) == 1:
        return catalogue.ids.item(matches[0])  # type: ignore[no-any-return]
    closest = matches[:MAX_SUGGESTIONS] if len(matches) else search.find(text, MAX_SUGGESTIONS)
    listed = "; ".join(f"{catalogue.ids[position]}: {catalogue.title(position)}" for position in closest)
    if len(matches):
        raise InputError(f"{text!r} fits {len(matches):,} items; give more of the title, or the id. {listed}")
    raise InputError(f"the model has no item with the id or title {text!r}" + (listed and f". Closest: {listed}"))


def find_item_or_topic(model: "UserModel", text: str) -> "ItemId":
    """The item or topic with this id or name. "Children" is the genre, unless the item of that name is popular."""
    from coldstart_gym.agents.serving.popular import popular_items
    from coldstart_gym.topics.definitions import Source, plain_label

    text = text.strip()
    if topic := model.topics.find(text):
        return topic.id
    namesakes = [topic for topic in model.topics.search(text) if plain_label(topic.name) == plain_label(text)]
    if not namesakes or model.catalogue.index.find(text) is not None:
        return find_item(model.catalogue, text)

    topic = namesakes[0]
    items = [] if model.titles is None else model.item_ids[_search_of(model.catalogue).named(text)].tolist()
    if len(items) == 1 and items[0] in popular_items(model):
        return items[0]  # type: ignore[no-any-return]
    if items and topic.source is Source.WORD:  # whoever types a word of several titles may well mean one of them
        try:
            return find_item(model.catalogue, text)
        except InputError as error:
            raise InputError(f"{error}. For all that have this word, give {topic.id}") from None
    return topic.id


def parse_conditions(catalogue: "Catalogue", conditions: list[str] | None) -> dict[str, Any] | None:
    """The filter behind the `--where` flags. An item must meet all of them."""
    where: dict[str, dict[str, Any]] = {}
    for text in conditions or []:
        parts = _CONDITION.fullmatch(text.strip())
        if parts is None:
            raise InputError(f"--where takes a condition such as genres=Comedy or year=1990..1999, not {text!r}")
        name = catalogue.filters.attribute_named(parts["name"].strip())
        parse = _number_condition if name in catalogue.attributes.numbers else _label_condition
        condition = where.setdefault(name, {})
        for operator, operand in parse(name, parts["operator"], parts["value"].strip()).items():
            if operator in condition and operator not in ("all", "none"):
                raise InputError(f"--where has two conditions of one kind on {name}: join them into one")
            condition[operator] = condition[operator] + operand if operator in condition else operand
    return where or None


def read_among(path: Path | None, encoding: str = "utf-8") -> list[Any] | None:
    """The ids in the file of `--among`."""
    from coldstart_gym.data.items import read_item_list

    return None if path is None else read_item_list(path, encoding=encoding)


def _label_condition(name: str, operator: str, value: str) -> dict[str, Any]:
    labels = [label.strip() for label in value.split("|")]
    if operator == "!=":
        return {"none": labels}
    if operator != "=":
        raise InputError(f"{name} holds labels, so --where takes = or != with it")
    return {"all" if len(labels) == 1 else "any": labels}


def _number_condition(name: str, operator: str, value: str) -> dict[str, Any]:
    try:
        if operator in (">=", "<="):
            return {"min" if operator == ">=" else "max": float(value)}
        if operator == "=" and ".." in value:
            ends = zip(("min", "max"), value.split("..", 1), strict=True)
            return {end: float(number) for end, number in ends if number.strip()}
        return {"any" if operator == "=" else "none": [float(number) for number in value.split("|")]}
    except ValueError:
        raise InputError(f"{name} holds numbers, so --where takes one, or a range such as 1990..1999") from None


@lru_cache(maxsize=1)
def _search_of(catalogue: "Catalogue") -> "ItemSearch":
    from coldstart_gym.agents.serving.search import ItemSearch

    return ItemSearch(catalogue)
