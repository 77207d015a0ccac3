"""64-bit digests that stand in for visitors and clicks. Routes files hold them, so they must never change."""

import hashlib
from collections.abc import Iterable, Sequence

import numpy as np

from coldstart_gym._util.arrays import Ints, Keys
from coldstart_gym.browse.urls import locate, without_query

# The constants of MurmurHash3's final mix.
_MULTIPLIERS = np.uint64(0xFF51AFD7ED558CCD), np.uint64(0xC4CEB9FE1A85EC53)
_SHIFT = np.uint64(33)


def text_digests(texts: Iterable[str]) -> Keys:
    """[texts] a digest of each."""
    digests = (hashlib.blake2b(text.encode(errors="surrogatepass"), digest_size=8).digest() for text in texts)
    return np.frombuffer(b"".join(digests), "<u8").astype(np.uint64)


def page_digests(pages: Iterable[str]) -> Keys:
    """[pages] digests that do not depend on how an address is spelled."""
    return text_digests(locate(name).path for name in pages)


def combined(*columns: Keys | Ints) -> Keys:
    """[rows] one digest of each row of the columns."""
    digests = np.ones(len(columns[0]), np.uint64)
    for column in columns:
        digests += column.astype(np.uint64)
        for multiplier in _MULTIPLIERS:
            digests ^= digests >> _SHIFT
            digests *= multiplier
        digests ^= digests >> _SHIFT
    return digests


def click_digests(pages: Sequence[str], page: Ints, time: Ints, visitor: Keys) -> Keys:
    """[clicks] distinct digests, by which a click is recognised in any log that holds it.

    A log may show a visitor opening a page twice in one second, so equal clicks are numbered. The query is left out,
    so that a click is recognised whichever of its parameters were kept when it was learned.
    """
    digests = combined(visitor, time, page_digests(map(without_query, pages))[page])
    # A stable sort is slow, and only the few equal clicks need one.
    order = np.argsort(digests)
    is_as_next = np.diff(digests[order]) == 0
    equal = np.union1d(order[:-1][is_as_next], order[1:][is_as_next])
    equal = equal[np.argsort(digests[equal], stable=True)]
    repeat = np.zeros(len(digests), np.int64)
    repeat[equal] = np.arange(len(equal)) - digests[equal].searchsorted(digests[equal])
    return combined(digests, repeat)
