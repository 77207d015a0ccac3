"""From a user's evidence to their taste: the history first, and then what the asked answers add to it."""

from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arithmetic import add_scaled, dot, fill
from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.references import by_reference
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.models.tastes.evidence import VOLUNTEERED, Evidence
from coldstart_gym.models.tastes.history import add_volunteered, history_size, interpolate_weights, set_popularity
from coldstart_gym.models.tastes.observations import (
    Observations,
    bucket_of,
    empty_observations,
    factorise,
    forget,
    observe,
    solve,
    whiten,
    within_limit,
)
from coldstart_gym.models.tastes.tables import TasteTables, along_link

USERS_PER_BLOCK = 512  # enough to be worth a thread


@by_reference
class TastePosterior(NamedTuple):
    """What is believed about B users.

    Attributes:
        tastes: [B, D] as `tables.py` describes them.
        link_weights: [B, T, 2] what each entry passes along the links of its item's two variables.
        explained: [B, R] the share of each factor's variance that the asked answers have removed. Only a summary
            needs it, so it is [B, 0] unless it was asked for.
    """

    tastes: Floats32
    link_weights: Floats32
    explained: Floats32

    @classmethod
    def empty(cls, tables: TasteTables, evidence: Evidence, *, with_explained: bool = False) -> "TastePosterior":
        """Zeros for the users of `evidence`."""
        size = len(evidence.counts)
        return cls(
            np.zeros((size, tables.columns.shape[2]), np.float32),
            np.zeros((size, evidence.capacity, 2), np.float32),
            np.zeros((size, tables.rank if with_explained else 0), np.float32),
        )


def infer(posterior: TastePosterior, tables: TasteTables, evidence: Evidence, priors: Floats32, rows: Ints) -> None:
    """Bring the `posterior` of some `rows` up to date. `priors` [B, R] are the factors expected before any answer."""
    evidence = within_limit(evidence, tables.settings.max_observations)
    if len(rows) <= USERS_PER_BLOCK:
        _infer(posterior, tables, evidence, priors, rows)
        return

    def infer_block(block: slice) -> None:
        _infer(posterior, tables, evidence, priors, rows[block])

    for_each_block(infer_block, len(rows), block_size=USERS_PER_BLOCK)


@kernel
def _infer(posterior: TastePosterior, tables: TasteTables, evidence: Evidence, priors: Floats32, rows: Ints) -> None:
    observations = empty_observations(evidence, tables.settings.max_observations)
    weights = np.empty(tables.history_weights.shape[1], np.float32)
    whitened = np.empty((len(observations.items), tables.rank), np.float32)
    for row in rows:
        _read_history(posterior, tables, evidence, row, priors[row], weights)
        _read_answers(posterior, tables, evidence, row, observations, whitened)


@kernel(lean=True, fastmath=True)
def _read_history(
    posterior: TastePosterior,
    tables: TasteTables,
    evidence: Evidence,
    row: int,
    prior: Floats32,
    weights: Floats32,
) -> None:
    size = history_size(tables, evidence, row)
    if size.entries:
        interpolate_weights(weights, tables, size.length)
    else:
        fill(weights, 0)
    taste = posterior.tastes[row]
    fill(taste, 0)
    context_length = tables.settings.context_length
    add_scaled(taste, prior, context_length / (context_length + size.length), len(prior))
    set_popularity(taste, weights, size)
    for entry in range(evidence.counts[row]):
        link_weights = posterior.link_weights[row, entry]
        fill(link_weights, 0)
        if evidence.arrivals[row, entry] == VOLUNTEERED:
            add_volunteered(taste, link_weights, tables, evidence, row, entry, weights, size)


@kernel(lean=True, fastmath=True)
def _read_answers(
    posterior: TastePosterior,
    tables: TasteTables,
    evidence: Evidence,
    row: int,
    observations: Observations,
    whitened: Floats32,
) -> None:
    count = observe(observations, tables, evidence, row)
    _subtract_expected(observations, count, posterior, tables, evidence, row)
    factorise(observations, tables, count)
    weights = observations.values
    solve(weights, observations.cholesky, count)

    rank = tables.rank
    for observation in range(count):
        entry = observations.entries[observation]
        variable = observations.variables[observation]
        item = observations.items[observation]
        loadings = tables.columns[variable, item]
        weight = weights[observation]
        add_scaled(posterior.tastes[row], loadings, weight, rank)
        add_scaled(posterior.link_weights[row, entry], tables.mixtures[variable, item], weight, 2)
        for factor in range(rank):
            whitened[observation, factor] = loadings[factor]

    explained = posterior.explained[row]
    if len(explained):
        whiten(whitened, observations.cholesky, count)
        fill(explained, 0)
        for observation in range(count):
            for factor in range(rank):
                explained[factor] += whitened[observation, factor] ** 2
    forget(observations, count)


@subroutine
def _subtract_expected(
    observations: Observations, count: int, posterior: TastePosterior, tables: TasteTables, evidence: Evidence, row: int
) -> None:
    """Leave only the surprise in each observed value: what the history and the prior did not foresee."""
    taste = posterior.tastes[row]
    for observation in range(count):
        columns = tables.columns[observations.variables[observation], observations.items[observation]]
        observations.values[observation] -= dot(taste, columns, len(taste))
    if count == 0:
        return
    for entry in range(evidence.counts[row]):
        if evidence.arrivals[row, entry] != VOLUNTEERED:
            continue
        source = evidence.items[row, entry]
        weights = posterior.link_weights[row, entry]
        for link in range(tables.links.starts[source], tables.links.starts[source + 1]):
            target = tables.links.members[link]
            observation = observations.latest[bucket_of(target)]
            while observation >= 0:
                if observations.items[observation] == target:
                    variable = observations.variables[observation]
                    observations.values[observation] -= along_link(tables, link, variable, weights)
                observation = observations.previous[observation]
