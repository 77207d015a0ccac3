"""From observations back to the public state, so that any agent can act in an environment."""

from collections.abc import Iterator
from typing import Any, NoReturn

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.arrays import Floats, Ints, Masks
from coldstart_gym._util.errors import InputError
from coldstart_gym.envs import observations as columns
from coldstart_gym.envs.observations import ABSENT, Observer
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Beliefs, State, UserModel
from coldstart_gym.models.feed import FeedModel
from coldstart_gym.questions import SKIPPED, UNSEEN
from coldstart_gym.questions.levels import round_to_levels


class Decoder:
    """Reads the observations [B, width] of an environment of `model`, in whichever layout they are.

    Args:
        budget: the environment's. The layout `history` tells its own.
        masks: the action masks, which only the layout `belief` needs.

    Attributes:
        left: [B] the turns left in each episode.
        asked: [B] the questions so far.
    """

    def __init__(self, model: UserModel, budget: int, observations: Floats, masks: ArrayLike | None = None) -> None:
        self.model = model
        self.observations = observations
        self.observer = _observer_of(model, budget, observations)
        self.screen = self.observer.capacity // self.observer.budget
        self._rules = observations[:, self.observer.left_offset :]
        self.left = np.rint(self._rules[:, columns.LEFT] * self.observer.budget).astype(np.int64)
        self.asked = (self.observer.budget - self.left) * self.screen
        self._masks = self._read_masks(masks)

    @property
    def holds_answers(self) -> bool:
        """Whether the layout tells the answers, or only the belief's summary."""
        return self.observer.layout in ("answers", "history")

    def states(self, users: Ints) -> Iterator[tuple[Ints, State]]:
        """For each turn that some unfinished episodes are at: their rows, and their state. `users` is as in `State`."""
        for left in np.unique(self.left[self.left > 0]).tolist():
            rows = np.flatnonzero(self.left == left)
            if self.holds_answers:
                state = self._replay(rows).state(users[rows], left)
            else:
                beliefs = SummaryOnly(self.model, self.observations[rows, : self.observer.left_offset])
                no_turns = np.empty((len(rows), 0))
                state = State(beliefs, self._masks[rows], no_turns.astype(np.int64), no_turns, left, users[rows])
            yield rows, state._replace(mask=state.mask & self._masks[rows], screen=self.screen)

    def _read_masks(self, given: ArrayLike | None) -> Masks:
        shape = len(self.observations), len(self.model.questions)
        masks = np.ones(shape, np.int8)
        if self.observer.asked_offset != ABSENT:
            masks[self._flags(self.observer.asked_offset)] = 0
        if given is not None:
            given = np.atleast_2d(given)
            if given.shape not in (shape, (shape[0], shape[1] * self.screen)):
                raise InputError(f"action_masks must have the shape {shape}, not {given.shape}")
            masks[given[:, : shape[1]] == 0] = 0
        elif self.observer.layout == "belief":
            raise InputError('observation="belief" does not tell what has been asked: pass action_masks too')
        return masks

    def _flags(self, offset: int) -> np.ndarray:
        return np.asarray(self.observations[:, offset : offset + len(self.model.questions)] == 1)

    def _replay(self, rows: Ints) -> Episodes:
        """The episodes of `rows`, which are at one turn, played again."""
        patience = None
        if self.observer.layout == "history":
            questions, answers = self._read_slots(rows)
            if impatience := self._rules[0, columns.IMPATIENCE]:
                patience = float(f"{1 / impatience:.6g}")  # without float32's rounding
        else:
            questions, answers = self._read_answers(rows)
        known = np.isfinite(answers)
        values = self.model.questions.values
        if values.size:
            rounded = answers[known].astype(np.float64)
            round_to_levels(rounded, values)
            answers[known] = rounded

        episodes = Episodes.begin(self.model, self.observer.budget, len(rows), screen=self.screen, patience=patience)
        for start in range(0, questions.shape[1], self.screen):
            turn = start if self.screen == 1 else slice(start, start + self.screen)
            episodes.record(questions[:, turn].copy(), answers[:, turn].copy())
        return episodes

    def _read_slots(self, rows: Ints) -> tuple[Ints, Floats]:
        slots = self._rules[rows, columns.FIRST_SLOT :].reshape(len(rows), -1, columns.SLOT_WIDTH)
        slots = slots[:, : self.asked[rows[0]]]
        questions = np.rint(slots[..., columns.QUESTION] * len(self.model.questions)).astype(np.int64) - 1
        if (questions < 0).any():
            raise InputError("this observation lacks some of its questions: pass it as the environment gave it")
        low, high = self.observer.answer_range
        known = slots[..., columns.KNOWN]
        answers = np.select([known > 0, known < 0], [low + (high - low) * slots[..., columns.ANSWER], UNSEEN], SKIPPED)
        return questions, answers

    def _read_answers(self, rows: Ints) -> tuple[Ints, Floats]:
        """In the order of the questions' numbers. The turns that were wasted come last, as repeats."""
        asked = self._flags(self.observer.asked_offset)[rows]
        questions = np.argsort(~asked, axis=1, kind="stable")[:, : self.asked[rows[0]]]
        questions = np.where(np.take_along_axis(asked, questions, axis=1), questions, questions[:, :1])
        answers = np.take_along_axis(self.observations[rows], questions, axis=1)
        low, high = self.observer.answer_range
        if not low <= 0 <= high:
            answers[answers == 0] = SKIPPED
        if self.observer.unseen_offset != ABSENT:
            answers[np.take_along_axis(self._flags(self.observer.unseen_offset)[rows], questions, axis=1)] = UNSEEN
        return questions, answers


