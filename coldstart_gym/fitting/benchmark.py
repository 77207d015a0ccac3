"""From ratings to a benchmark: who is fitted on, who is met in each split, and which items are held back.

Half of the users fit the model and are never met, so nobody's own ratings flatter the belief about them, not even in
training. A user's part follows from a hash of their id, so it stays the same as the file grows or is reordered.
"""

import hashlib
from typing import TYPE_CHECKING, Any

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.stored import StoredModel
from coldstart_gym.models.tastes.model import TasteModel

if TYPE_CHECKING:
    from coldstart_gym.data.ratings.matrix import Ratings

FITTED_SHARE = 0.5
# The part of the remaining users that each split holds, as an interval of their hashes.
SPLITS = {"train": (0.0, 0.4), "validation": (0.4, 0.6), "test": (0.6, 1.0)}
MAX_ASKABLE = 500  # few enough for a policy with an output for each action


def is_fitted(ratings: "Ratings") -> Flags:
    """[users] who belongs to the half that the model is fitted on."""
    return user_quantiles(ratings, b"fit") < FITTED_SHARE


def in_split(ratings: "Ratings", split: str) -> Flags:
    """[users] who belongs to one of `SPLITS`, of users whom the model was not fitted on."""
    low, high = SPLITS[split]
    quantiles = user_quantiles(ratings, b"split")
    return (low <= quantiles) & (quantiles < high)


def fit_to_half(ratings: "Ratings", items: Any = None) -> UserModel:
    """The taste model of the users who are `is_fitted`. `items` is as in `fit`."""
    from coldstart_gym.fitting.pipeline import fit

    fitted = is_fitted(ratings)
    if fitted.all() or not fitted.any():
        raise InputError(f"{ratings.users} user(s) are too few to fit a model to some and meet the others")
    return fit(ratings.select_users(fitted), groups=1, items=items, topics=False).part(TasteModel)


def with_items_held_back(model: UserModel, held_back: Ints | None = None) -> UserModel:
    """The part of `model` that recommends, with questions that leave enough items to judge it on.

    A model that can ask about more than `MAX_ASKABLE` items, or half of all, keeps every second one in the order of
    its recommendations to a new user. Popular items are then both asked about and judged.

    Args:
        held_back: the positions of the items that must not be asked about, instead.
    """
    if model.has_part(TasteModel):
        model = model.part(TasteModel)
    askable = model.questions.askable
    if held_back is not None:
        kept = askable[~np.isin(askable, held_back)]
    elif len(askable) > min(MAX_ASKABLE, model.items // 2):
        best_first = model.favourites(askable)
        kept = np.sort(best_first[1::2][:MAX_ASKABLE])
    else:
        kept = askable
    if len(kept) == len(askable) or not isinstance(model, StoredModel):
        return model
    if not len(kept):
        raise InputError(f"that leaves {model.name} no item to ask about: hold back fewer")
    return model.replace(askable=kept)


def user_quantiles(ratings: "Ratings", purpose: bytes) -> Floats:
    """[users] a number from 0 to 1 for each id. The id 7 in a frame gets that of "7" in a file."""
    names = (str(user).encode(errors="replace") for user in ratings.user_ids)
    digests = b"".join(hashlib.blake2b(name, digest_size=4, person=purpose).digest() for name in names)
    return np.frombuffer(digests, "<u4").astype(np.float64) / 2**32
