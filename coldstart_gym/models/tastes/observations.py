"""Answers to our own questions, as observations of the user's variables.

We chose the items, so "haven't seen it" is evidence like any other answer. Conditioning on N observations is the usual
Gaussian formula with their N x N covariance. It is exact for the model's covariance, links included, so the order of
the answers makes no difference and the second book of a series adds little to the first.
"""

import math
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import dot, fill, larger, smaller
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym.models.tastes.evidence import FAVOURED, SCREEN, UNKNOWN, VOLUNTEERED, Evidence
from coldstart_gym.models.tastes.parameters import LIKED, OPINION, SEEN
from coldstart_gym.models.tastes.tables import TasteTables, along_link

BUCKETS = 1024  # of the hash table of observed items: so many that most links lead to an empty one


class Observations(NamedTuple):
    """A buffer for one user's N observations.

    A hash table finds the observations of an item, so that nothing here grows with the catalogue.

    Attributes:
        entries, items, variables, values: [N] the entry behind each, and what it observes.
        latest: [BUCKETS] the latest observation of any item in each bucket, or -1.
        previous: [N] the observation before each in its bucket, or -1.
        cholesky: [N, N] the lower factor of the whole covariance, with noise.
    """

    entries: Ints
    items: Ints
    variables: Ints
    values: Floats32
    latest: Ints
    previous: Ints
    cholesky: Floats32

    @staticmethod
    def empty(tables: TasteTables, evidence: Evidence) -> "Observations":
        """Large enough for any user of `evidence`."""
        return empty_observations(evidence, tables.settings.max_observations)


def within_limit(evidence: Evidence, max_observations: int) -> Evidence:
    """`evidence`, in which the ratings and taps of a user with too many observations count as a history.

    Conditioning takes cubic time, and a history has no limit. Only surplus "not seen" and untapped tiles are left out.
    """
    if 2 * evidence.capacity <= max_observations:
        return evidence
    arrivals = evidence.arrivals
    is_observed = evidence.in_use() & (arrivals != VOLUNTEERED)
    is_tile = arrivals == SCREEN
    is_rating = is_observed & ~is_tile & (evidence.verdicts != UNKNOWN)
    is_tap = is_observed & is_tile & (evidence.verdicts == FAVOURED)
    observations = is_observed.sum(axis=1) + is_rating.sum(axis=1)
    has_too_many = observations >= max_observations
    is_moved = has_too_many[:, None] & (is_rating | is_tap)
    return evidence._replace(arrivals=np.where(is_moved, np.int8(VOLUNTEERED), arrivals))


@kernel
def empty_observations(evidence: Evidence, max_observations: int) -> Observations:
    """`Observations.empty`, for kernels."""
    size = smaller(2 * _most_asked(evidence), max_observations)
    latest = np.empty(BUCKETS, np.int64)
    for bucket in range(BUCKETS):
        latest[bucket] = -1
    return Observations(
        entries=np.empty(size, np.int64),
        items=np.empty(size, np.int64),
        variables=np.empty(size, np.int64),
        values=np.empty(size, np.float32),
        latest=latest,
        previous=np.empty(size, np.int64),
        cholesky=np.empty((size, size), np.float32),
    )


@subroutine
def _most_asked(evidence: Evidence) -> int:
    most = 0
    for row in range(len(evidence.counts)):
        asked = 0
        for entry in range(evidence.counts[row]):
            if evidence.arrivals[row, entry] != VOLUNTEERED:
                asked += 1
        most = larger(most, asked)
    return most


@kernel(lean=True)
def observe(observations: Observations, tables: TasteTables, evidence: Evidence, row: int) -> int:
    """List one user's observations, and return their number. Call `forget` before listing another user's."""
    count = 0
    for entry in range(evidence.counts[row]):
        arrival = evidence.arrivals[row, entry]
        if arrival == VOLUNTEERED or count + 2 > len(observations.items):
            continue
        item = evidence.items[row, entry]
        verdict = evidence.verdicts[row, entry]
        if arrival == SCREEN:
            # An untapped tile is unknown or not liked, and we cannot tell which.
            count = _append(observations, count, entry, item, LIKED, 1.0 if verdict == FAVOURED else 0.0)
            continue
        if tables.tells_seen:
            count = _append(observations, count, entry, item, SEEN, 0.0 if verdict == UNKNOWN else 1.0)
        if tables.tells_opinion and verdict != UNKNOWN:
            count = _append(observations, count, entry, item, OPINION, evidence.opinions[row, entry])
    return count


