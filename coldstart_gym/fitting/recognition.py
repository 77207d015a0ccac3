"""Recognising the users whom a model was fitted on, by hashes of their ids and of their ratings."""

import hashlib
import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Ints, Keys
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import fold
from coldstart_gym.catalogue.ids import number_or_text
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitted_users import FittedUsers

# Two people can share a history shorter than this by chance, so where both sides have ids, those alone decide.
DISTINCTIVE_RATINGS = 10

_MOST_WITHOUT_DIGITS = 0.25  # of random ids; where more have no digit, they are names
_DIGIT = re.compile(r"\d")
_TELEPHONE = re.compile(r"\+\d[\d ().-]{6,}")


def origin_of(ratings: Ratings) -> str:
    """What a model says that it was fitted to."""
    users = np.count_nonzero(np.diff(ratings.matrix.indptr))
    return f"fitted to {ratings.matrix.nnz:,} {'choices' if ratings.chosen else 'ratings'} by {users:,} users"


def record_users(ratings: Ratings) -> FittedUsers:
    """What a model keeps of the users in `ratings`. The same ratings always give the same record."""
    sizes = f"{ratings.matrix.shape} {ratings.matrix.nnz}"
    salt = int(_text_hashes([sizes], 0)[0])
    rated = np.diff(ratings.matrix.indptr) > 0
    keeps_ids = ratings.has_user_ids and not _has_personal_ids(ratings)
    ids = _user_hashes(ratings.user_ids[rated] if keeps_ids else (), salt)
    return FittedUsers(salt, np.sort(ids), np.unique(_history_hashes(ratings, salt)[rated]))


def were_fitted(record: FittedUsers, ratings: Ratings) -> Flags:
    """[users] whether each user of `ratings` is in the record, under the same id or with the same ratings."""
    same_history = np.isin(_history_hashes(ratings, record.salt), record.histories)
    if not (ratings.has_user_ids and record.ids.size):
        return same_history
    same_id = np.isin(_user_hashes(ratings.user_ids, record.salt), record.ids)
    distinctive = np.diff(ratings.matrix.indptr) >= DISTINCTIVE_RATINGS
    return np.asarray(same_id | (same_history & distinctive))


def may_miss_users(record: FittedUsers, ratings: Ratings) -> bool:
    """Whether `were_fitted` could overlook somebody whose id was not recorded, and who has since rated more."""
    if record.ids.size or not _has_personal_ids(ratings):
        return False
    return not np.isin(record.histories, _history_hashes(ratings, record.salt)).all()


def _has_personal_ids(ratings: Ratings) -> bool:
    """Tell email addresses, telephone numbers and names. Anybody could guess one, and look for its hash."""
    texts = [user for user in ratings.user_ids if isinstance(user, str)]
    if any("@" in text or _TELEPHONE.fullmatch(text) for text in texts):
        return True
    names = sum(_DIGIT.search(text) is None for text in texts)
    return names > _MOST_WITHOUT_DIGITS * ratings.users


def _user_hashes(user_ids: Iterable[object], salt: int) -> Keys:
    """The same for "007", 7 and "7.0": better to leave out a stranger than to test on a training user."""
    return _text_hashes(map(number_or_text, user_ids), salt)


def _text_hashes(values: Iterable[object], salt: int) -> Keys:
    """Of the values as text, so that the id 7 in a frame is the id "7" in a file."""
    key = salt.to_bytes(8, "little")
    digests = (hashlib.blake2b(str(value).encode(errors="replace"), digest_size=8, key=key) for value in values)
    return np.frombuffer(b"".join(digest.digest() for digest in digests), "<u8").astype(np.uint64)


def _history_hashes(ratings: Ratings, salt: int) -> Keys:
    """[users] of each user's set of (item, rating), whatever the order of the items."""
    matrix = ratings.matrix
    rating_bits = matrix.data.astype(np.float32, copy=False).view(np.uint32)
    items = matrix.indices.astype(np.int32, copy=False)
    return _sum_rows(matrix.indptr.astype(np.int64), items, rating_bits, _text_hashes(ratings.item_ids, salt))


@kernel
def _sum_rows(row_starts: Ints, items: NDArray[np.int32], rating_bits: NDArray[np.uint32], item_hashes: Keys) -> Keys:
    sums = np.empty(len(row_starts) - 1, np.uint64)
    for user in range(len(sums)):
        total = np.uint64(0)
        for entry in range(row_starts[user], row_starts[user + 1]):
            total += fold(item_hashes[items[entry]], rating_bits[entry])
        sums[user] = total
    return sums
