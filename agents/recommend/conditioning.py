"""The covariances between items that are left for one user, given what they have answered."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.models.tastes.evidence import Evidence
from coldstart_gym.models.tastes.observations import Observations, factorise, observe, whiten
from coldstart_gym.models.tastes.parameters import OPINION, SEEN
from coldstart_gym.models.tastes.tables import TasteTables, add_along_links, dot

# OpenBLAS keeps a product of up to so many multiplications on one thread. Waking its others takes far longer than
# a whole turn, since they fight for the cores with those of NumPy's own copy of the library.
UNTHREADED_PRODUCT = 2**18


class Observed(NamedTuple):
    """One user's factorised observations, their number `size`, and the `link_strength` that they are for."""

    observations: Observations
    size: int
    link_strength: float


class Conditioned(NamedTuple):
    """One variable of each of N items, given a user's T observations.

    Attributes:
        coordinates: [R + T, N] its loadings, and then its whitened covariances with the observations.
        variances: [N] what the observations leave of its variance.
        places: [I] where each item stands among the N, or -1.
    """

    variable: int
    items: Ints
    coordinates: Floats32
    variances: Floats32
    places: NDArray[np.int32]


@subroutine
def observed_by(tables: TasteTables, evidence: Evidence, room: Observations, row: int) -> Observed:
    count = observe(room, tables, evidence, row)
    return Observed(room, count, factorise(room, tables, count))


@kernel(fastmath=True)
def condition(tables: TasteTables, user: Observed, variable: int, items: Ints) -> Conditioned:
    rank = tables.rank
    observations = user.observations
    places = np.full(len(tables.rarity), -1, np.int32)
    coordinates = np.zeros((rank + user.size, len(items)), np.float32)
    variances = np.empty(len(items), np.float32)
    for place in range(len(items)):
        places[items[place]] = place
        loadings = tables.columns[variable, items[place]]
        variances[place] = dot(loadings, loadings, rank) + tables.unique_variances[variable, items[place]]
        for factor in range(rank):
            coordinates[factor, place] = loadings[factor]

    for observation in range(user.size):
        covariances = coordinates[rank + observation]
        observed = observations.variables[observation]
        source = observations.items[observation]
        for factor in range(rank):
            loading = tables.columns[observed, source, factor]
            for place in range(len(items)):
                covariances[place] += loading * coordinates[factor, place]
        _add_links(covariances, tables, observed, source, variable, places, user.link_strength)
    whiten(coordinates[rank:], observations.cholesky, user.size)
    for observation in range(user.size):
        for place in range(len(items)):
            variances[place] -= coordinates[rank + observation, place] ** 2
    return Conditioned(variable, items, coordinates, variances, places)


@kernel(fastmath=True)
def covariances_of(tables: TasteTables, sources: Conditioned, targets: Conditioned) -> Floats32:
    """[N, M] given the observations. What an answer says of its own item is no gain, and counts as 0."""
    signed = sources.coordinates.copy()
    for row in range(tables.rank, len(signed)):
        for place in range(signed.shape[1]):
            signed[row, place] = -signed[row, place]
    by_source = signed.T.copy()
    covariances = np.empty((len(by_source), targets.coordinates.shape[1]), np.float32)
    step = max(UNTHREADED_PRODUCT // max(targets.coordinates.size, 1), 1)
    for start in range(0, len(by_source), step):
        np.dot(by_source[start : start + step], targets.coordinates, covariances[start : start + step])
    for place in range(len(covariances)):
        item = sources.items[place]
        _add_links(covariances[place], tables, sources.variable, item, targets.variable, targets.places, 1.0)
        if targets.places[item] >= 0:
            covariances[place, targets.places[item]] = 0
    return covariances


@subroutine
def _add_links(
    covariances: Floats32,
    tables: TasteTables,
    source_variable: int,
    source: int,
    variable: int,
    places: NDArray[np.int32],
    strength: float,
) -> None:
    seen_weight = np.float32(strength) * tables.mixtures[source_variable, source, SEEN]
    opinion_weight = np.float32(strength) * tables.mixtures[source_variable, source, OPINION]
    add_along_links(covariances, places, variable, tables, source, seen_weight, opinion_weight)
