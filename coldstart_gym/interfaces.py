"""The four parts of an episode, which know little of each other. docs/concepts.md has the picture.

- A `UserModel` says how people answer.
- `Beliefs` hold what that model makes of the answers of a batch of users.
- `Users` give the true answers.
- A `Task` says what counts as success, and is the only part that may compare a belief with the truth.

The environments and the evaluator take a model, its users and a task. An agent sees only a `State`.
"""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from enum import StrEnum
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Flags, Floats, Ints, Keys, Masks
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitted_users import FittedUsers
from coldstart_gym.lists.audiences import Audiences
from coldstart_gym.patience import Patience
from coldstart_gym.questions import SKIPPED, Questions
from coldstart_gym.topics import Topic, Topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# A batch of users, [B] or [B, K]. What a row holds is known only to the `Users` that made it.
Cohort = NDArray[Any]
Scores = NDArray[np.floating[Any]]
Measures = dict[str, NDArray[Any]]

SomeBeliefs = TypeVar("SomeBeliefs", bound="Beliefs")
SomeModel = TypeVar("SomeModel", bound="UserModel")

FINGERPRINT_DIGITS = 16


class Arrival(StrEnum):
    """How an answer arrived. The same "I like this" says most when the user named the item unprompted."""

    ASKED = "asked"
    SCREEN = "screen"
    VOLUNTEERED = "volunteered"


class Beliefs(ABC):
    """What a model makes of the answers of B users. Subclasses write `reset`, `update`, `scores` and `summary`.

    An answer is a float: one of `questions.values`, a continuous rating, `UNSEEN` or `SKIPPED`.
    """

    # Observations are clipped to this range, because Stable-Baselines3 needs finite bounds.
    summary_range: ClassVar[tuple[float, float]] = (-100.0, 100.0)
    # Where the summary holds the probabilities of some alternatives: what one of them is called.
    alternative: ClassVar[str | None] = None
    summary_in_history: ClassVar[bool] = True  # whether the observation `history` begins with the summary
    has_views: ClassVar[bool] = False  # whether `view` is written

    def __init__(self, questions: Questions, size: int) -> None:
        self.questions = questions
        self.size = size

    @abstractmethod
    def reset(self, rows: Ints, prior: Floats | None = None) -> None:
        """Forget the answers of `rows`. A `prior` comes from the model's `prior_for`."""

    @abstractmethod
    def update(self, questions: Ints, answers: Floats) -> None:
        """Take each user's answer [B] to a question [B]. A `SKIPPED` answer changes nothing."""

    @abstractmethod
    def scores(self, items: Ints) -> Scores:
        """[B, M] how good a recommendation each of the catalogue's `items` [M] is. Higher is better."""

    @abstractmethod
    def summary(self) -> Scores:
        """[B, K] the belief as a vector of fixed size, which is what a policy observes. Callers only read it."""

    def update_items(self, items: Ints, answers: Floats, arrival: Arrival = Arrival.ASKED) -> None:
        """Take each user's answer [B] about an item [B, 1] or a pair [B, 2], askable or not.

        By default it counts as the answer to the question about those items, however it arrived.
        """
        numbers = [self.questions.numbers.get(tuple(row)) for row in items.tolist()]
        if None in numbers:
            raise InputError(f"{type(self).__name__} take answers only about the items that may be asked")
        self.update(np.array(numbers, np.int64), answers)

    def update_screen(self, questions: Ints, answers: Floats) -> None:
        """Take each user's answers [B, S] to the tiles [B, S] of a screen."""
        for tiles, taps in zip(questions.T.copy(), answers.T.copy(), strict=True):
            self.update_items(self.questions.items[tiles], taps, Arrival.SCREEN)

    def update_history(self, items: Ints, answers: Floats, arrival: Arrival) -> None:
        """`update_items` for a batch of one user, with T `answers` about distinct `items` [T, S] at once."""
        for row in range(len(items)):
            self.update_items(items[row : row + 1], answers[row : row + 1], arrival)

    def update_topics(self, row: int, topics: Sequence[Topic], answers: Floats, arrival: Arrival) -> None:
        """Take one user's `answers` [N] about some of the model's `topics` [N]. They are of the kind that items get."""
        raise InputError(f"these {type(self).__name__} take no answers about topics")

    def ratings(self, items: Ints) -> Scores:
        """[B, M] the expected rating of each of `items` [M]. NaN for a model that predicts none."""
        return np.full((self.size, len(items)), np.nan)

    def answer_probabilities(self, questions: Ints) -> Scores:
        """[B, N, A] the probability of each of `questions.outcomes` as the answer to each of `questions` [N]."""
        raise InputError(f"{type(self).__name__} do not predict answers")

    def vectors(self) -> Scores | None:
        """[B, D] each user's vector, if the scores are its products with the item vectors of another recommender."""
        return None

    def scores_without(self, answered: Ints, items: Ints) -> Scores | None:
        """[T, M] one user's scores of `items` [M] without the answer about each of the items `answered` [T] in turn.

        Reasons come from this. Where it is not written they come from replaying the interview, which is slower.
        """
        return None

    def select(self, rows: Ints) -> Self:
        """An independent copy of the beliefs about `rows`, which may repeat. Planners try out answers on it."""
        raise InputError(f"{type(self).__name__} cannot be copied by row")

    def view(self, rows: slice) -> Self:
        """The beliefs about `rows`, in the same memory. With `has_views` set, threads then share a large batch."""
        raise InputError(f"{type(self).__name__} cannot be split by row")

    @property
    def can_select(self) -> bool:
        """Whether `select` is written."""
        return type(self).select is not Beliefs.select

    def part(self, kind: type[SomeBeliefs]) -> SomeBeliefs:
        """These beliefs as a `kind` of which an agent knows more. Those of a model with `parts` give the part's."""
        if not isinstance(self, kind):
            raise InputError(f"this needs {kind.__name__}, not {type(self).__name__}")
        return self


