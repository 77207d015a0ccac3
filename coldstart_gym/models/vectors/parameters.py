"""The numbers of a `VectorModel`. I is the number of items, D the length of a vector, and R the number of factors."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Floats32, checked_numbers
from coldstart_gym.models.vectors.fold_in import FoldIn

# The two things that an answer tells about an item.
LIKED = 0  # 1 if the user likes it, and otherwise 0
OPINION = 1  # the rating, if the user gives one

LARGEST = float(np.finfo(np.float32).max)
LEAST_VARIANCE = 1e-30


class Noise(NamedTuple):
    """By how much the variance of each kind of evidence is multiplied. The larger, the less that evidence counts.

    Attributes:
        tap: a tapped tile, or a like in answer to a question.
        untapped: a tile that was left alone, or "haven't seen it".
        volunteered: a like that the user brought up, or that stands in their history.
        dislike: a low rating, or "no".
        opinion: the rating itself, beside whether it is a like.
        history: not a multiplier, but the number of volunteered likes whose fold-in counts as much as the mean user.
    """

    tap: float = 2.0
    untapped: float = 3.0
    volunteered: float = 27.0
    dislike: float = 3.0
    opinion: float = 9.0
    history: float = 3.0


@dataclass(frozen=True, eq=False)
class VectorParameters:
    """A user's vector is `mean + factors @ basis`, and their answers are linear in the factors, with noise.

    Attributes:
        biases: [I] added to the items' scores.
        mean, basis: [D] and [R, D]. The factors of the training users are uncorrelated, with a variance of 1.
        baselines, loadings, variances: [2, I], [2, I, R] and [2, I]. For `LIKED` and for `OPINION`, the value of a
            user whose factors are 0, its slope in each factor, and the variance that remains.
        deviation: of the ratings around their items' means.
        unrated_length: the length of the loadings of `LIKED`, for an item that nobody has rated.
        unrated_baselines, unrated_variances: [2] for such an item.
        fold_in, typical_likes: what makes a vector of volunteered likes, and how many the average user has.
    """

    biases: Floats32
    mean: Floats32
    basis: Floats32
    baselines: Floats32
    loadings: Floats32
    variances: Floats32
    deviation: float
    unrated_length: float
    unrated_baselines: Floats32
    unrated_variances: Floats32
    fold_in: FoldIn
    typical_likes: float
    noise: Noise

    def arrays(self) -> dict[str, NDArray[Any]]:
        """What a model file stores."""
        values = vars(self) | self.fold_in._asdict()
        return {name: np.asarray(value, np.float32) for name, value in values.items() if name != "fold_in"}

    @classmethod
    def from_arrays(cls, arrays: dict[str, NDArray[Any]], items: int, dimensions: int) -> Self:
        """The inverse of `arrays`, which checks them."""

        def checked(name: str, *shape: int | None, low: float = -LARGEST) -> Floats32:
            return checked_numbers(name, arrays[name], shape, low, LARGEST, np.float32)

        basis = checked("basis", None, dimensions)
        whitening = checked("whitening", dimensions, None)
        return cls(
            biases=checked("biases", items),
            mean=checked("mean", dimensions),
            basis=basis,
            baselines=checked("baselines", 2, items),
            loadings=checked("loadings", 2, items, len(basis)),
            variances=checked("variances", 2, items, low=LEAST_VARIANCE),
            deviation=float(checked("deviation", low=LEAST_VARIANCE)),
            unrated_length=float(checked("unrated_length")),
            unrated_baselines=checked("unrated_baselines", 2),
            unrated_variances=checked("unrated_variances", 2, low=LEAST_VARIANCE),
            fold_in=FoldIn(whitening, checked("output", *whitening.T.shape), float(checked("confidence", low=1.01))),
            typical_likes=float(checked("typical_likes", low=0)),
            noise=Noise(*checked("noise", len(Noise._fields), low=LEAST_VARIANCE).tolist()),
        )

    def factors_along(self, changes: Floats) -> Floats:
        """[N, R] the changes of the factors that make these `changes` [N, D] of a vector. The basis is orthogonal."""
        return np.asarray(changes @ self.basis.T / np.square(self.basis).sum(axis=1))

    def with_unrated_items(self, vectors: Floats32, biases: Floats32) -> Self:
        """These parameters with N more items, whose `vectors` are [N, D]. Liking one raises its own score."""
        loadings = np.zeros((2, len(vectors), len(self.basis)), np.float32)
        loadings[LIKED] = self.unrated_length * score_directions(vectors, self.basis)
        return replace(
            self,
            biases=np.concatenate([self.biases, biases]),
            baselines=np.hstack([self.baselines, self.unrated_baselines[:, None].repeat(len(vectors), axis=1)]),
            loadings=np.concatenate([self.loadings, loadings], axis=1),
            variances=np.hstack([self.variances, self.unrated_variances[:, None].repeat(len(vectors), axis=1)]),
        )


def score_directions(item_vectors: Floats32, basis: Floats32) -> Floats32:
    """[I, R] the direction in which the factors raise each item's score fastest. It is zero for a vector of zeros."""
    slopes = item_vectors @ basis.T
    lengths = np.linalg.norm(slopes, axis=1, keepdims=True)
    return np.asarray(slopes / np.where(lengths > 0, lengths, 1), np.float32)
