"""`TasteModel`: every user has a taste of their own, from which the whole catalogue is ranked."""

import hashlib
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Floats32, Ints, checked_numbers, frozen
from coldstart_gym._util.errors import InputError, whole_number
from coldstart_gym._util.references import typed_once
from coldstart_gym._util.threads import for_each_block
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitted_users import FittedUsers
from coldstart_gym.interfaces import FINGERPRINT_DIGITS, UserModel
from coldstart_gym.lists import DEFAULT_ADVENTURE, Audiences, ListOptions
from coldstart_gym.models.stored import Entries, StoredModel, stored_catalogue, stored_questions, stored_users
from coldstart_gym.models.tastes.adjustments import Labels, labels_of
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.parameters import LIKED, SEEN, Arrays, Tastes
from coldstart_gym.models.tastes.scoring import best_unrated
from coldstart_gym.models.tastes.tables import TasteTables, taste_tables
from coldstart_gym.models.tastes.topic_evidence import TopicReader
from coldstart_gym.models.tastes.topic_parameters import scoring_arrays
from coldstart_gym.models.tastes.users import SimulatedTasteUsers
from coldstart_gym.questions import Questions, changed_questions
from coldstart_gym.questions.base import MAX_MAGNITUDE
from coldstart_gym.topics import Topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

PREFIX = "tastes."  # of the model's arrays in a file

SCORES_PER_BLOCK = 2**20  # of a batch of histories: 4 MB, which stays in the processor's cache


