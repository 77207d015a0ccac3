"""`Users`, who give the true answers, and the `Task` that compares beliefs with that truth."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.randomness import fold_each, seed_key
from coldstart_gym.interfaces.beliefs import Beliefs, Scores, State

# A batch of users, [B] or [B, K]. What a row holds is known only to the `Users` that made it.
Cohort = NDArray[Any]
Measures = dict[str, NDArray[Any]]


class Fingerprinted(Protocol):
    """All that users need to know of a `UserModel`."""

    name: str

    @property
    def fingerprint(self) -> str: ...


class Panel(NamedTuple):
    """The users whom an evaluation meets, with weights [B] that make a mean over them the population's."""

    cohort: Cohort
    weights: Floats


class Users(ABC):
    """A population that answers questions. Subclasses write `sample` and `answer`.

    The evaluator and a large vector environment call it from several threads at once.

    Attributes:
        description: what results call these users.
        count: how many there are, or None if any number can be drawn.
        made_for: the fingerprint of the one model whose questions they answer, if they know it.
        reset_options: the options of `env.reset` that `given` understands.
    """

    description: str = "custom"
    count: int | None = None
    made_for: str | None = None
    reset_options: ClassVar[tuple[str, ...]] = ()

    @abstractmethod
    def sample(self, keys: Keys) -> Cohort:
        """One user for each random key [B], as a new array.

        The same key must always give the same user: an environment may sample some episodes ahead.
        """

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
        """[B, L] each user's true ratings of their own list of `items` [B, L]."""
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

    def check_made_for(self, model: Fingerprinted) -> None:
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
        rewards: two names for `gym.make`'s `reward`. The first pays the final score, and the second each gain.
        users_per_block: if set, a larger vector environment is scored in blocks of so many users, on all cores.
    """

    metric: str = "score"
    rewards: ClassVar[tuple[str, str]] = ("final", "dense")
    users_per_block: int | None = None

    @abstractmethod
    def score(self, beliefs: Beliefs, cohort: Cohort) -> NDArray[Any]:
        """[B] how well the beliefs serve each user. NaN for a user who cannot be judged."""

    def progress(self, beliefs: Beliefs, cohort: Cohort) -> NDArray[Any]:
        """[B] a running score, whose gains the dense reward pays. Its mean must equal the mean of `score`."""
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