@subroutine
def forget(observations: Observations, count: int) -> None:
    """Clear the buffer for the next user."""
    for observation in range(count):
        observations.latest[bucket_of(observations.items[observation])] = -1


@subroutine
def bucket_of(item: int) -> np.uint32:
    """Where the hash table keeps the observations of an item. It is unsigned, which makes indexing faster."""
    return np.uint32(item & (BUCKETS - 1))


@subroutine
def _append(observations: Observations, count: int, entry: int, item: int, variable: int, value: float) -> int:
    observations.entries[count] = entry
    observations.items[count] = item
    observations.variables[count] = variable
    observations.values[count] = value
    bucket = bucket_of(item)
    observations.previous[count] = observations.latest[bucket]
    observations.latest[bucket] = count
    return count + 1


@subroutine
def noise_of(tables: TasteTables, variable: int, item: int, count: int) -> float:
    """The variance of the noise in an observation, when there are `count` in all.

    It stands for errors in the covariances, which add up over many answers.
    """
    noise = tables.sampling_noise + tables.settings.misfit_noise * tables.unique_variances[variable, item]
    return float(noise * (1 + count / tables.settings.noise_doubling))


@kernel(lean=True, fastmath=True)
def factorise(observations: Observations, tables: TasteTables, count: int) -> None:
    """Fill `observations.cholesky`.

    Links are measured pair by pair, so they could contradict each other. Those between the observations are then
    left out, since the covariance is always positive definite without them.
    """
    _gather_links(observations, tables, count)
    if not _complete_cholesky(observations, tables, count):
        _clear(observations.cholesky, count)
        _complete_cholesky(observations, tables, count)


@kernel(lean=True, fastmath=True)
def _complete_cholesky(observations: Observations, tables: TasteTables, count: int) -> bool:
    """Add the factors and noise, and factorise in place. False if an observation is left under half of its noise."""
    is_sound = True
    lower = observations.cholesky
    rank = tables.rank
    for one in range(count):
        variable = observations.variables[one]
        item = observations.items[one]
        loadings = tables.columns[variable, item]
        for other in range(one):
            covariance = dot(loadings, tables.columns[observations.variables[other], observations.items[other]], rank)
            covariance += lower[one, other]
            lower[one, other] = (covariance - dot(lower[one], lower[other], other)) / lower[other, other]
        noise = noise_of(tables, variable, item, count)
        variance = dot(loadings, loadings, rank) + tables.unique_variances[variable, item] + noise
        left = variance - dot(lower[one], lower[one], one)
        is_sound &= left >= noise / 2
        lower[one, one] = math.sqrt(larger(left, noise / 2))
    return is_sound


@subroutine
def _clear(matrix: Floats32, count: int) -> None:
    for row in range(count):
        fill(matrix[row, :count], 0)


@subroutine
def _gather_links(observations: Observations, tables: TasteTables, count: int) -> None:
    """Start `observations.cholesky` from the covariance that the links add."""
    _clear(observations.cholesky, count)
    for one in range(count):
        source = observations.items[one]
        weights = tables.mixtures[observations.variables[one], source]
        for link in range(tables.links.starts[source], tables.links.starts[source + 1]):
            target = tables.links.members[link]
            other = observations.latest[bucket_of(target)]
            while other >= 0:
                if observations.items[other] == target:
                    # An item keeps only its strongest links, so either end may be the one that has this link.
                    covariance = along_link(tables, link, observations.variables[other], weights)
                    observations.cholesky[one, other] = covariance
                    observations.cholesky[other, one] = covariance
                other = observations.previous[other]


@subroutine
def whiten(rows: Floats32, cholesky: Floats32, count: int) -> None:
    """Multiply the first `count` rows of a matrix by the inverse of the lower factor, in place."""
    for one in range(count):
        row = rows[one]
        for other in range(one):
            earlier = rows[other]
            factor = cholesky[one, other]
            for column in range(len(row)):
                row[column] -= factor * earlier[column]
        scale = np.float32(1) / cholesky[one, one]
        for column in range(len(row)):
            row[column] *= scale


@subroutine
def solve(values: Floats32, cholesky: Floats32, count: int) -> None:
    """Multiply the first `count` values by the inverse of the covariance, in place."""
    for one in range(count):
        values[one] = (values[one] - dot(cholesky[one], values, one)) / cholesky[one, one]
    for one in range(count - 1, -1, -1):
        solved = values[one] / cholesky[one, one]
        values[one] = solved
        for other in range(one):
            values[other] -= solved * cholesky[one, other]
