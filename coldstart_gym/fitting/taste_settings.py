"""The rank and the shrinkages of a fit with tastes, chosen one after another on validation users."""

import math
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.arrays import Ints
from coldstart_gym.fitting.correlations import Correlations
from coldstart_gym.fitting.evidence import softened, within_groups
from coldstart_gym.fitting.factors import Spectrum, links
from coldstart_gym.fitting.groups.estimates import estimate
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.fitting.validators import Validators
from coldstart_gym.models.factors.measurements import Factors
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.parameters import Tastes

RANKS = (2, 4, 8, 16, 32)
THRESHOLDS = (1.0, 2.0, 3.0, math.inf)
KEPT = (1.0, 0.6, 0.3, 0.15, 0.0)
GROUPS_SHARES = (0.0, 0.25, 0.5)


class Settings(NamedTuple):
    """The defaults serve where there are too few users to validate on.

    Attributes:
        threshold: the standard errors that a link must exceed.
        kept: the arguments of `softened`.
    """

    rank: int = RANKS[0]
    threshold: float = math.inf
    kept: tuple[float, float] = (1.0, 1.0)
    groups_share: float = 0.0


class Trial(NamedTuple):
    """Correlations and factors that were measured without the `validators`."""

    measured: Correlations
    factors: Spectrum
    validators: Validators

    def choose(self, model: GroupModel, population: GroupModel, ratings: Matrix, labels: Ints) -> Settings:
        """`population`, and the other users' `ratings` and `labels`, cover the same items as the factors."""
        rank = min(RANKS, key=lambda rank: self._error(population, Settings(rank)))
        settings = min(
            (Settings(rank, threshold) for threshold in THRESHOLDS), key=lambda s: self._error(population, s)
        )
        chosen = model.answers == "chosen"
        if not (chosen or np.ptp(ratings.data)):
            return settings
        groups = GroupModel(**estimate(ratings, labels, model.groups, chosen)).replace(prior=model.prior)
        if chosen:  # only these groups were fitted to foresee what users pick
            shares = (settings._replace(groups_share=share) for share in GROUPS_SHARES)
            return min(shares, key=lambda candidate: self._error(groups, candidate))
        groups = self._with_tastes(groups, Settings(rank)).group_model
        spread = min(KEPT, key=lambda spread: self.validators.surprise(softened(groups, spread, 1.0)))
        seen = min(KEPT, key=lambda seen: self.validators.surprise(softened(groups, spread, seen)))
        return settings._replace(kept=(spread, seen))

    def _error(self, model: GroupModel, settings: Settings) -> float:
        return self.validators.error(self._with_tastes(model, settings))

    def _with_tastes(self, model: GroupModel, settings: Settings) -> FittedModel:
        """Tastes in one cluster: finding more would cost far more than all the trials."""
        flat = self.factors.loadings(settings.rank)
        loadings, identity = flat.reshape(2, model.items, -1), np.eye(flat.shape[1])
        cluster = 0 * identity[:1], identity, np.ones((model.groups, 1))
        linked = np.arange(model.items), *links(self.measured, flat, settings.threshold)
        tastes = Tastes(loadings, *cluster, *linked, settings.groups_share)
        return FittedModel(model.replace(factors=Factors(loadings, within_groups(model, loadings))), tastes)
