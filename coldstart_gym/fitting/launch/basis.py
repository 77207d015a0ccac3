"""Whether a fit needs pseudo-users, and what it then rests on."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from coldstart_gym._util.errors import InputError
from coldstart_gym._util.text import listed
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.groups.estimates import rating_levels
from coldstart_gym.fitting.launch.popularity import PriorPopularity, prior_popularity
from coldstart_gym.fitting.recognition import origin_of

# Pseudo-users are gone once there are so many ratings in all, or so many an item from so many users with several.
ENOUGH_RATINGS = 10_000
ENOUGH_PER_ITEM = 10
ENOUGH_USERS = 20

MAX_CORE_ITEMS = 20_000  # every two of these are compared. Any others are ranked as new items are.
CUSTOMARY_SCALES = ((1.0, 5.0), (0.5, 5.0), (0.0, 5.0), (1.0, 10.0), (0.0, 10.0), (-10.0, 10.0), (0.0, 100.0))


class Basis(NamedTuple):
    """What the catalogue gives a fit.

    Attributes:
        catalogue: all items, the rated ones first.
        core: its first items, which are those that pseudo-users know.
        popularity: of all items.
        share: from 1 with no ratings to 0 with enough of them.
    """

    catalogue: Catalogue
    core: Catalogue
    popularity: PriorPopularity
    share: float

    def origin(self, data: Ratings) -> str:
        """What a model says that it rests on."""
        features = self.core.named_features
        assert features is not None
        columns = list(dict.fromkeys(column for column, _ in features.names))
        guess = f"guessed from the catalogue ({listed(columns)}"
        guess += f"; popularity from {self.popularity.column})" if self.popularity.column else ")"
        return f"{guess} and {origin_of(data)}" if data.matrix.nnz else f"{guess}, with no ratings"


def basis_of(data: Ratings, catalogue: Catalogue) -> Basis | None:
    """None if the ratings are enough by themselves, or if the `catalogue` has nothing to add to them."""
    share = prior_share(data, len(catalogue))
    if not share:
        return None
    popularity = prior_popularity(catalogue)
    core = catalogue
    if len(catalogue) > (size := max(MAX_CORE_ITEMS, data.items)):
        luck = np.random.default_rng(0).random(len(catalogue))
        is_core = np.zeros(len(catalogue), np.bool_)
        is_core[np.lexsort((luck, -popularity.raters, np.arange(len(catalogue)) >= data.items))[:size]] = True
        order = np.argsort(~is_core, kind="stable")
        catalogue, core = catalogue.select(order), catalogue.select(order[:size])
        popularity = popularity._replace(raters=popularity.raters[order])
    if core.named_features is not None:
        return Basis(catalogue, core, popularity, share)
    if not data.matrix.nnz:
        raise InputError(
            "without ratings, a fit needs to know which items are alike, and no two items share a label or a word; "
            "add a column of categories, tags or descriptions to the item file, or give embeddings"
        )
    return None


def prior_share(data: Ratings, items: int) -> float:
    """How far a fit to these ratings of a catalogue of so many `items` still rests on that catalogue, from 0 to 1."""
    ratings = data.matrix.nnz
    users = np.count_nonzero(np.diff(data.matrix.indptr) > 1)
    progress = max(ratings / ENOUGH_RATINGS, min(ratings / (ENOUGH_PER_ITEM * items), users / ENOUGH_USERS))
    return float(max(1 - progress, 0) ** 2)


def on_customary_scale(data: Ratings) -> Ratings:
    """A few ratings may all be 4s and 5s, and a scale of those alone would make a 4 the worst answer."""
    if data.chosen or data.scale is not None:
        return data
    values = data.matrix.data
    low, high = (values.min(), values.max()) if len(values) else CUSTOMARY_SCALES[0]
    if high <= 1 and low < high:  # thumbs up and down
        return data
    fitting = [scale for scale in CUSTOMARY_SCALES if scale[0] <= low and high <= scale[1]]
    return replace(data, scale=fitting[0]) if fitting else data


def one_group(data: Ratings, basis: Basis) -> dict[str, Any]:
    """The arguments of a `GroupModel` of all items, for users too few to tell apart. Every rating is equally likely."""
    raters = basis.popularity.raters + np.bincount(data.matrix.indices, minlength=len(basis.catalogue))
    seen = (raters / raters.sum() * ENOUGH_PER_ITEM).clip(max=0.5)[None]
    if data.chosen:
        return {"answers": "chosen", "seen": seen, "mean": seen, "variance": seen * (1 - seen), "scale": (0, 1)}
    scale = data.scale or (float(data.matrix.data.min()), float(data.matrix.data.max()))
    whole_stars = np.arange(np.floor(scale[0]) + 1, scale[1]).tolist() if scale in CUSTOMARY_SCALES else ()
    levels = rating_levels(np.append(data.matrix.data, np.array([*scale, *whole_stars], np.float32)))
    return {
        "answers": "ratings" if levels is None else "stars",
        "seen": seen,
        "mean": np.full(seen.shape, np.mean(scale)),
        "variance": np.full(seen.shape, np.ptp(scale) ** 2 / 12),
        "scale": scale,
        "levels": levels,
        "unseen": True,
    }
