"""Golbandi, Koren and Lempel's (2011) interview: a tree that splits users into like, dislike and unknown."""

from typing import Self

import numpy as np
from scipy.sparse import hstack

from coldstart_gym._util.arrays import Floats, Floats32, Ints
from coldstart_gym.experiments.backtest.training import Training, tuned, with_values
from coldstart_gym.fitting.groups.validators import filled

SHRINKAGES = (10.0, 30.0, 100.0, 300.0, 1000.0)  # users' worth of the parent's prediction in a child's
LEAST_TO_SPLIT = 20
LIKE, DISLIKE, UNKNOWN = range(3)


class GolbandiTree:
    """Each split most lowers the squared error of the scores, and each node's predictions are shrunk to its parent's.

    Attributes:
        items: [nodes] what each asks, or -1 at a leaf.
        children: [nodes, 3] by answer. A leaf is its own child.
    """

    def __init__(self, data: Training, depth: int, shrinkage: float) -> None:
        self.data, answers = data, data.matrix[:, data.askable]
        liked = answers.data >= data.liked_from
        self._sides = hstack([with_values(answers, liked), with_values(answers, ~liked)], format="csr")
        self._sides.eliminate_zeros()
        self._members, self._parents = [np.arange(answers.shape[0])], [0]
        asked, items, children = [list[int]()], [], []
        for node, users in enumerate(self._members):  # which grows as nodes split
            split = self._split(users, asked[node], shrinkage) if len(asked[node]) < depth else None
            if split is None:
                items.append(-1)
                children.append([node] * 3)
                continue
            question, sides = split
            items.append(data.askable[question])
            children.append([len(self._members) + side for side in range(3)])
            self._members += [users[sides == side] for side in range(3)]
            self._parents += [node] * 3
            asked += [[*asked[node], question]] * 3
        self.items, self.children = np.array(items), np.array(children)
        rated, given = ~np.isnan(data.truth), np.nan_to_num(data.truth)
        self._sums = [[array[users].sum(0) for array in (data.targets, rated, given)] for users in self._members]
        self.shrink(shrinkage, shrinkage)

    @classmethod
    def tuned(cls, data: Training, depth: int) -> Self:
        """With the shrinkages that validation users favour."""
        learners, validators = data.halves
        trial, ratings = cls(learners, depth, SHRINKAGES[1]), filled(validators.matrix)
        rows = np.arange(len(ratings))
        nodes = np.zeros_like(rows)
        for _ in range(depth):
            nodes = trial._descend(nodes, ratings[rows, trial.items[nodes]])

        def errors(shrinkage: float) -> tuple[float, float]:
            trial.shrink(shrinkage, shrinkage)
            return validators.errors((trial._scores[nodes], trial._ratings[nodes]))

        shrinkages = tuned(errors, SHRINKAGES)
        tree = cls(data, depth, shrinkages[0])
        tree.shrink(*shrinkages)
        return tree

    def shrink(self, of_scores: float, of_ratings: float) -> None:
        """Work out every node's predictions."""
        self._scores, self._ratings = np.empty((2, len(self.items), len(self.data.scoring)), np.float32)
        self._scores[0], self._ratings[0] = self.data.targets.mean(0), self.data.means[self.data.scoring]
        for node in range(1, len(self.items)):
            (total, raters, ratings), parent = self._sums[node], self._parents[node]
            self._scores[node] = (total + of_scores * self._scores[parent]) / (len(self._members[node]) + of_scores)
            # How generous the node's users are shows in all items at once, and so needs far fewer of them.
            generosity = (ratings - raters * self._ratings[parent]).sum() / (raters.sum() + of_ratings)
            self._ratings[node] = (ratings + of_ratings * (self._ratings[parent] + generosity)) / (raters + of_ratings)

    def reach(self, given: Floats) -> Ints:
        """[B] the nodes that the ratings [B, T] of the tree's own questions lead to."""
        nodes = np.zeros(len(given), np.int64)
        for ratings in given.T:
            nodes = self._descend(nodes, ratings)
        return nodes

    def __call__(self, given: Floats) -> tuple[Floats32, Floats32]:
        nodes = self.reach(given)
        return self._scores[nodes], self._ratings[nodes]

    def _descend(self, nodes: Ints, ratings: Floats | Floats32) -> Ints:
        sides = np.where(np.isnan(ratings), UNKNOWN, np.where(ratings >= self.data.liked_from, LIKE, DISLIKE))
        return np.asarray(self.children[nodes, sides])

    def _split(self, users: Ints, asked: list[int], shrinkage: float) -> tuple[int, Ints] | None:
        """The best question for `users`, and [users] the side that each goes to."""
        if len(users) < LEAST_TO_SPLIT:
            return None
        sides, targets = self._sides[users], self.data.targets[users]
        sums = (sides.T @ (targets - targets.mean(0))).reshape(2, -1, targets.shape[1])
        sizes = np.bincount(sides.indices, minlength=sides.shape[1]).reshape(2, -1)
        products = np.einsum("aqm,bqm->abq", sums, sums)
        gains = (products[0, 0] / (sizes[0] + shrinkage)) + products[1, 1] / (sizes[1] + shrinkage)
        gains += products.sum((0, 1)) / (len(users) - sizes.sum(0) + shrinkage)  # the unknowns' sum is minus the rest
        gains[asked] = 0
        if gains[best := int(gains.argmax())] <= 1e-6:
            return None
        like, dislike = sides[:, [best, best + len(gains)]].toarray().T
        return best, np.where(like, LIKE, np.where(dislike, DISLIKE, UNKNOWN))
