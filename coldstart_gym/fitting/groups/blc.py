"""BLC clustering (Checco, Bianchi and Leith, 2017): users in groups that share their mean ratings.

BLC alternates two steps, as k-means does: describe each group from its members, and move each user to the group that
fits them best. It starts from one group, and doubles their number whenever the users have settled.

Ours differs from the published method, so that it works on thin data without tuning:

- The means have rank 4 plus a departure for each cell, and the ratings decide how far both are shrunk (`means.py`).
- A user is judged against means from which their own ratings are taken out.
- A group is cut along its members' main disagreement (`splits.py`).
- Splitting and merging back repeats while it helps, and a group that empties gets half of the largest.
- Choices are a mixture of multinomials, whose error is a perplexity (`choice_profiles.py`).
- The search uses a sample of a large file, and its best-known items (`pipeline.py`). The last
  passes and all estimates use everything.

It recovers planted groups as below: the adjusted Rand index, as the mean and the least of seeds 100 to 109, on ratings
from `planted` in the tests. Uneven groups differ tenfold in size. The last case has under three ratings in each cell.

| groups | users | items | ratings a user | `gap` | true model | fitted |
|---|---|---|---|---|---|---|
| 7, uneven | 3,000 | 300 | 100 | 0.52 | 0.998, 0.995 | 0.997, 0.996 |
| 16, uneven | 4,000 | 500 | 35 | 1.0 | 0.995, 0.992 | 0.986, 0.937 |
| 16 | 2,000 | 1,000 | 30 | 1.15 | 0.995, 0.993 | 0.963, 0.953 |
| 8 | 1,500 | 2,000 | 30 | 1.15 | 0.998, 0.995 | 0.953, 0.928 |
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import entr

from coldstart_gym._util.arrays import Ints
from coldstart_gym.fitting.groups.choice_profiles import ChoiceProfiles
from coldstart_gym.fitting.groups.rating_profiles import RatingProfiles
from coldstart_gym.fitting.groups.splits import merge, principal_scores
from coldstart_gym.fitting.groups.tallies import NO_GROUP, Matrix, group_sizes, tally

MAX_PASSES = 10
SETTLED_SHARE = 0.01  # of the users, who may still move in the last pass

MAX_RETRIES = 6
RETRY_STEPS = 30_000_000  # retries x ratings x groups; a larger search gets fewer retries, and at least one
MAX_IDLE_RETRIES = 2  # in a row
IDLE_SAVING = 0.0005  # a retry that saves no more than this share of the loss is idle
MOST_ADDED_LOSS = 0.01  # the share of the loss that a merge may add for the sake of the labels' entropy

# A group counts as emptied with fewer users than this, or with less than a fiftieth of an even share.
USERS_PER_GROUP = 5
EMPTIED_RATIO = 50


class Clustering(NamedTuple):
    """Each user's group [users], and the total loss of the users in their groups."""

    labels: Ints
    loss: float


@dataclass(frozen=True)
class Clusterer:
    """BLC's steps on one matrix [users, I] of ratings or choices. Every user gets a label, even without ratings."""

    matrix: Matrix
    chosen: bool
    rng: np.random.Generator

    def doublings(self, most: int) -> Iterator[tuple[int, Ints]]:
        """Yield the number of groups and the labels [users] for 2, 4, 8, ... groups, until there are `most` or more."""
        groups = 1
        labels = np.zeros(self.matrix.shape[0], np.int64)
        while groups < most:
            labels = self._double(labels, groups)
            groups *= 2
            yield groups, labels

    def settle(self, labels: Ints, groups: int, passes: int = MAX_PASSES) -> Clustering:
        """Alternate BLC's two steps, from `labels` [users], until few users move."""
        for _ in range(passes):
            previous = labels
            labels, loss = self.profiles(previous, groups).reassign(self.matrix, previous, self.rng)
            # A user without ratings stays put, or joins the first group.
            labels = np.where(labels == NO_GROUP, np.maximum(previous, 0), labels)
            self._refill_emptied_groups(labels, groups)
            if np.mean(labels != previous) < SETTLED_SHARE:
                break
        return Clustering(labels, loss)

    def profiles(self, labels: Ints, groups: int) -> RatingProfiles | ChoiceProfiles:
        """Describe the groups that `labels` [users] make."""
        cells = tally(self.matrix, labels, groups)
        return ChoiceProfiles(cells) if self.chosen else RatingProfiles(cells)

    def search(self, groups: int, start: Ints | None = None) -> Ints:
        """[users] labels of exactly `groups` usable groups, from labels to `start` with or else from one group.

        Once there are enough groups, it splits and merges them while that helps. Splitting every group alike leaves
        some true groups joined and others cut in two, which no single user's move can mend.
        """
        if groups == 1:
            return np.zeros(self.matrix.shape[0], np.int64)
        if start is None:
            *_, (grown_groups, labels) = self.doublings(groups)
            start = merge(labels, self.profiles(labels, grown_groups).centroids(), groups, loss_per_nat=0)
        best = self.settle(start, groups)

        idle_retries = 0
        for _ in range(np.clip(RETRY_STEPS // max(self.matrix.nnz * groups, 1), 1, MAX_RETRIES)):
            retried, saving = self._split_and_merge(best, groups)
            if saving > 0:
                best = retried
            if saving > IDLE_SAVING * best.loss:
                idle_retries = 0
            else:
                idle_retries += 1
            if idle_retries == MAX_IDLE_RETRIES:
                break
        return best.labels

    def _split_and_merge(self, current: Clustering, groups: int) -> tuple[Clustering, float]:
        """Split every group, and merge back to `groups`. Returns the new clustering, and the loss that it saves.

        The labels' entropy counts as loss, which spares small true groups. Where the ratings say little it would merge
        nearly everybody, so a merge that raises the error markedly is done again without it.
        """
        doubled = self._double(current.labels, groups)
        profiles = self.profiles(doubled, 2 * groups)
        for loss_per_nat in (profiles.loss_per_nat, 0):
            retried = self.settle(merge(doubled, profiles.centroids(), groups, loss_per_nat), groups)
            if retried.loss <= (1 + MOST_ADDED_LOSS) * current.loss:
                break
        entropy_saved = _entropy(current.labels, groups) - _entropy(retried.labels, groups)
        return retried, current.loss - retried.loss + loss_per_nat * len(doubled) * entropy_saved

    def _double(self, labels: Ints, groups: int) -> Ints:
        """[users] labels of twice the groups: one side of each group's main disagreement leaves, and all settle."""
        scores = principal_scores(self.matrix, labels, groups, self.chosen, self.rng)
        return self.settle(np.where(scores > 0, labels + groups, labels), 2 * groups).labels

    def _refill_emptied_groups(self, labels: Ints, groups: int) -> None:
        """Change `labels` [users] so that each group that has all but emptied gets one half of the largest."""
        even_share = len(labels) // groups
        least_size = max(min(USERS_PER_GROUP, even_share // 2), even_share // EMPTIED_RATIO)
        emptied = np.flatnonzero(group_sizes(labels, groups) < least_size)
        if not len(emptied):
            return
        scores = principal_scores(self.matrix, labels, groups, self.chosen, self.rng)
        for group in emptied:
            largest = group_sizes(labels, groups).argmax()
            members = np.flatnonzero(labels == largest)
            by_score = members[np.argsort(scores[members], kind="stable")]
            labels[by_score[: len(members) // 2]] = group


def _entropy(labels: Ints, groups: int) -> float:
    """Of one user's label, in nats."""
    return float(entr(group_sizes(labels, groups) / len(labels)).sum())
