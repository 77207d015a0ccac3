"""Questions as measurements of a user's latent factors.

Behind every item stand two standard normal variables: one decides whether the user has seen it, the other how they
rate it. Each is a loading times the user's R factors, plus noise.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Floats32, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.references import by_reference
from coldstart_gym.models.answer_tables import AnswerTables

SEEN, RATED = 0, 1  # an item's two variables
MAX_RANK = 64
MAX_EXPLAINED = 0.99  # of a variable's variance, by the factors
LEAST_EIGENVALUE = 1e-4  # of a covariance, so that its Cholesky factor exists in single precision


class Factors:
    """How the items' variables load on R factors. Its arrays are read-only.

    Args:
        loadings: [2, I, R] of each item's variables.
        covariance: [R, R] of the factors.
    """

    def __init__(self, loadings: ArrayLike, covariance: ArrayLike) -> None:
        self.loadings = checked_numbers("loadings", loadings, (2, None, None), -1, 1, np.float32)
        self.items, self.rank = map(int, self.loadings.shape[1:])
        if not 1 <= self.rank <= MAX_RANK or (np.square(self.loadings).sum(2) > MAX_EXPLAINED).any():
            raise InputError(f"loadings need 1 to {MAX_RANK} factors, whose squares sum to at most {MAX_EXPLAINED}")
        self.covariance = checked_covariance("within", covariance, self.rank)

    @cached_property
    def noise(self) -> Floats32:
        """[2, I] the variance of each variable that the factors leave open."""
        return np.asarray(1 - np.square(self.loadings).sum(2))

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.loadings, self.covariance)


def checked_covariance(name: str, values: ArrayLike, rank: int) -> Floats32:
    """A read-only copy of `values`, if that is a covariance [rank, rank]."""
    matrix = checked_numbers(name, values, (rank, rank), -10, 10, np.float32)
    symmetric = np.abs(matrix - matrix.T).max() <= 1e-5
    if not symmetric or np.linalg.eigvalsh(matrix.astype(np.float64))[0] < LEAST_EIGENVALUE:
        raise InputError(f"{name} must be symmetric and positive definite")
    return matrix


@by_reference
class Measurements(NamedTuple):
    """Q questions, each of which reads two standard normal variables: "seen", and then the answer.

    The variables are cut where they give each group exactly the probabilities of its own table (a Gaussian
    copula). The factors therefore change how answers go together, and not how often each is given.

    Attributes:
        directions, noise: [Q, 2, R] and [Q, 2]: a variable is `directions @ factors` plus noise of this variance.
        seen_from: [Q, G] the item is known if the first variable is above this. Minus infinity if it always is.
        cuts: [Q, G, A + 1] the bounds of each answer on the second; for continuous ratings, the mean and deviation.
        values: [A] the answers, none for continuous ratings.
    """

    directions: Floats32
    noise: Floats32
    seen_from: Floats
    cuts: Floats
    values: Floats


def measurements_of(answers: AnswerTables, factors: Factors, item_variance: Floats) -> Measurements:
    """The questions of `answers` as measurements of `factors`.

    Args:
        item_variance: [I] of each item's ratings over all users.
    """
    from scipy.special import ndtri

    questions = answers.questions
    items = questions.items[:, None]
    variables = np.array([SEEN, SEEN if questions.implicit else RATED])[:, None]
    weights = np.ones((len(questions), 2, questions.items_per_question))
    if questions.items_per_question == 2:  # a comparison reads the difference of two ratings
        weights[:, 1] = np.sqrt(item_variance[questions.items]) * [1, -1]
    directions = np.einsum("qvs,qvsr->qvr", weights, factors.loadings[variables, items])
    noise = (weights**2 * factors.noise[variables, items]).sum(2)
    if questions.unseen:
        # The table holds the answers of those who know the item, so knowing it must not shift them again.
        overlap = np.einsum("qr,qvr->qv", directions[:, 0] @ factors.covariance, directions)
        slope = overlap[:, 1] / (overlap[:, 0] + 1e-6)
        directions[:, 1] -= slope[:, None] * directions[:, 0]
    scale = 1 / np.sqrt((directions @ factors.covariance * directions).sum(2) + noise)

    seen = answers.sampling[..., 0]
    graded = answers.sampling[..., 1:]
    return Measurements(
        directions=np.ascontiguousarray(directions * scale[..., None], np.float32),
        noise=(noise * scale**2).astype(np.float32),
        seen_from=-ndtri(seen),
        cuts=_cuts(graded) if questions.values.size else graded.copy(),
        values=questions.values,
    )


def _cuts(probabilities: Floats) -> Floats:
    """[..., A + 1] the bounds that give a standard normal variable these probabilities [..., A]."""
    from scipy.special import ndtri

    running = probabilities.cumsum(-1)
    quantiles = np.concatenate([np.zeros_like(running[..., :1]), running / running[..., -1:]], -1)
    return np.asarray(ndtri(quantiles))
