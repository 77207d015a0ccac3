"""Groups of choosers: BLC's steps for rows that have no rating, as a mixture of multinomials.

A group is its members' shares of each item, so how much somebody buys does not set their group.
"""

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel
from coldstart_gym.fitting.groups.tallies import Index, Matrix, Tally

PSEUDO_CHOICES = 1.0  # that shrink a group's share of an item to everybody's


class ChoiceProfiles:
    """Each group's shares of the items, from a tally of its members' choices."""

    split_gain = 0.0

    def __init__(self, cells: Tally) -> None:
        count = cells.count
        overall = (count.sum(1, keepdims=True) + 0.5) / (count.sum() + 0.5 * len(count))
        rate = overall * (count + PSEUDO_CHOICES) / (overall * count.sum(0) + PSEUDO_CHOICES)
        self._log_share = np.log(rate / rate.sum(0))
        self._own = np.log((count + PSEUDO_CHOICES) / (np.maximum(count - 1, 0) + PSEUDO_CHOICES))
        self._log_prior = np.log((cells.sizes + 1) / (cells.sizes + 1).sum())

    def move(self, matrix: Matrix, members: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
        """New labels for the tallied users, and minus the log-likelihood of their choices.

        Each is drawn from the user's posterior, with their own choices taken out (collapsed Gibbs sampling). Taking
        the likeliest group on two or three purchases would make the groups look far more unlike than they are.
        """
        draws = rng.random(len(members))
        return _draw(matrix.indptr, matrix.indices, members, self._log_prior, self._log_share, self._own, draws)

    def losses(self, known: Matrix, held: Matrix) -> Floats:
        """[users] minus the log-likelihood of each of the `held` choices, given the `known` ones, summed."""
        return _losses(known.indptr, known.indices, held.indptr, held.indices, self._log_prior, self._log_share)

    def centroids(self) -> Floats:
        """[G, I] points at the groups' Hellinger distances."""
        return np.asarray(np.exp(self._log_share.T / 2))


def likeliest_groups(matrix: Matrix, chances: Floats, prior: Floats) -> Ints:
    """[users] the likeliest group under `chances` [I, G] of choosing, or -1 for a user who chose nothing."""
    tiny = np.finfo(float).tiny
    chances = np.maximum(chances, tiny)
    log_share = np.ascontiguousarray(np.log(chances / chances.sum(0)))
    return _likeliest(matrix.indptr, matrix.indices, np.log(prior + tiny), log_share)


@kernel(fastmath=True, lean=True)
def _log_joint(out: Floats, items: Index, log_prior: Floats, log_share: Floats) -> None:
    for group in range(len(out)):
        out[group] = log_prior[group]
    for item in items:
        for group in range(len(out)):
            out[group] += log_share[item, group]


@kernel
def _normalise(belief: Floats) -> float:
    """Turn logs into chances in place, and return the log of their sum."""
    most, total = belief.max(), 0.0
    for group in range(len(belief)):
        belief[group] = np.exp(belief[group] - most)
        total += belief[group]
    belief /= total
    return float(most + np.log(total))


@kernel
def _draw(
    starts: Index, items: Index, members: Ints, log_prior: Floats, log_share: Floats, own: Floats, draws: Floats
) -> tuple[Ints, float]:
    labels, belief, loss = np.zeros_like(members), np.empty_like(log_prior), 0.0
    for user, member in enumerate(members):
        chosen = items[starts[user] : starts[user + 1]]
        _log_joint(belief, chosen, log_prior, log_share)
        if member >= 0:
            for item in chosen:
                belief[member] -= own[item, member]
        loss -= _normalise(belief)
        left = draws[user]
        while labels[user] < len(belief) - 1 and left >= belief[labels[user]]:
            left -= belief[labels[user]]
            labels[user] += 1
    return labels, loss


@kernel
def _losses(
    starts: Index, items: Index, held_starts: Index, held: Index, log_prior: Floats, log_share: Floats
) -> Floats:
    losses, belief = np.zeros(len(starts) - 1), np.empty_like(log_prior)
    for user in range(len(losses)):
        _log_joint(belief, items[starts[user] : starts[user + 1]], log_prior, log_share)
        _normalise(belief)
        for item in held[held_starts[user] : held_starts[user + 1]]:
            chance = 0.0
            for group in range(len(belief)):
                chance += belief[group] * np.exp(log_share[item, group])
            losses[user] -= np.log(chance)
    return losses


@kernel
def _likeliest(starts: Index, items: Index, log_prior: Floats, log_share: Floats) -> Ints:
    labels, belief = np.full(len(starts) - 1, -1), np.empty_like(log_prior)
    for user in range(len(labels)):
        if starts[user] < starts[user + 1]:
            _log_joint(belief, items[starts[user] : starts[user + 1]], log_prior, log_share)
            labels[user] = belief.argmax()
    return labels
