"""Analytics exports name a user only after they sign in, and give every row the id of its browser or device."""

from collections.abc import Collection

import numpy as np

from coldstart_gym.data.tables import names
from coldstart_gym.data.tables.columns import Column, header_key
from coldstart_gym.data.tables.reader import Ids, TableReader


def visitor_columns(reader: TableReader, taken: Collection[int]) -> list[Column]:
    """The column of visitors, if the table has one beside its users."""
    keys = [header_key(name) for name in reader.header or ()]
    found = [keys.index(name) for name in names.VISITOR if name in keys and keys.index(name) not in taken]
    return [Column("visitor", given=at + 1) for at in found[:1]]


def with_visitors(users: Ids, visitors: Ids) -> Ids:
    """Give a row without a user to the one who signed in on its device, or else to the visitor as a new user."""
    user_of_visitor = np.full(len(visitors.values) + 1, -1, np.int32)  # the last is for the rows without a visitor
    is_signed_in = (users.codes >= 0) & (visitors.codes >= 0)
    user_of_visitor[visitors.codes[is_signed_in]] = users.codes[is_signed_in]
    guests = np.flatnonzero(user_of_visitor[:-1] < 0)
    user_of_visitor[guests] = len(users.values) + np.arange(len(guests))

    guest_ids = visitors.values[guests].tolist()
    if not set(map(str, guest_ids)).isdisjoint(map(str, users.values)):
        guest_ids = [f"visitor {guest}" for guest in guest_ids]
    codes = np.where(users.codes >= 0, users.codes, user_of_visitor[visitors.codes])
    return Ids(codes, np.array([*users.values, *guest_ids], dtype=object))