class State(NamedTuple):
    """All that is public about B users who have had the same number of turns. Read it; never write to it.

    Attributes:
        beliefs: what the model makes of the answers.
        mask: [B, Q] 1 where a question may still be asked.
        questions, answers: [B, T] what has been asked so far. An answer may be `UNSEEN` or `SKIPPED`.
        left: the turns left, this one included.
        users: [B] a number for each user, to key an agent's random draws.
        screen: the questions in a turn.
        patience: how soon users leave, or None if they all stay.
        unanswered: [B] the turns that have tried each user's patience.
        ended: [B] whether the episode is over. What is asked of a user who has left makes no difference.
    """

    beliefs: Beliefs
    mask: Masks
    questions: Ints
    answers: Floats
    left: int
    users: Ints
    screen: int = 1
    patience: Patience | None = None
    unanswered: Ints | None = None
    ended: Flags | None = None

    @property
    def leaving_probability(self) -> Floats:
        """[B] the probability that the user leaves if this turn goes unanswered."""
        if self.patience is None or self.unanswered is None:
            return np.zeros(len(self.mask))
        return self.patience.leaving_probability(self.unanswered)

    @property
    def belief(self) -> NDArray[Any]:
        """[B, K] the summary of the beliefs."""
        return self.beliefs.summary()


class Panel(NamedTuple):
    """The users whom an evaluation meets, with weights [B] that make a mean over them the population's."""

    cohort: Cohort
    weights: Floats


class Users(ABC):
    """A population that answers questions. Subclasses write `sample` and `answer`.

    The evaluator and a large vector environment call it from several threads at once.

    Attributes:
        description: what results call these users.
        count: how many there are, or None if there is no end to them.
        made_for: the fingerprint of the one model whose questions they answer, if they know it.
        reset_options: the options of `env.reset` that `given` understands.
    """

    description: str = "custom"
    count: int | None = None
    made_for: str | None = None
    reset_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def sample(self, keys: Keys) -> Cohort:
        """One user for each random key [B], as a new array. The same key must always give the same user."""

    @abstractmethod
    def answer(self, cohort: Cohort, questions: Ints) -> Floats:
        """[B] each user's answer to a question [B], as a new array. It must not depend on when it is asked."""

    def answer_screen(self, cohort: Cohort, questions: Ints) -> Floats:
        """[B, S] `answer` for each of several `questions` [B, S]. Write it if a screen can be answered faster."""
        return np.stack([self.answer(cohort, tiles) for tiles in questions.T.copy()], axis=-1)

    def ratings(self, cohort: Cohort, items: Ints) -> Scores:
        """[B, M] the users' true ratings of any `items` [M], NaN where they have none. Only a task may call this."""
        raise InputError(f"{type(self).__name__} has no `ratings` method, so its recommendations cannot be judged")

    def ratings_of_lists(self, cohort: Cohort, items: Ints) -> Scores:
        """[B, L] `ratings` where each user has their own `items` [B, L]."""
        distinct, columns = np.unique(items, return_inverse=True)
        return np.take_along_axis(self.ratings(cohort, distinct), columns.reshape(items.shape), axis=1)

    def volunteered(self, cohort: Cohort) -> tuple[Ints, Floats] | None:
        """The items [B, K] that users name before an evaluation's first turn, and their answers, or `SKIPPED`."""
        return None

    def panel(self, count: int, seed: int) -> Panel:
        """The first `count` users under `seed`."""
        keys = fold_each(seed_key(seed), np.arange(count))
        return Panel(self.sample(keys), np.ones(count))

    def identities(self, cohort: Cohort) -> NDArray[Any] | None:
        """[B] what `info["user"]` calls each user, as a new array, if they have names or numbers."""
        return None

    def check_made_for(self, model: "UserModel") -> None:
        """Refuse a model whose questions these users do not answer."""
        if self.made_for not in (None, model.fingerprint):
            raise InputError(f"these users belong to another model (hash {self.made_for}) than {model.name}")

    def given(self, prior: Floats | None, options: Mapping[str, Any]) -> "Users":
        """The part of the population that an episode draws from, under a prior and some of `reset_options`."""
        return self


