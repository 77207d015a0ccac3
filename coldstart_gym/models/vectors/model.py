"""`VectorModel`: onboarding for a recommender that ranks by the product of a user's vector and an item's."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import EMBEDDINGS
from coldstart_gym.fitted_users import FittedUsers
from coldstart_gym.interfaces import FINGERPRINT_DIGITS, Arrival, Scores
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.models.stored import Entries, StoredModel, stored_catalogue, stored_questions, stored_users
from coldstart_gym.models.vectors.beliefs import VectorBeliefs
from coldstart_gym.models.vectors.parameters import LARGEST, LIKED, VectorParameters
from coldstart_gym.questions import Questions, changed_questions

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PREFIX = "vectors."  # of the model's own arrays in a model file

_log = logging.getLogger("coldstart_gym")


class VectorModel(StoredModel):
    """Scores are exactly `vector @ item_vectors.T + biases`, with your own item vectors. `fit_vectors` makes one.

    Attributes:
        item_vectors: [I, D] the catalogue's embeddings.
        parameters: what the fit has found, the `biases` and the `noise` among them.
    """

    description = "a model from fit_vectors"
    reads_untapped_tiles = True

    def __init__(
        self,
        catalogue: Catalogue,
        questions: Questions,
        parameters: VectorParameters,
        *,
        name: str = "vectors",
        origin: str = "built from arrays",
        fitted_users: FittedUsers | None = None,
    ) -> None:
        super().__init__(catalogue, questions, name=name, origin=origin, fitted_users=fitted_users)
        self.item_vectors = _item_vectors(catalogue)
        if not np.isfinite(self.item_vectors).all():
            raise InputError("every item of a model of vectors must have embeddings")
        self.parameters = parameters

    def beliefs(self, size: int) -> VectorBeliefs:
        return VectorBeliefs(self.questions, self.item_vectors, self.parameters, size)

    def beliefs_from(self, histories: "csr_array") -> VectorBeliefs:
        if histories.ndim != 2 or histories.shape[1] != self.items:
            raise InputError(f"histories must be [users, {self.items} items], not {histories.shape}")
        entries = histories.tocoo()
        users, items = (index.astype(np.int64) for index in entries.coords)
        beliefs = self.beliefs(histories.shape[0])
        beliefs.observe(users, items[:, None], entries.data.astype(np.float64), Arrival.VOLUNTEERED)
        return beliefs

    @property
    def popularity(self) -> Scores:
        return np.asarray(self.parameters.baselines[LIKED])

    def audiences(self) -> Audiences:
        is_unliked = self.popularity <= self.parameters.unrated_baselines[LIKED]
        return Audiences.of(self.popularity, self.parameters.loadings[LIKED], is_unliked)

    def most_liked(self, count: int, among: Ints | None = None) -> Ints:
        """The positions of the `count` items, of all or `among` some, that most training users like."""
        items = np.arange(self.items) if among is None else among
        return items[np.argsort(-self.popularity[items], kind="stable")[:count]]

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides an episode. Names and titles are left out."""
        questions = self.questions
        settings = questions.kind, questions.unseen, questions.scale, questions.liked_from
        digest = hashlib.sha256(repr(settings).encode())
        for array in [questions.items, questions.values, self.item_vectors, *self.parameters.arrays().values()]:
            digest.update(np.ascontiguousarray(array).data)
        return digest.hexdigest()[:FINGERPRINT_DIGITS]

    def replace(self, **changes: Any) -> Self:
        """A copy with other arguments of the constructor or of `make_questions`, such as `askable`."""
        names = ("catalogue", "questions", "parameters", "name", "origin", "fitted_users")
        arguments: dict[str, Any] = {name: changes.pop(name, getattr(self, name)) for name in names}
        arguments["questions"] = changed_questions(arguments["questions"], changes)
        return type(self)(**arguments)

    def with_catalogue(self, catalogue: Catalogue) -> Self:
        """This model with more items, each with a bias of 0. `catalogue` lists the present items first."""
        kept = with_vectors_only(catalogue)
        if lacking := len(catalogue) - len(kept):
            _log.warning("left out %d new item(s), which have no vector: give their vectors as embeddings", lacking)
        added = _item_vectors(kept)[self.items :]
        parameters = self.parameters.with_unrated_items(added, np.zeros(len(added), np.float32))
        return self.replace(catalogue=kept, parameters=parameters)

    def with_biases(self, biases: Mapping[Any, float]) -> Self:
        """A copy in which the items with these ids have other biases."""
        changed = self.parameters.biases.copy()
        positions = [self.catalogue.position(item) for item in biases]
        changed[positions] = checked_numbers("biases", list(biases.values()), (None,), -LARGEST, LARGEST)
        return self.replace(parameters=replace(self.parameters, biases=changed))

    def entries(self) -> Entries:
        meta, arrays = super().entries()
        return Entries(meta, arrays | {PREFIX + name: array for name, array in self.parameters.arrays().items()})

    @classmethod
    def from_entries(cls, entries: Entries) -> Self:
        """The inverse of `entries`."""
        catalogue = stored_catalogue(entries)
        arrays = {name.removeprefix(PREFIX): array for name, array in entries.arrays.items()}
        return cls(
            catalogue,
            stored_questions(entries),
            VectorParameters.from_arrays(arrays, *_item_vectors(catalogue).shape),
            name=entries.meta["name"],
            origin=entries.meta["origin"],
            fitted_users=stored_users(entries),
        )

    def __repr__(self) -> str:
        sizes = f"{self.items} vectors of {self.item_vectors.shape[1]} numbers"
        return f"VectorModel({self.name!r}: {sizes}, {self.answers}; {self.origin})"


def holds_vector_model(entries: Entries) -> bool:
    """Whether a model file is that of a `VectorModel`."""
    return any(name.startswith(PREFIX) for name in entries.arrays)


def with_vectors_only(catalogue: Catalogue) -> Catalogue:
    """Those of the items that have embeddings."""
    has_vector = ~np.isnan(_item_vectors(catalogue)[:, 0])
    return catalogue if has_vector.all() else catalogue.select(np.flatnonzero(has_vector))


def _item_vectors(catalogue: Catalogue) -> Floats32:
    return catalogue.attributes.vectors[EMBEDDINGS].astype(np.float32, copy=False)
