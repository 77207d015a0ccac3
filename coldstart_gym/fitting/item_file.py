"""Join an item file to the ratings."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import listed
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import NO, UNLISTED, ItemFileChoices
from coldstart_gym.data.items import ItemTable, find_items_file, read_items
from coldstart_gym.data.ratings import Ratings, ReadingOptions, read_ratings
from coldstart_gym.models.stored import StoredModel

Model = TypeVar("Model", bound=StoredModel)


def read_ratings_and_items(
    ratings: Any, items: Any, reading: ReadingOptions, **item_options: Any
) -> tuple[Ratings, ItemTable | Catalogue | None]:
    """Read both, each by a column of ids that the other has. `item_options` are keywords of `read_items`."""
    data = _no_ratings(reading) if ratings is None else read_ratings(ratings, **reading.keywords())
    if items is None and ratings is not None:
        items = find_items_file(ratings)
    if items is None or isinstance(items, Catalogue):
        return data, items
    table = read_items(items, encoding=reading.encoding, rated=data.item_ids, **item_options)
    may_change = data.items and reading.item is None and not isinstance(ratings, Ratings)
    if may_change and table.choices is not None and not len(Catalogue(table.ids).known(data.item_ids)):
        # Amazon's reviews name a variant by `asin`, and its item file lists only each `parent_asin`.
        with suppress(InputError):
            data = read_ratings(ratings, **replace(reading, item=table.choices.id_column).keywords())
    return data, table


def _no_ratings(reading: ReadingOptions) -> Ratings:
    """Nobody has chosen anything yet, or with a scale nobody has rated anything."""
    nobody = np.zeros(0, object)
    matrix = csr_array(np.zeros((0, 0), np.float32))
    return Ratings(matrix, nobody, nobody, reading.scale is None, scale=reading.scale, liked_from=reading.liked)


def joined(rated: Catalogue, items: Catalogue, excluded: list[Any]) -> tuple[Catalogue, list[str]]:
    """The `rated` items and then the other `items`, without the `excluded`; and what the user should be told."""
    if len(rated) and not any(rated.index.find(item) is not None for item in items.ids):
        raise InputError(
            f"the item file has none of the items in the ratings, such as {rated.ids[0]!r}; "
            "use the same ids in both, or name their columns with --item and --item-id"
        )
    kept = items.without(excluded)
    whole = rated.merged(kept) if len(rated) else kept
    notes = ["the item file has no titles; --title names their column"] if items.titles is None else []

    if _lists_the_whole_catalogue(items):
        unlisted = np.delete(np.arange(len(whole)), whole.known(items.ids))
        if len(unlisted):
            published = np.array(whole.attributes.published or [""] * len(whole), dtype=object)
            published[unlisted] = UNLISTED
            whole = whole.with_attributes(published=published.tolist())
    if set(items.attributes.in_stock or ()) == {NO}:
        notes.append("the item file has no stock of any item, so the shop is taken not to count its stock")
        whole = whole.with_attributes(in_stock=None)

    if not whole.published.any():
        raise InputError("the item file gives none of the items as published; correct or delete that column")
    return whole, notes + availability_notes(whole)


def remembering_excluded(catalogue: Catalogue, excluded: list[Any]) -> Catalogue:
    """The same catalogue, with a record of the ids that `add_items` must not bring back."""
    choices = (catalogue.attributes.choices or ItemFileChoices())._replace(excluded=tuple(map(str, excluded)))
    return catalogue.with_attributes(choices=choices)


def without_unpublished_questions(model: Model) -> Model:
    """`model`, which asks only about published items, in an environment as in an interview."""
    published = model.catalogue.published
    askable = model.askable[published[model.askable]]
    if not len(askable):
        raise InputError("none of the items to ask about is published; list others with --askable")
    return model if len(askable) == len(model.askable) else model.replace(askable=askable)


def availability_notes(catalogue: Catalogue) -> list[str]:
    """How many items will not be shown, and why."""
    states = np.array(catalogue.attributes.published or [""] * len(catalogue), dtype=object)
    kinds = {
        "are not published, and will not be shown": states == NO,
        "are not described in the item file, and will not be shown": states == UNLISTED,
        "are sold out, and will not be recommended": catalogue.published & ~catalogue.recommendable,
    }
    return [
        f"{mask.sum():,} item(s) {what}: {listed(list(map(str, catalogue.ids[mask])), 5)}"
        for what, mask in kinds.items()
        if mask.any()
    ]


def _lists_the_whole_catalogue(items: Catalogue) -> bool:
    """A table of titles or of stock does. A mapping of some titles, or a table of embeddings alone, may be partial."""
    attributes = items.attributes
    return attributes.choices is not None and (items.titles is not None or bool(attributes.facts()))
