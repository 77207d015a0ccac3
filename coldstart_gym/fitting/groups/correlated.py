"""Make the answers within each group go together, so that the belief in a group does not grow too sure.

Each item has two normal variables that load on a user's factors, as `models/groups/factors.py` describes. The factors
are the principal axes of the tetrachoric, biserial and Pearson correlations among the best-known items. The other
items' loadings come from their raters' factors.

Validation users sit through a random interview, and the log loss of their group decides two settings: the rank, and
how much stays of the groups' differences in spread and in seen-rates. The second changes the model's `variance`,
`histogram` and `seen`, and never its means, so the error that a fit prints is that of the groups alone.
"""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.fitting.groups.correlations import correlations, pair_sums
from coldstart_gym.fitting.groups.estimates import estimate
from coldstart_gym.fitting.groups.factors import Spectrum, all_loadings, covariance_within, principal_axes
from coldstart_gym.fitting.groups.softening import Kept, softened
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.fitting.groups.validators import Validators
from coldstart_gym.models.answer_tables import RatingTables
from coldstart_gym.models.groups.factors import Factors
from coldstart_gym.models.groups.model import GroupModel

CORE = 1000  # best-known items, which define the factors
MOST_RATINGS = 4_000_000  # beyond which a sample of the users serves

RANKS = (2, 4, 8, 16, 32)
KEPT_SHARES = (1.0, 0.6, 0.3, 0.15, 0.0)

VALIDATION_SHARE = 0.2  # at most
VALIDATION_RATINGS = 50_000  # the fewer ratings users have, the more users it takes
VALIDATION_USERS = (1000, 5000)


def with_factors(model: GroupModel, ratings: Matrix, labels: Ints, seed: int = 0) -> GroupModel:
    """`model` with factors, and with its groups' differences softened as validation users favour.

    Args:
        ratings, labels: what `model` was fitted to, and [users] each user's group, or -1 for one without ratings.
    """
    rng = np.random.default_rng(seed)
    assert model.population.seen is not None
    seen = model.population.seen[0]
    core = np.sort(np.argsort(-seen, kind="stable")[:CORE])
    users = rng.permutation(np.flatnonzero(labels >= 0))
    users = users[: max(1, int(np.searchsorted(np.diff(ratings.indptr)[users].cumsum(), MOST_RATINGS)))]
    sample = ratings[users]
    labels = labels[users]
    enough = int(np.clip(np.searchsorted(sample.indptr, VALIDATION_RATINGS), *VALIDATION_USERS))
    held = min(int(VALIDATION_SHARE * len(users)), enough)
    core_ratings = sample[:, core]
    scores = _standardised(sample, model)
    core_scores = scores[:, core]

    # The first `held` users choose the settings, and then count like the others.
    sums = pair_sums(core_scores[held:])
    rank = RANKS[0]
    kept = Kept()
    training = core_ratings[held:]
    implicit = model.questions.implicit
    if held and training.nnz and (implicit or np.ptp(training.data)):
        groups = GroupModel(**estimate(training, labels[held:], model.groups, implicit)).replace(prior=model.prior)
        spectrum = principal_axes(correlations(sums, len(users) - held), seen[core], RANKS[-1], rng)
        rank, kept = _choose_settings(groups, spectrum, Validators(core_ratings[:held], labels[:held], seen[core], rng))
    sums += pair_sums(core_scores[:held])
    of_core = principal_axes(correlations(sums, len(users)), seen[core], RANKS[-1], rng).loadings(rank)

    model = softened(model, kept)
    loadings = all_loadings(scores, core, of_core, seen) if len(core) < model.items else of_core
    return _with_loadings(model, loadings, core)


def _choose_settings(groups: GroupModel, spectrum: Spectrum, validators: Validators) -> tuple[int, Kept]:
    """The rank and then each kept share, by the validators' log loss. `groups` are over the core items."""

    @cache
    def with_rank(rank: int) -> GroupModel:
        return _with_loadings(groups, spectrum.loadings(rank), np.arange(groups.items))

    @cache
    def loss(rank: int, kept: Kept) -> float:
        return validators.log_loss(softened(with_rank(rank), kept))

    rank = min(RANKS, key=lambda rank: loss(rank, Kept()))
    if groups.questions.implicit:  # their seen-rates are their means
        return rank, Kept()
    spread = _first_minimum(KEPT_SHARES, lambda share: loss(rank, Kept(spread=share)))
    return rank, Kept(spread, _first_minimum(KEPT_SHARES, lambda share: loss(rank, Kept(spread, share))))


def _first_minimum(shares: Sequence[float], loss: Callable[[float], float]) -> float:
    """Go along the `shares` for as long as the loss falls."""
    for share, following in pairwise(shares):
        if loss(following) >= loss(share):
            return share
    return shares[-1]


def _with_loadings(model: GroupModel, loadings: Floats32, core: Ints) -> GroupModel:
    def of_core(tables: RatingTables) -> RatingTables:
        assert tables.seen is not None
        return RatingTables(tables.mean[:, core], tables.variance[:, core], tables.seen[:, core])

    within = covariance_within(of_core(model.rating_tables), model.prior, of_core(model.population), loadings[:, core])
    return model.replace(factors=Factors(loadings, within))


def _standardised(ratings: Matrix, model: GroupModel) -> Matrix:
    """Put each rating in its item's standard deviations from the mean, in place. Choices have none, and become 0."""
    if model.questions.implicit:
        ratings.data[:] = 0
        return ratings
    population = model.population
    ratings.data -= population.mean[0].astype(np.float32)[ratings.indices]
    ratings.data /= np.sqrt(population.variance[0]).astype(np.float32)[ratings.indices]
    return ratings
