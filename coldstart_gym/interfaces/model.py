"""`UserModel`, which says how people answer."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitted_users import FittedUsers
from coldstart_gym.interfaces.beliefs import Arrival, Beliefs, Scores
from coldstart_gym.interfaces.users import Users
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.questions import SKIPPED, Questions
from coldstart_gym.topics import Topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

SomeModel = TypeVar("SomeModel", bound="UserModel")

FINGERPRINT_DIGITS = 16


class UserModel(ABC):
    """A model of how people answer questions. A subclass must write `beliefs`.

    Args:
        catalogue: the items.
        questions: what may be asked about them, and the kind of answer.
        name, origin: what the model is called, and where its numbers come from. Every result shows both.
        fitted_users: the real users whom it was fitted on, if any. They are never replayed as new ones.

    Attributes:
        description: what an error message calls a model of this class.
        reads_untapped_tiles: whether its beliefs take any low answer on a screen to mean just "not tapped".
    """

    description: ClassVar[str] = "another kind of model"
    reads_untapped_tiles: ClassVar[bool] = False

    def __init__(
        self,
        catalogue: Catalogue,
        questions: Questions,
        *,
        name: str = "custom",
        origin: str = "built from arrays",
        fitted_users: FittedUsers | None = None,
    ) -> None:
        if questions.askable.max() >= len(catalogue):
            raise InputError(f"askable must hold positions from 0 to {len(catalogue) - 1}: those of the items")
        self.catalogue = catalogue
        self.questions = questions
        self.name = str(name)
        self.origin = str(origin)
        self.fitted_users = fitted_users

    @abstractmethod
    def beliefs(self, size: int) -> Beliefs:
        """Beliefs about `size` users. They are reset before they are used."""

    def beliefs_from(self, histories: "csr_array") -> Beliefs:
        """Beliefs about users who have volunteered these answers [users, I]. A stored zero is an answer."""
        lengths = np.diff(histories.indptr)
        beliefs = self.beliefs(len(lengths))
        beliefs.reset(np.arange(len(lengths)))
        for place in range(lengths.max(initial=0)):
            has_more = lengths > place
            entries = np.where(has_more, histories.indptr[:-1] + place, 0)
            items = np.where(has_more, histories.indices[entries], self.askable[0])
            answers = np.where(has_more, histories.data[entries], SKIPPED)
            beliefs.update_items(items[:, None], answers, Arrival.VOLUNTEERED)
        return beliefs

    @property
    def popularity(self) -> Scores | None:
        """[I] the share of users who know each item, if the model can tell. `adventure` needs it."""
        return None

    def audiences(self) -> Audiences:
        """Who knows each item. A model that gives its items vectors gets more varied lists, and better reasons."""
        return Audiences.of(self.usual_scores() if self.popularity is None else self.popularity)

    def usual_scores(self, items: Ints | None = None) -> Scores:
        """[M] the scores of `items` before any answer. By default, of all."""
        beliefs = self.beliefs(1)
        beliefs.reset(np.zeros(1, np.int64))
        scores: Scores = beliefs.scores(np.arange(self.items) if items is None else items)[0]
        return scores

    @property
    def nameable(self) -> Flags:
        """[I] whether a user can name an item as a favourite. Beliefs without `update_items` take only askable ones."""
        takes_any = type(self.beliefs(1)).update_items is not Beliefs.update_items
        nameable = np.full(self.items, takes_any)
        nameable[self.askable] = True
        return nameable if self.questions.about_single_items else np.zeros_like(nameable)

    @cached_property
    def topics(self) -> Topics:
        """The named sets of items that may be asked about, by id. By default there are none."""
        return Topics(self.catalogue)

    def simulated_users(self) -> Users:
        """Users who behave as the model says."""
        raise InputError(f"{self.name} cannot simulate users: give users=, such as replayed real ones")

    @property
    def can_simulate(self) -> bool:
        """Whether the model has a `simulated_users` method of its own."""
        return type(self).simulated_users is not UserModel.simulated_users

    def favourites(self, items: Ints) -> Ints:
        """`items` in the order in which they are recommended before any answer."""
        return items[np.argsort(-self.usual_scores(items), kind="stable")]

    def tile_answers(self, tapped: Flags) -> Floats:
        """The answers that stand for a screen's tiles: the best one for a tap, and "haven't seen it" for the others.

        Where there is no such answer, an untapped tile says nothing, since the user may simply not know the item. A
        model that `reads_untapped_tiles` gets the worst answer instead.
        """
        if self.reads_untapped_tiles:
            return self.questions.screen_answers(tapped)
        return np.where(tapped, self.questions.best_answer, self.questions.unknown_answer)

    @property
    def parts(self) -> tuple["UserModel", ...]:
        """The models that this one is made of, such as a fitted model's tastes and groups. By default, itself."""
        return (self,)

    def has_part(self, kind: type["UserModel"]) -> bool:
        """Whether this model, or one of its `parts`, is of that class."""
        return any(isinstance(part, kind) for part in self.parts)

    def part(self, kind: type[SomeModel]) -> SomeModel:
        """The one of `parts` that is of that class, for an agent that plans on a particular kind of model."""
        for part in self.parts:
            if isinstance(part, kind):
                return part
        raise InputError(f"this needs {kind.description}, which {self.name} is not")

    def prior_for(self, context: str | None = None, prior: ArrayLike | None = None) -> Floats | None:
        """The prior to pass to `Beliefs.reset`, from a context's name or from a prior such as the groups' shares."""
        if context is not None or prior is not None:
            raise InputError(f"{self.name} takes no context and no prior")
        return None

    @property
    def contexts(self) -> Mapping[str, Floats]:
        """The prior of each named context."""
        return {}

    @property
    def answer_range(self) -> tuple[float, float]:
        """Bounds on nearly every answer that the model's users give."""
        values = self.questions.values
        return (values.min(), values.max()) if values.size else self.questions.scale

    @cached_property
    def fingerprint(self) -> str:
        """A hash of everything that decides an episode: by default, of the model's class and attributes."""
        import joblib

        kind = type(self)
        # A cached property is among the attributes only once it has been read.
        own = {
            name: value
            for name, value in vars(self).items()
            if not isinstance(getattr(kind, name, None), cached_property)
        }
        return str(joblib.hash((kind.__qualname__, own)))[:FINGERPRINT_DIGITS]

    # Short names for the most used attributes of the catalogue and the questions.

    @property
    def items(self) -> int:
        """How many items there are."""
        return len(self.catalogue)

    @property
    def item_ids(self) -> NDArray[np.object_]:
        """[I] each item's id, as your files spell it."""
        return self.catalogue.ids

    @property
    def titles(self) -> NDArray[np.object_] | None:
        """[I] what to show for each item."""
        return self.catalogue.titles

    @property
    def askable(self) -> Ints:
        """The positions of the items that may be asked about."""
        return self.questions.askable

    @property
    def answers(self) -> str:
        """The name of the kind of answer."""
        return self.questions.kind

    @property
    def unseen(self) -> bool:
        """Whether "haven't seen it" is an answer."""
        return self.questions.unseen

    @property
    def scale(self) -> tuple[float, float]:
        """The lowest and highest rating."""
        return self.questions.scale

    @property
    def levels(self) -> Floats | None:
        """The ratings that can be given, if they lie on a grid."""
        return self.questions.levels
