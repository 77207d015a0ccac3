"""BLC clustering (Checco, Bianchi and Leith, 2017): users in groups that share their mean ratings."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy.special import entr

from coldstart_gym._util.arrays import Ints
from coldstart_gym.fitting.groups.choice_profiles import ChoiceProfiles
from coldstart_gym.fitting.groups.rating_profiles import RatingProfiles
from coldstart_gym.fitting.groups.splits import leanings, merge
from coldstart_gym.fitting.groups.tallies import Matrix, group_sizes, tally

MAX_PASSES = 10
SETTLED = 0.01  # the share of users that may still move
MAX_RETRIES = 6
WORTH_RETRYING = 0.0005  # the share of the loss that one of the last two retries must have saved
MOST_ADDED_LOSS = 0.01
SEARCH_RATINGS = 4_000_000
SEARCH_ITEMS = 20_000
SEARCH_USERS_PER_GROUP = 500
USERS_PER_GROUP = 5


@dataclass(frozen=True)
class Clusterer:
    """BLC's steps on one matrix [users, I] of ratings or choices. Every user gets a label, even without ratings."""

    matrix: Matrix
    chosen: bool
    rng: np.random.Generator

    def cluster(self, groups: int) -> Ints:
        """[users] labels of exactly `groups` usable groups. Large data is searched on a sample."""
        rows, columns = search_sample(self.matrix, groups, self.rng)
        if (len(rows), len(columns)) == self.matrix.shape:
            return self._search(groups)
        labels = np.full(self.matrix.shape[0], -1)
        labels[rows] = Clusterer(self.matrix[rows][:, columns], self.chosen, self.rng)._search(groups)
        return self.settle(labels, groups, passes=3)[0]

    def doublings(self, most: int) -> Iterator[tuple[int, Ints]]:
        """Yield the labels of 2, 4, 8, ... groups, until there are `most` or more."""
        groups, labels = 1, np.zeros(self.matrix.shape[0], np.int64)
        while groups < most:
            groups, labels = 2 * groups, self._double(labels, groups)
            yield groups, labels

    def settle(self, labels: Ints, groups: int, passes: int = MAX_PASSES) -> tuple[Ints, float]:
        """Alternate BLC's two steps until few users move. Return the labels and their loss."""
        for _ in range(passes):
            before = labels
            best, loss = self.profiles(before, groups).move(self.matrix, before, self.rng)
            labels = self._refill(np.where(best >= 0, best, np.maximum(before, 0)), groups)
            if np.mean(labels != before) < SETTLED:
                break
        return labels, loss

    def profiles(self, labels: Ints, groups: int) -> RatingProfiles | ChoiceProfiles:
        """Describe the groups that `labels` [users] make."""
        return (ChoiceProfiles if self.chosen else RatingProfiles)(tally(self.matrix, labels, groups))

    def _search(self, groups: int) -> Ints:
        """Grow to size, then clone and merge back while that helps.

        Cloning every group alike leaves some true groups joined and others cut in two, which no single user's move
        can mend.
        """
        if groups == 1:
            return np.zeros(self.matrix.shape[0], np.int64)
        *_, (grown, labels) = self.doublings(groups)
        labels, loss = self.settle(merge(labels, self.profiles(labels, grown).centroids(), groups, 0), groups)
        idle = 0
        for _ in range(MAX_RETRIES):
            retried, new_loss, saved = self._retry(labels, loss, groups)
            if saved > 0:
                labels, loss = retried, new_loss
            idle = 0 if saved > WORTH_RETRYING * loss else idle + 1
            if idle == 2:
                break
        return labels

    def _retry(self, labels: Ints, loss: float, groups: int) -> tuple[Ints, float, float]:
        """Clone every group and merge back. Return the new labels, their loss, and what they save.

        The labels' entropy counts as loss, which spares small true groups. Where the ratings say little it would merge
        nearly everybody, so a merge that raises the error markedly is done again without it.
        """
        doubled = self._double(labels, groups)
        profiles = self.profiles(doubled, 2 * groups)
        for split_gain in (profiles.split_gain, 0):
            retried, new_loss = self.settle(merge(doubled, profiles.centroids(), groups, split_gain), groups)
            if new_loss <= (1 + MOST_ADDED_LOSS) * loss:
                break
        entropy, new_entropy = (entr(group_sizes(each, groups) / len(each)).sum() for each in (labels, retried))
        return retried, new_loss, loss - new_loss + split_gain * len(labels) * (entropy - new_entropy)

    def _double(self, labels: Ints, groups: int) -> Ints:
        leaning = leanings(self.matrix, labels, groups, self.chosen, self.rng)
        return self.settle(labels + groups * (leaning > 0), 2 * groups)[0]

    def _refill(self, labels: Ints, groups: int) -> Ints:
        """Give each group that has all but emptied one half of the largest group."""
        share = len(labels) // groups
        least = max(min(USERS_PER_GROUP, share // 2), share // 50)
        sizes = group_sizes(labels, groups)
        if sizes.min() >= least:
            return labels
        leaning = leanings(self.matrix, labels, groups, self.chosen, self.rng)
        for small in np.flatnonzero(sizes < least):
            members = np.flatnonzero(labels == group_sizes(labels, groups).argmax())
            labels[members[np.argsort(leaning[members], kind="stable")[: len(members) // 2]]] = small
        return labels


def search_sample(matrix: Matrix, groups: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
    """The users and items to search on: random users, and the most-rated items."""
    users = matrix.shape[0]
    wanted = max(users * SEARCH_RATINGS // max(matrix.nnz, 1), groups * SEARCH_USERS_PER_GROUP)
    rows = np.arange(users) if wanted >= users else np.sort(rng.choice(users, wanted, replace=False))
    popularity = np.bincount(matrix[rows].indices, minlength=matrix.shape[1])
    return rows, np.sort(np.argsort(-popularity, kind="stable")[:SEARCH_ITEMS])
