"""`WordIndex`: the items that have a word in their title or description."""

from collections import defaultdict
from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints, union
from coldstart_gym._util.memory import without_garbage_collection
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.catalogue.attributes import merge_cells
from coldstart_gym.topics.definitions import plain_label

if TYPE_CHECKING:
    from scipy.sparse import csc_array

    from coldstart_gym.catalogue.features import Features

MOST_DESCRIBED_ITEMS = 25_000  # whose descriptions are searched for a word that a user names


class WordIndex:
    """It is built at its first use, and every narrowed copy of a model's topics shares it.

    Args:
        popularity: [I] in a large catalogue, only the best-known items' descriptions are read.
    """

    def __init__(self, catalogue: Catalogue, popularity: Floats32 | None) -> None:
        self._catalogue = catalogue
        self._popularity = popularity

    def find(self, plain: str, texts: Collection[str]) -> tuple[str, Ints] | None:
        """A `plain_label`'s spelling in the columns named `texts`, and the items that have it there, if any do."""
        features = self._features
        if features is None:
            return None
        columns = [column for column in self._columns.get(plain, ()) if features.names[column][0] in texts]
        if not columns:
            return None
        spelling = min(features.names[column][1] for column in columns)
        return spelling, union([self._items_by_word[:, columns].nonzero()[0].astype(np.int64)])

    @cached_property
    def _features(self) -> "Features | None":
        from coldstart_gym.catalogue.features import make_features

        catalogue = self._catalogue
        if len(catalogue) <= MOST_DESCRIBED_ITEMS or self._popularity is None:
            return catalogue.named_features
        best_known = np.argsort(-self._popularity, kind="stable")[:MOST_DESCRIBED_ITEMS]
        texts = {
            name: merge_cells(None, [cells[item] for item in best_known.tolist()], best_known, len(catalogue), "")
            for name, cells in catalogue.attributes.texts.items()
        }
        with without_garbage_collection():
            return make_features(Attributes(texts=texts), catalogue.titles)

    @cached_property
    def _items_by_word(self) -> "csc_array":
        """The features by columns, so that one word's items are found without a pass over all the items."""
        assert self._features is not None
        return self._features.matrix.tocsc()

    @cached_property
    def _columns(self) -> dict[str, list[int]]:
        """The columns of the features for each word, singular or plural."""
        assert self._features is not None
        columns = defaultdict(list)
        with without_garbage_collection():
            for column, ((_, word), kind) in enumerate(zip(self._features.names, self._features.kinds, strict=True)):
                if kind == "word":
                    columns[plain_label(word)].append(column)
        return columns
