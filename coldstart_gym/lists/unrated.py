"""Items that nobody has rated or bought. Their scores are guesses, so they get a small share of a list at most."""

import re

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import folded

DATE_COLUMN = re.compile(r"year|date|release|publi|created|added|launch")
RECENT_QUANTILE = 0.95  # of the rated items' dates; an unrated item from then on has not had its chance yet

# An item may take only every so-manyeth place of a list.
NEW_SPACING = 5
UNDATED_SPACING = 10
NEVER_SOLD_SPACING = 2**62  # no place, unless nothing else is left


def spacings(catalogue: Catalogue, unrated: Flags) -> Ints:
    """[I] the spacing of each item, which is 1 for a rated one."""
    spacing = np.where(unrated, UNDATED_SPACING, 1)
    for name, dates in catalogue.attributes.numbers.items():
        rated_dates = dates[~unrated & np.isfinite(dates)]
        if DATE_COLUMN.search(folded(name)) and len(rated_dates):
            recent = np.quantile(rated_dates, RECENT_QUANTILE, method="lower")
            spacing[unrated & (dates >= recent)] = NEW_SPACING
            spacing[unrated & (dates < recent)] = NEVER_SOLD_SPACING
            break
    return spacing
