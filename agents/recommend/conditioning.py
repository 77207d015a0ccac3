"""The covariances between items that are left for one user, given what they have answered."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arithmetic import add_scaled, dot, fill, larger
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, factorise, forget, observe, whiten
from coldstart_gym.models.tastes.tables import TasteTables, along_link

# OpenBLAS keeps a product of up to so many multiplications on one thread. Waking its others takes far longer than
# a whole turn, since they fight for the cores with those of NumPy's own copy of the library.
UNTHREADED_PRODUCT = 2**18


class Observed(NamedTuple):
    """One user's T factorised observations.

    Attributes:
        items, variables: what each observes, in their first T places.
        size: T.
        whitening: [R + T, T] takes a variable's loadings, followed by what links add to its covariances with the
            observations, to its whitened covariances with them.
    """

    items: Ints
    variables: Ints
    size: int
    whitening: Floats32


class Conditioned(NamedTuple):
    """One variable of each of N items, given a user's T observations.

    Attributes:
        coordinates: [N, R + T] its loadings, and then its whitened covariances with the observations.
        variances: [N] what the observations leave of its variance.
        places: [I] where each item stands among the N, or -1.
    """

    variable: int
    items: Ints
    coordinates: Floats32
    variances: Floats32
    places: NDArray[np.int32]


@kernel(fastmath=True)
def observed_by(tables: TasteTables, evidence: Evidence, observations: Observations, row: int) -> Observed:
    """It holds until the buffer of `observations` is used again."""
    count = observe(observations, tables, evidence, row)
    factorise(observations, tables, count)
    forget(observations, count)
    rank = tables.rank
    rows = zeros(count, rank + count)
    for observation in range(count):
        loadings = tables.columns[observations.variables[observation], observations.items[observation]]
        add_scaled(rows[observation], loadings, 1, rank)
        rows[observation, rank + observation] = 1
    whiten(rows, observations.cholesky, count)
    whitening = np.empty((rank + count, count), np.float32)
    for observation in range(count):
        for column in range(rank + count):
            whitening[column, observation] = rows[observation, column]
    return Observed(observations.items, observations.variables, count, whitening)


@kernel(fastmath=True)
def condition(tables: TasteTables, user: Observed, variable: int, items: Ints) -> Conditioned:
    rank = tables.rank
    places = np.empty(len(tables.rarity), np.int32)
    fill(places, -1)
    coordinates = zeros(len(items), rank + user.size)
    for place in range(len(items)):
        places[items[place]] = place
        add_scaled(coordinates[place], tables.columns[variable, items[place]], 1, rank)
    found = np.empty(tables.most_links, np.uint32)
    for observation in range(user.size):
        source = user.items[observation]
        weights = tables.mixtures[user.variables[observation], source]
        for link in _links_into(places, tables, source, found):
            place = places[tables.links.members[link]]
            coordinates[place, rank + observation] += along_link(tables, link, variable, weights)

    whitened = _product(coordinates, user.whitening)
    variances = np.empty(len(items), np.float32)
    for place in range(len(items)):
        own = coordinates[place]
        variance = dot(own, own, rank) + tables.unique_variances[variable, items[place]]
        for observation in range(user.size):
            own[np.uint32(rank + observation)] = whitened[place, observation]
            variance -= whitened[place, observation] ** 2
        variances[place] = variance
    return Conditioned(variable, items, coordinates, variances, places)


@kernel(fastmath=True)
def covariances_of(tables: TasteTables, sources: Conditioned, targets: Conditioned) -> Floats32:
    """[N, M] given the observations. What an answer says of its own item has no value, and counts as 0."""
    signed = np.empty((targets.coordinates.shape[1], len(targets.items)), np.float32)
    for row in range(len(signed)):
        sign = np.float32(1 if row < tables.rank else -1)
        for place in range(signed.shape[1]):
            signed[row, place] = sign * targets.coordinates[place, row]
    covariances = _product(sources.coordinates, signed)
    found = np.empty(tables.most_links, np.uint32)
    for place in range(len(covariances)):
        item = sources.items[place]
        weights = tables.mixtures[sources.variable, item]
        for link in _links_into(targets.places, tables, item, found):
            target = np.uint32(targets.places[np.uint32(tables.links.members[link])])
            covariances[place, target] += along_link(tables, link, targets.variable, weights)
        if targets.places[item] >= 0:
            covariances[place, targets.places[item]] = 0
    return covariances


@kernel(fastmath=True)
def zeros(rows: int, columns: int) -> Floats32:
    """`np.zeros`, which is slow to compile."""
    table = np.empty((rows, columns), np.float32)
    for row in range(rows):
        fill(table[row], 0)
    return table


@kernel(fastmath=True)
def _product(left: Floats32, right: Floats32) -> Floats32:
    product = np.empty((len(left), right.shape[1]), np.float32)
    step = larger(UNTHREADED_PRODUCT // larger(right.size, 1), 1)
    for start in range(0, len(left), step):
        np.dot(left[start : start + step], right, product[start : start + step])
    return product


@subroutine
def _links_into(
    places: NDArray[np.int32], tables: TasteTables, source: int, found: NDArray[np.uint32]
) -> NDArray[np.uint32]:
    """The source's links whose targets have a place, listed in `found`."""
    count = np.uint64(0)
    # Unsigned positions spare numba its test for negative ones, and a branch here would often be mispredicted.
    for link in range(np.uint64(tables.links.starts[source]), np.uint64(tables.links.starts[source + 1])):
        found[count] = link
        count += np.uint64(places[np.uint32(tables.links.members[link])] >= 0)
    return found[:count]
