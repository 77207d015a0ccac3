"""What a model stores about a topic beside its numbers: a key that outlasts a refit, a name, and where it came from."""

import re
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from coldstart_gym._util.arrays import Ints, union
from coldstart_gym.catalogue import Catalogue, ItemId
from coldstart_gym.catalogue.attributes import PATH_SEPARATOR, YES, folded

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_NAME_LENGTH = 120

LEARNED_KEY = re.compile(r"like:(?P<level>\d{1,2}):(?P<item>.+)", re.DOTALL)
WORD_KEY = re.compile(r"word:(?P<word>\w+)")
LABEL_KEY = re.compile(r"(?P<attribute>[^=]+)=(?P<label>.+)", re.DOTALL)
_PLURAL_ENDING = re.compile(r"(?<=x)es$|(?<=[cs]h)es$|(?<=ss)es$|(?<=\w\w[^s])s$")


class Source(StrEnum):
    """Where a topic comes from."""

    LABEL = "label"
    LEARNED = "learned"
    OPERATOR = "operator"
    WORD = "word"


class Definition(NamedTuple):
    """A topic without its items.

    Attributes:
        key: its id, without the prefix.
        labels: each an attribute and a label. An item with any of them is in the topic, also one that is added later.
        level: of a learned topic, from 1 for the broadest. The topics of a level share out the catalogue.
    """

    key: str
    name: str
    source: Source
    labels: tuple[tuple[str, str], ...] = ()
    level: int = 0

    @classmethod
    def of_label(cls, attribute: str, spellings: list[str]) -> Self:
        """The topic of one label. Its commonest spelling comes first."""
        labels = tuple((attribute, label) for label in spellings)
        return cls(f"{attribute}={spellings[0]}", label_name(attribute, spellings[0]), Source.LABEL, labels)

    @classmethod
    def learned(cls, level: int, example: ItemId, name: str) -> Self:
        """The key names the topic's first example. After a refit it finds whichever topic then holds that item."""
        return cls(f"like:{level}:{example}", name, Source.LEARNED, level=level)


def labelled_items(catalogue: Catalogue, labels: Iterable[tuple[str, str]]) -> Ints:
    """The positions of the items that have any of these `labels`, each an attribute and a label."""
    found = [
        catalogue.filters.label_index(attribute).positions(label)
        for attribute, label in labels
        if attribute in catalogue.attributes.labels
    ]
    return union(found)


def membership_matrix(members: Sequence[Ints], items: int) -> "csr_array":
    """[T, I] ones at the positions of each topic's `members`."""
    from scipy.sparse import csr_array

    starts = np.cumsum([0, *map(len, members)])
    columns = np.concatenate([np.zeros(0, np.int64), *members])
    return csr_array((np.ones(len(columns), np.float32), columns, starts), shape=(len(members), items))


def label_name(attribute: str, label: str) -> str:
    """A label as a tile shows it: "Mugs" for "Home > Mugs", "Vegan" for a yes under vegan, and "Age 3" for a 3."""
    name = label.rpartition(PATH_SEPARATOR)[2]
    if folded(name) in (YES, "true", "y"):
        name = attribute
    elif not any(map(str.isalpha, name)):
        name = f"{attribute} {name}"
    return sentence_case(name.replace("_", " "))[:MAX_NAME_LENGTH]


def sentence_case(text: str) -> str:
    """`text` with a capital first letter, unless it has capitals of its own, as "iPhone" has."""
    return text[:1].upper() + text[1:] if text.islower() else text


def plain_label(label: str) -> str:
    """What the spellings of one label share: "Social_networks" and "social network" are both "socialnetwork"."""
    joined = re.sub(r"[\s_.'\u2019-]+", "", folded(label))
    singular = _PLURAL_ENDING.sub("", joined)
    return re.sub("ie$", "y", singular)  # "documentaries" and "documentary", but also "movies" and "movie"
