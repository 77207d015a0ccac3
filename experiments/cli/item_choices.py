"""How a command line names items: by id, by title, or by a filter on their attributes."""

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
    if model.catalogue.index.find(text) is not None:  # before any search, which first builds an index of words
        return find_item(model.catalogue, text)
    namesakes = [topic for topic in model.topics.search(text) if plain_label(topic.name) == plain_label(text)]
    if not namesakes:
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


def read_among(path: Path | None, encoding: str = "utf-8") -> list[Any] | None:
    """The ids in the file of `--among`."""
    from coldstart_gym.data.items import read_item_list

    return None if path is None else read_item_list(path, encoding=encoding)


@lru_cache(maxsize=1)
def _search_of(catalogue: "Catalogue") -> "ItemSearch":
    from coldstart_gym.agents.serving.search import ItemSearch

    return ItemSearch(catalogue)