class SummaryOnly(Beliefs):
    """Beliefs of which nothing is known but the `summary` [B, K] that was observed."""

    def __init__(self, model: UserModel, summary: Floats) -> None:
        super().__init__(model.questions, len(summary))
        self._summary = np.array(summary, order="C")
        # An agent that has prepared its opening must recognise the start, which float32 has rounded.
        start = Episodes.begin(model, 1, 1).beliefs.summary()
        self._summary[(summary == start.astype(np.float32)).all(1)] = start

    def summary(self) -> Floats:
        return self._summary

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise needs_answers("this agent")

    reset = update = scores = answer_probabilities = select = _refuse


def needs_answers(agent: str) -> InputError:
    """The error for an agent that cannot act on the belief's summary alone."""
    return InputError(f'{agent} needs the answers themselves: make the environment with observation="history"')


def _observer_of(model: UserModel, budget: int, observations: Floats) -> Observer:
    """The observer in whose space all of `observations` lie."""
    screen = 1
    if isinstance(model, FeedModel):  # it knows its environment's rules, which only the layout `history` tells
        budget, screen, _ = model.rules
    candidates = [Observer(model, budget, layout, screen) for layout in ("belief", "full", "answers")]
    rules = observations[0, Observer(model, budget, "history").left_offset :]
    slots = (len(rules) - columns.FIRST_SLOT) // columns.SLOT_WIDTH
    if slots > 0 and (share := rules[columns.TURN_SHARE]) >= 0.5 / slots:
        own_budget = max(round(1 / share), 1)
        if own_budget <= min(slots, len(model.questions)):
            candidates.append(Observer(model, own_budget, "history", slots // own_budget))
    for observer in candidates:
        if observer.width == observations.shape[1] and _fits(observer, observations):
            return observer
    raise InputError(
        f"these {observations.shape[1]} numbers are no observation of {model.name}: make the agent with "
        "`env.unwrapped.model`, and pass observations that no wrapper has changed"
    )


def _fits(observer: Observer, observations: Floats) -> bool:
    flags = observations[:, :0] if observer.asked_offset == ABSENT else observations[:, observer.asked_offset :]
    within = (observer.space.low <= observations) & (observations <= observer.space.high)
    return bool(within.all() and ((flags == 0) | (flags == 1)).all())
