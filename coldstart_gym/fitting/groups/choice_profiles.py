"""Groups of choosers: BLC's steps for rows that have no rating, as a mixture of multinomials.

A group is its members' shares of each item, so how much somebody buys does not set their group.
"""

import math

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.jit import kernel, subroutine
from coldstart_gym._util.randomness import pick
from coldstart_gym.fitting.groups.tallies import JEFFREYS_COUNT, NO_GROUP, Index, Matrix, Tally

PSEUDO_CHOICES = 1.0  # that shrink a group's share of an item to everybody's


class ChoiceProfiles:
    """Each group's shares of the items, from a tally of its members' choices."""

    loss_per_nat = 0.0  # the likelihood already holds the groups' prior, so the labels' entropy adds nothing

    def __init__(self, cells: Tally) -> None:
        count = cells.count
        popularity = (count.sum(axis=1, keepdims=True) + JEFFREYS_COUNT) / (count.sum() + JEFFREYS_COUNT * len(count))
        expected_count = popularity * count.sum(axis=0)
        rate = popularity * (count + PSEUDO_CHOICES) / (expected_count + PSEUDO_CHOICES)
        self._log_shares = np.log(rate / rate.sum(axis=0))  # [I, G]
        # [I, G] what one member's own choice adds to the log of a share.
        self._own_effects = np.log((count + PSEUDO_CHOICES) / (np.maximum(count - 1, 0) + PSEUDO_CHOICES))
        smoothed_sizes = cells.sizes + 1
        self._log_prior = np.log(smoothed_sizes / smoothed_sizes.sum())

    def reassign(self, matrix: Matrix, labels: Ints, rng: np.random.Generator) -> tuple[Ints, float]:
        """New labels [users] in place of the tallied ones, and minus the log-likelihood of the users' choices.

        Each is drawn from the user's posterior, with their own choices taken out (collapsed Gibbs sampling). Taking
        the likeliest group on two or three purchases would make the groups look far more unlike than they are.
        """
        quantiles = rng.random(len(labels))
        return _draw_groups(
            matrix.indptr, matrix.indices, labels, self._log_prior, self._log_shares, self._own_effects, quantiles
        )

    def losses(self, known: Matrix, held_out: Matrix) -> Floats:
        """[users] minus the log-likelihood of each of the `held_out` choices, given the `known` ones, summed."""
        return _held_out_losses(
            known.indptr, known.indices, held_out.indptr, held_out.indices, self._log_prior, self._log_shares
        )

    def centroids(self) -> Floats:
        """[G, I] the square roots of the shares, which lie at the groups' Hellinger distances."""
        return np.asarray(np.exp(self._log_shares.T / 2))


def likeliest_groups(matrix: Matrix, probabilities: Floats, prior: Floats) -> Ints:
    """[users] the likeliest group under the `probabilities` [I, G] of choosing, or `NO_GROUP` without a choice."""
    tiny = np.finfo(float).tiny
    probabilities = np.maximum(probabilities, tiny)
    log_shares = np.ascontiguousarray(np.log(probabilities / probabilities.sum(axis=0)))
    return _likeliest_groups(matrix.indptr, matrix.indices, np.log(prior + tiny), log_shares)


@kernel
def _draw_groups(
    starts: Index,
    items: Index,
    labels: Ints,
    log_prior: Floats,
    log_shares: Floats,
    own_effects: Floats,
    quantiles: Floats,
) -> tuple[Ints, float]:
    drawn = np.empty(len(labels), np.int64)
    belief = np.empty(len(log_prior))
    loss = 0.0
    for user in range(len(labels)):
        chosen = items[starts[user] : starts[user + 1]]
        _fill_log_joint(chosen, log_prior, log_shares, belief)
        own_group = labels[user]
        if own_group != NO_GROUP:
            for item in chosen:
                belief[own_group] -= own_effects[item, own_group]
        loss -= _softmax_in_place(belief)
        drawn[user] = pick(quantiles[user], belief)
    return drawn, loss


@kernel
def _held_out_losses(
    starts: Index, items: Index, held_out_starts: Index, held_out_items: Index, log_prior: Floats, log_shares: Floats
) -> Floats:
    losses = np.zeros(len(starts) - 1)
    belief = np.empty(len(log_prior))
    for user in range(len(losses)):
        _fill_log_joint(items[starts[user] : starts[user + 1]], log_prior, log_shares, belief)
        _softmax_in_place(belief)
        for item in held_out_items[held_out_starts[user] : held_out_starts[user + 1]]:
            probability = 0.0
            for group in range(len(belief)):
                probability += belief[group] * math.exp(log_shares[item, group])
            losses[user] -= math.log(probability)
    return losses


@kernel
def _likeliest_groups(starts: Index, items: Index, log_prior: Floats, log_shares: Floats) -> Ints:
    labels = np.full(len(starts) - 1, NO_GROUP)
    log_joint = np.empty(len(log_prior))
    for user in range(len(labels)):
        chosen = items[starts[user] : starts[user + 1]]
        if len(chosen):
            _fill_log_joint(chosen, log_prior, log_shares, log_joint)
            labels[user] = log_joint.argmax()
    return labels


@kernel(lean=True, fastmath=True)
def _fill_log_joint(chosen: Index, log_prior: Floats, log_shares: Floats, log_joint: Floats) -> None:
    """Fill `log_joint` [G] with the log-probability of each group together with one user's `chosen` items."""
    for group in range(len(log_joint)):
        log_joint[group] = log_prior[group]
    for item in chosen:
        for group in range(len(log_joint)):
            log_joint[group] += log_shares[item, group]


@subroutine
def _softmax_in_place(values: Floats) -> float:
    """Turn logarithms [G] into probabilities, and return the logarithm of what they summed to."""
    greatest = values.max()
    total = 0.0
    for group in range(len(values)):
        values[group] = math.exp(values[group] - greatest)
        total += values[group]
    for group in range(len(values)):
        values[group] /= total
    return float(greatest + math.log(total))
