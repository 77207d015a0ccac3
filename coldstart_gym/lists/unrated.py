"""Items that nobody has rated or bought. Their scores are guesses, so they get a small share of a list at most."""

import re
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded

DATE_COLUMN = re.compile(r"year|date|release|publi|created|added|launch")
RECENT_QUANTILE = 0.95  # of the rated items' dates; an unrated item from then on has not had its chance yet

# Of every ten places, how many may have gone to unrated items once an item of each kind has taken one.
NEW_PLACES = 2
UNDATED_PLACES = 1
NEVER_SOLD_PLACES = 0
# What a guessed score counts for. An item without a date is as likely to be one that nobody wants as to be new.
NEW_TRUST = 1.0
UNDATED_TRUST = 0.4


class Allowances(NamedTuple):
    """What a list allows each item.

    Attributes:
        trust: [I] multiplies its score.
        places: [I] as above, or -1 for a rated item, which has no such limit.
    """

    trust: Floats32
    places: Ints


def allowances(catalogue: Catalogue, unrated: Flags) -> Allowances:
    """Where the item file has dates, they tell a new item from one that was never sold."""
    trust = np.where(unrated, UNDATED_TRUST, 1).astype(np.float32)
    places = np.where(unrated, UNDATED_PLACES, -1)
    for name, dates in catalogue.attributes.numbers.items():
        rated_dates = dates[~unrated & np.isfinite(dates)]
        if DATE_COLUMN.search(folded(name)) and len(rated_dates):
            recent = np.quantile(rated_dates, RECENT_QUANTILE, method="lower")
            is_new = unrated & (dates >= recent)
            trust[is_new] = NEW_TRUST
            places[is_new] = NEW_PLACES
            places[unrated & (dates < recent)] = NEVER_SOLD_PLACES
            break
    return Allowances(trust, places)