class Task(ABC):
    """What counts as success. Subclasses write `score`.

    Attributes:
        metric: what results call the score.
        rewards: what `gym.make` calls the reward that pays the last score, and the one that pays each gain.
        users_per_block: if set, a larger vector environment is scored in blocks of so many users, on all cores.
    """

    metric: str = "score"
    rewards: ClassVar[tuple[str, str]] = ("final", "dense")
    users_per_block: int | None = None

    @abstractmethod
    def score(self, beliefs: Beliefs, cohort: Cohort) -> NDArray[Any]:
        """[B] how well the beliefs serve each user. NaN for a user who cannot be judged."""

    def progress(self, beliefs: Beliefs, cohort: Cohort) -> NDArray[Any]:
        """[B] what the dense reward pays the gains in. Its mean must be that of the score."""
        return self.score(beliefs, cohort)

    def outcome(self, cohort: Cohort, scores: NDArray[Any]) -> Measures:
        """What the info of an episode's last step reveals, as new arrays [B] by name."""
        return {"score": scores.copy()}

    def measures(self, state: State, cohort: Cohort) -> Measures:
        """What the evaluator records before the first question and after each: `score`, and other arrays [B, ...]."""
        return {"score": self.score(state.beliefs, cohort)}

    def describe(self, beliefs: Beliefs, cohort: Cohort, row: int) -> list[str]:
        """How one user's episode stands, as lines for `render`. Without any, it shows the belief."""
        return []


class UserModel(ABC):
    """How people answer. Subclasses write `beliefs`.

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

    def usual_scores(self) -> Scores:
        """[I] the scores before any answer."""
        beliefs = self.beliefs(1)
        beliefs.reset(np.zeros(1, np.int64))
        scores: Scores = beliefs.scores(np.arange(self.items))[0]
        return scores

    @property
    def nameable(self) -> Flags:
        """[I] whether a user can name an item as a favourite. Beliefs without `update_items` take only askable ones."""
        takes_any = type(self.beliefs(1)).update_items is not Beliefs.update_items
        nameable = np.full(self.items, takes_any)
        nameable[self.askable] = True
        return nameable & self.questions.about_single_items

    @cached_property
    def topics(self) -> Topics:
        """The named sets of items that may be asked about, by id. By default there are none."""
        return Topics(self.catalogue)

    def simulated_users(self) -> Users:
        """Users who behave as the model says."""
        raise InputError(f"{self.name} cannot simulate users: give users=, such as replayed real ones")

    @property
    def can_simulate(self) -> bool:
        """Whether `simulated_users` is written."""
        return type(self).simulated_users is not UserModel.simulated_users

    def favourites(self, items: Ints) -> Ints:
        """`items` in the order in which they are recommended before any answer."""
        beliefs = self.beliefs(1)
        beliefs.reset(np.zeros(1, np.int64))
        return items[np.argsort(-beliefs.scores(items)[0], kind="stable")]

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
        """The models that this one is made of. Most are their own only part."""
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
        """What `Beliefs.reset` starts from, given a context's name or a prior in the model's own terms."""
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

        return str(joblib.hash((type(self).__qualname__, vars(self))))[:FINGERPRINT_DIGITS]

    # Short names for the most used attributes of the catalogue and the questions.

    @property
    def items(self) -> int:
        """How many items there are."""
        return len(self.catalogue)

    @property
    def item_ids(self) -> NDArray[np.object_]:
        """[I] the user's own ids."""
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
