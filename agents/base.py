"""What every agent is: a batched function of public state."""

import secrets
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints, Keys, checked_numbers
from coldstart_gym._util.errors import InputError
from coldstart_gym._util.jit import kernel
from coldstart_gym._util.randomness import Key, fold, mix, seed_key
from coldstart_gym.episodes import checked_budget
from coldstart_gym.interfaces import State, UserModel
from coldstart_gym.questions import ANSWER_KINDS, SKIPPED

__all__ = ["Agent", "State"]


class Agent(ABC):
    """Chooses questions for interviews of up to `budget` turns.

    An agent prepares itself once, in its constructor, and keeps nothing about any user. Threads can therefore share
    it, and an interview resumes from its answers alone.
    """

    kinds: ClassVar[tuple[str, ...]] = ANSWER_KINDS  # of answer that it can take
    block: ClassVar[int] = 1024  # users in one of the evaluator's shards
    stateless: ClassVar[bool] = True  # if not, the evaluator runs one shard at a time and saves none
    reads_answers: ClassVar[bool] = False  # if so, `predict` refuses observations that hold only the summary
    preparation_seconds = 0.0  # `make_agent` measures both
    compilation_seconds = 0.0

    def __init__(self, model: UserModel, budget: int, seed: int = 0) -> None:
        if model.answers not in self.kinds:
            raise InputError(
                f"the {type(self).__name__} agent cannot take {model.answers} as answers, only "
                f"{' or '.join(self.kinds)}: use greedy"
            )
        self.model = model
        self.budget = checked_budget(model, budget)
        self.seed = seed_key(seed)

    @abstractmethod
    def act(self, state: State) -> Ints:
        """[B] the next question for each user."""

    def screen(self, state: State, size: int) -> Ints:
        """[B, size] questions to show together.

        By default, those that `act` would ask one after another if it heard no answer in between.
        """
        rows = np.arange(len(state.mask))
        mask = state.mask.copy()
        questions = state.questions
        answers = state.answers
        for tile in range(size):
            left = min(self.budget, max(state.left, 1) * size - tile)
            chosen = self.act(state._replace(mask=mask, questions=questions, answers=answers, left=left, screen=1))
            # A list that was prepared for fewer questions runs out.
            chosen = np.where(mask[rows, chosen], chosen, mask.argmax(1))
            mask[rows, chosen] = 0
            questions = np.column_stack([questions, chosen])
            answers = np.column_stack([answers, np.full(len(rows), SKIPPED)])
        return questions[:, -size:]

    def screen_with_topics(self, state: State, size: int, topics: Ints) -> Ints | None:
        """Up to `size` tiles for a batch of one user, among the open questions and the `topics` with these numbers.

        Of Q questions, tile Q + t is topic t. By default an agent asks about no topics, and returns None.
        """
        return None

    def turn(self, state: State) -> Ints:
        """Each user's next turn: a question [B], or a screen [B, state.screen] if the episode has screens."""
        return self.act(state) if state.screen == 1 else self.screen(state, state.screen)

    def predict(
        self,
        observation: ArrayLike,
        state: Ints | None = None,
        episode_start: ArrayLike | None = None,
        deterministic: bool = False,
        action_masks: ArrayLike | None = None,
    ) -> tuple[NDArray[Any], Ints]:
        """The action for an environment's observation, or the actions for a batch, as in Stable-Baselines3.

        Returns the actions and a `state`. The state numbers the users for the agent's random draws. If you pass it
        back at the next call, the draws differ from one episode to the next, as they do in the evaluator.

        Args:
            episode_start: ignored, because an observation tells its turn.
            deterministic: without a `state`, whether to number the users from zero instead of at random.
            action_masks: which questions are open. Only the layout `belief` needs them.
        """
        from coldstart_gym.envs.decoding import Decoder, needs_answers

        given = checked_numbers("observation", observation, None, -np.inf, np.inf)
        if given.ndim not in (1, 2) or not given.size:
            raise InputError(f"expected one observation or a batch of them, not an array of shape {given.shape}")
        decoder = Decoder(self.model, self.budget, np.atleast_2d(given), action_masks)
        if self.reads_answers and not decoder.holds_answers:
            raise needs_answers(f"the {type(self).__name__} agent")
        count = len(decoder.left)
        if state is None:
            users = np.arange(count) + (0 if deterministic else secrets.randbits(62))
        else:
            users = state + np.where(decoder.asked == 0, count, 0)

        actions = np.zeros((count, decoder.screen), np.int64)
        for rows, public in decoder.states(users):
            actions[rows] = self.turn(public._replace(left=min(public.left, self.budget))).reshape(len(rows), -1)
        if decoder.screen == 1:
            actions = actions[:, 0]
        return actions if given.ndim == 2 else actions[0], users

    def aimed_at(self, items: Ints) -> Self:
        """An agent that asks for the sake of recommending these `items`. By default it makes no difference."""
        return self

    def has_learnt_enough(self, state: State) -> Flags:
        """[B] whether further questions are unlikely to help. By default an agent cannot tell."""
        return np.zeros(len(state.mask), np.bool_)

    def preferences(self, state: State) -> Floats32:
        """[B, Q] how much the agent favours each question. Each row sums to one. `distill` trains a student on it."""
        shares = np.zeros(state.mask.shape, np.float32)
        shares[np.arange(len(shares)), self.act(state)] = 1
        return shares

    def keys(self, state: State) -> Keys:
        """[B] a random number for each user, which depends only on the seed, the user and the turn."""
        keys = np.empty(len(state.users), np.uint64)
        _fill_turn_keys(keys, self.seed, state.users, state.left)
        return keys


@kernel(lean=True)
def _fill_turn_keys(keys: Keys, seed: Key, users: Ints, left: int) -> None:
    for row in range(len(users)):
        keys[row] = fold(fold(mix(~seed), users[row]), left)  # ~ keeps these apart from the users' own keys