class CheckedArrays(dict[str, NDArray[Any]]):
    """A taste model's arrays, in the order of their names. The models that share them unpack them only once."""

    @classmethod
    def of(cls, arrays: Arrays) -> "CheckedArrays":
        """Refuse `arrays` that are unusable, unless they are of this class already."""
        if isinstance(arrays, cls):
            return arrays
        checked = cls(sorted(arrays.items()))
        checked.tastes = Tastes.from_arrays(arrays)
        return checked

    @cached_property
    def tastes(self) -> Tastes:
        """The parameters that they hold."""
        return Tastes.from_arrays(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


class TasteModel(StoredModel):
    """Recommends from any amount of evidence: asked answers, screens of tiles and volunteered ratings.

    Args:
        arrays: the parameters, as `Tastes.arrays` gives them.
    """

    description = "a model with tastes, such as `fit` makes"
    reads_untapped_tiles = True

    def __init__(
        self,
        arrays: Arrays,
        catalogue: Catalogue,
        questions: Questions,
        *,
        name: str = "custom",
        origin: str = "built from arrays",
        fitted_users: FittedUsers | None = None,
    ) -> None:
        super().__init__(catalogue, questions, name=name, origin=origin, fitted_users=fitted_users)
        self.arrays = CheckedArrays.of(arrays)
        if (items := len(self.arrays["popularity"])) != len(catalogue):
            raise InputError(f"the tastes are for {items:,} items, and the catalogue has {len(catalogue):,}")

    @classmethod
    def beside(cls, model: UserModel, arrays: Arrays) -> Self:
        """The taste model with these parameters, and with the catalogue, questions and origin of another `model`."""
        return cls(
            arrays,
            model.catalogue,
            model.questions,
            name=model.name,
            origin=model.origin,
            fitted_users=model.fitted_users,
        )

    @cached_property
    def tastes(self) -> Tastes:
        """The parameters, checked and unpacked."""
        return self.arrays.tastes

    @cached_property
    def tables(self) -> TasteTables:
        """The parameters as the kernels read them."""
        return typed_once(taste_tables(self.tastes, self.questions))

    @cached_property
    def _labels(self) -> Labels:
        return labels_of(self.tastes)

    @cached_property
    def topics(self) -> Topics:
        parameters = self.tastes.topics
        if parameters is None or not self.questions.about_single_items:
            return Topics(self.catalogue)
        return parameters.listed(self.catalogue)

    @cached_property
    def _topic_reader(self) -> TopicReader | None:
        return None if self.tastes.topics is None else TopicReader(self.tastes, self.tastes.topics, self.tables)

    @property
    def popularity(self) -> Floats32:
        return self.tastes.statistics.popularity

    def beliefs(self, size: int) -> TasteBeliefs:
        return TasteBeliefs(self.questions, self.tastes, self.tables, self._labels, size, self._topic_reader)

    def simulated_users(self) -> SimulatedTasteUsers:
        return self._simulated_users

    @cached_property
    def _simulated_users(self) -> SimulatedTasteUsers:
        return SimulatedTasteUsers(self.tastes, self.questions)

    @cached_property
    def embeddings(self) -> Floats32:
        """[I, 2 R + 3] each item as a vector, for policies that score questions.

        They hold the correlations of knowing the item, and then of the opinion of it, with the R factors that lead
        `Beliefs.summary`; the square root of its popularity, a tenth of the logarithm of that, and its like rate.
        """
        statistics = self.tastes.statistics
        correlations = self.tastes.loadings / np.sqrt(statistics.variances)[..., None]
        popularity = statistics.popularity
        columns = [*correlations, np.sqrt(popularity), np.log(popularity) / 10, statistics.like_rate]
        return frozen(np.column_stack(columns).astype(np.float32))

    def audiences(self) -> Audiences:
        unrated = np.zeros(self.items, np.bool_)
        # On launch day most scores are guesses, and an added item's is no worse than the others'.
        unrated[self.tastes.guessed] = not self.tastes.prior_share
        return Audiences.of(self.popularity, self.tastes.loadings[SEEN], unrated)

    def beliefs_from(self, histories: "csr_array") -> TasteBeliefs:
        """Beliefs about users who have volunteered these ratings [users, I]. A stored zero is an answer."""
        histories = self._checked_histories(histories)
        beliefs = self.beliefs(histories.shape[0])
        beliefs.set_histories(histories)
        return beliefs

    def recommend(
        self,
        histories: "csr_array",
        count: int = 10,
        *,
        among: ArrayLike | None = None,
        adventure: float = DEFAULT_ADVENTURE,
    ) -> tuple[Ints, Floats32]:
        """The positions and scores, each [users, count], of the best items that each user has not rated.

        Where too few items are left, a row ends in positions of -1 and scores of minus infinity.

        Args:
            histories: [users, I] sparse ratings, or for purchases ones.
            among: the positions of the items that may be recommended. By default, all.
            adventure: from 0, for familiar items, to 1, for those that few people know.
        """
        histories = self._checked_histories(histories)
        items = np.arange(self.items)
        if among is not None:
            items = np.unique(checked_numbers("among", among, (None,), 0, self.items - 1, np.int64))
        options = ListOptions().changed(self.popularity, adventure=adventure)
        weights = (self.tables.novelty * options.adventure_weights(self.popularity))[items]
        shape = (histories.shape[0], whole_number("count", count, 0))
        positions = np.full(shape, -1)
        scores = np.full(shape, -np.inf, np.float32)

        def rank(rows: slice) -> None:
            beliefs = self.beliefs(rows.stop - rows.start)
            beliefs.set_histories(histories[rows])
            best_unrated(
                positions[rows], scores[rows], beliefs.expected(LIKED, items), weights, items, beliefs.evidence
            )

        for_each_block(rank, len(positions), block_size=max(SCORES_PER_BLOCK // max(len(items), 1), 1))
        return positions, scores

    def _checked_histories(self, histories: "csr_array") -> "csr_array":
        if histories.ndim != 2 or histories.shape[1] != self.items:
            raise InputError(f"histories must be [users, {self.items} items], not {histories.shape}")
        histories = histories.tocsr()
        histories.check_format()
        if not histories.has_sorted_indices:
            histories = histories.sorted_indices()
        if not histories.has_canonical_format:
            raise InputError("histories must hold each user's rating of an item once")
        if not (np.abs(histories.data) <= MAX_MAGNITUDE).all():
            raise InputError("the ratings in histories must be finite numbers")
        return histories

    def with_tastes(self, tastes: Tastes) -> Self:
        """This model with other parameters."""
        return self.replace(arrays=tastes.arrays())

    def with_catalogue(self, catalogue: Catalogue) -> Self:
        """This model with more items, which are ranked by their features. `catalogue` lists the present items first."""
        from coldstart_gym.models.tastes.features import with_new_items

        if list(map(str, catalogue.ids[: self.items])) != list(map(str, self.catalogue.ids)):
            raise InputError(f"the new catalogue must start with the {self.items:,} items of {self.name}, in order")
        return self.replace(arrays=with_new_items(self.tastes, catalogue).arrays(), catalogue=catalogue)

    def with_changed_catalogue(self, catalogue: Catalogue) -> Self:
        from coldstart_gym.models.tastes.additions import with_few_changes

        arrays = with_few_changes(self.arrays, self.catalogue, catalogue)
        if arrays is None:
            return self.with_catalogue(catalogue)
        checked = self.arrays if arrays is self.arrays else CheckedArrays(sorted(arrays.items()))
        return self.replace(arrays=checked, catalogue=catalogue)

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides an episode. Names and titles are left out."""
        questions = self.questions
        digest = hashlib.sha256(
            repr((questions.kind, questions.unseen, questions.scale, questions.liked_from)).encode()
        )
        for array in (questions.items, questions.values, *scoring_arrays(self.arrays)):
            digest.update(array.tobytes())
        return digest.hexdigest()[:FINGERPRINT_DIGITS]

    def replace(self, **changes: Any) -> Self:
        """A copy with other arguments of the constructor or of `make_questions`, such as `askable`."""
        if changes.keys() == {"askable"}:
            return self._asking(changed_questions(self.questions, changes))
        arguments = self._arguments()
        for name in changes.keys() & arguments.keys():
            arguments[name] = changes.pop(name)
        arguments["questions"] = changed_questions(arguments["questions"], changes)
        return type(self)(**arguments)

    def _asking(self, questions: Questions) -> Self:
        """A copy with the same kind of questions about other items. It shares the parameters and their tables."""
        model = object.__new__(type(self))
        StoredModel.__init__(
            model, self.catalogue, questions, name=self.name, origin=self.origin, fitted_users=self.fitted_users
        )
        model.arrays = self.arrays
        model.tables = self.tables
        return model

    def _arguments(self) -> dict[str, Any]:
        names = ("arrays", "catalogue", "questions", "name", "origin", "fitted_users")
        return {name: getattr(self, name) for name in names}

    def entries(self) -> Entries:
        meta, arrays = super().entries()
        return Entries(meta, arrays | {PREFIX + name: array for name, array in self.arrays.items()})

    @classmethod
    def from_entries(cls, entries: Entries) -> Self:
        """The inverse of `entries`."""
        return cls(
            taste_arrays(entries),
            stored_catalogue(entries),
            stored_questions(entries),
            name=entries.meta["name"],
            origin=entries.meta["origin"],
            fitted_users=stored_users(entries),
        )

    def __reduce__(self) -> tuple[Any, ...]:
        # Rebuilding leaves the caches behind.
        return partial(type(self), **self._arguments()), ()

    def __repr__(self) -> str:
        return f"TasteModel({self.name!r}: {self.items} items, {self.answers}; {self.origin})"


def taste_arrays(entries: Entries) -> Arrays:
    """The taste model's own arrays in a model file."""
    return {name.removeprefix(PREFIX): array for name, array in entries.arrays.items() if name.startswith(PREFIX)}
