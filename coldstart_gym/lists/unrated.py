"""Items that nobody has rated or bought. Their scores are guesses, so they get a small share of a list at most."""

import re
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.translations import english_name

DATE_COLUMNS = (
    re.compile(r"creat(ed|ion)|added|list(ed|ing)(?!.?price)|launch"),
    re.compile(r"year|date|release|publi"),
)
RECENT_QUANTILE = 0.95  # of the rated items' dates; an unrated item from then on has not had its chance yet
MOST_RECENT_SHARE = 0.5  # of the rated items; if more are of the latest year, being of that year says nothing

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
    dates = _dates(catalogue, ~unrated)
    if dates is not None:
        rated_dates = dates[~unrated & np.isfinite(dates)]
        recent = np.quantile(rated_dates, RECENT_QUANTILE, method="lower")
        is_telling = np.mean(rated_dates >= recent) <= MOST_RECENT_SHARE
        is_new = unrated & (dates >= recent if is_telling else dates > recent)
        trust[is_new] = NEW_TRUST
        places[is_new] = NEW_PLACES
        places[unrated & (dates < recent)] = NEVER_SOLD_PLACES
    return Allowances(trust, places)


def _dates(catalogue: Catalogue, rated: Flags) -> Floats | None:
    """[I] when each item came into the shop or, failing that, came out."""
    for pattern in DATE_COLUMNS:
        for name, dates in catalogue.attributes.numbers.items():
            if pattern.search(english_name(name)) and np.isfinite(dates[rated]).any():
                return dates
    return None
