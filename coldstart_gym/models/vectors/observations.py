"""Noisy linear observations of many users' factors, and the Bayesian regression that solves for them."""

import math
from collections.abc import Iterator
from typing import NamedTuple, Self

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints

OBSERVATIONS_AT_ONCE = 4096  # bounds the memory, however many users there are


class Observations(NamedTuple):
    """N observations, each of the form `residual = loadings[row] @ factors[user] + noise`, in any order.

    Before any observation, a user's R factors are independent and normal, with a variance of 1.

    Attributes:
        users, rows, residuals: [N]
        precisions: [N] one over the variance of the noise. All are positive.
    """

    users: Ints
    rows: Ints
    residuals: Floats
    precisions: Floats

    @classmethod
    def none(cls) -> Self:
        """No observation."""
        return cls(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0), np.empty(0))

    def joined(self, other: Self) -> Self:
        """These observations, and then the `other` ones."""
        return type(self)(*(np.concatenate(columns) for columns in zip(self, other, strict=True)))

    def at(self, which: Flags | Ints) -> Self:
        """Some of the observations."""
        return type(self)(self.users[which], self.rows[which], self.residuals[which], self.precisions[which])

    def of_users(self, users: Ints) -> Self:
        """The observations of `users`, which may repeat. They are numbered afresh, from 0."""
        order = np.argsort(self.users, kind="stable")
        starts = np.searchsorted(self.users[order], users)
        counts = np.searchsorted(self.users[order], users, side="right") - starts
        new_users = np.repeat(np.arange(len(users)), counts)
        places = np.arange(len(new_users)) - (counts.cumsum() - counts)[new_users]
        return self.at(order[starts[new_users] + places])._replace(users=new_users)

    def posterior_means(self, loadings: Floats32, size: int, priors: Floats | None = None) -> Floats:
        """[size, R] each user's expected factors. `priors` [size, R] are what was expected before, if not 0."""
        means = np.zeros((size, loadings.shape[1])) if priors is None else priors.copy()
        for users, design, residuals in self._regressions(loadings, size):
            targets = residuals - design @ means[users, :, None]
            transposed = design.transpose(0, 2, 1)
            _, count, rank = design.shape
            # The two forms are equal, by Woodbury's identity. Each is used where its system is the smaller.
            if count < rank:
                solutions = transposed @ np.linalg.solve(design @ transposed + np.eye(count), targets)
            else:
                solutions = np.linalg.solve(transposed @ design + np.eye(rank), transposed @ targets)
            means[users] += solutions[..., 0]
        return means

    def posterior_covariances(self, loadings: Floats32, size: int) -> Floats32:
        """[size, R, R] the covariance of each user's factors."""
        identity = np.eye(loadings.shape[1], dtype=np.float32)
        covariances = np.tile(identity, (size, 1, 1))
        for users, design, _ in self._regressions(loadings, size):
            transposed = design.transpose(0, 2, 1)
            _, count, rank = design.shape
            if count < rank:
                covariances[users] -= transposed @ (np.linalg.inv(design @ transposed + np.eye(count)) @ design)
            else:
                covariances[users] = np.linalg.inv(transposed @ design + identity)
        return covariances

    def _regressions(self, loadings: Floats32, size: int) -> Iterator[tuple[Ints, Floats, Floats]]:
        """B users who have T observations each, with loadings [B, T, R] and residuals [B, T, 1] for a noise of 1."""
        order = np.argsort(self.users, kind="stable")
        counts = np.bincount(self.users, minlength=size)
        starts = counts.cumsum() - counts
        for count in np.unique(counts[counts > 0]).tolist():
            alike = np.flatnonzero(counts == count)
            blocks = min(math.ceil(len(alike) * count / OBSERVATIONS_AT_ONCE), len(alike))
            for users in np.array_split(alike, blocks):
                entries = order[starts[users, None] + np.arange(count)]
                scales = np.sqrt(self.precisions[entries])[..., None]
                yield users, scales * loadings[self.rows[entries]], scales * self.residuals[entries][..., None]
