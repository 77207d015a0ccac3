"""The words of an item file's headers, in English. Shops export them in the language of their admin pages."""

import re
from functools import lru_cache

from coldstart_gym.catalogue.translations import english_word
from coldstart_gym.data.tables.columns import header_words

_METAFIELD = re.compile(r"\([\w.-]*metafields[\w.-]*\)")  # as in Shopify's `Color (product.metafields.shopify.color)`


@lru_cache(maxsize=1 << 14)
def english_words(header: str) -> tuple[str, ...]:
    """`Regulärer Preis` gives ("regular", "price"). Numbers are left out, so `IMAGE1` gives ("image",)."""
    words = [word for part in header_words(_METAFIELD.sub("", header)) for word in re.findall(r"\D+", part)]
    return tuple(map(english_word, words))


def english_key(header: str) -> str:
    """The `english_words` as one: `In stock?` and `En stock ?` both give "instock"."""
    return "".join(english_words(header))


def has_word(header: str, words: set[str]) -> bool:
    """Whether one of the header's `english_words` is among `words`."""
    return not words.isdisjoint(english_words(header))
