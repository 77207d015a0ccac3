"""Observations in words, for language models. They hold what is public, and nothing that the user has not said."""

import string
from functools import cached_property
from typing import Any, NoReturn

import numpy as np
from gymnasium.error import CustomSpaceError
from gymnasium.spaces import Text
from gymnasium.vector.utils import create_shared_memory

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.text import printable
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import State, UserModel
from coldstart_gym.models.feed import FeedModel

TEXT = "text"
MAX_NAME_LENGTH = 200
LINE_ALLOWANCE = 100  # characters, for what a line holds beside a name
REPEATED = "repeated, so wasted"
LEFT_EARLY = "The user has left."


class UnsharedText(Text):
    """A `Text` that refuses shared memory, from which `AsyncVectorEnv` would return the same blank texts for ever."""


@create_shared_memory.register(UnsharedText)
def _refuse_shared_memory(space: UnsharedText, *_: Any, **__: Any) -> NoReturn:
    raise CustomSpaceError("text observations cannot be kept in shared memory: pass shared_memory=False")


class TextObserver:
    """Tells an episode so far: a line for each question, with its action, its title and the answer.

    Attributes:
        names: [Q] what each action asks about.
    """

    def __init__(self, model: UserModel, budget: int, screen: int = 1, patience: float | None = None) -> None:
        self.model = model
        self.budget = budget
        self.screen = screen
        self.patience = patience
        self.names = [
            " or ".join(printable(model.catalogue.label(item))[:MAX_NAME_LENGTH] for item in items)
            for items in model.questions.items.tolist()
        ]
        lines = budget * (screen + 1) + 1
        self.space = UnsharedText(
            lines * (max(map(len, self.names)) + LINE_ALLOWANCE),
            charset="".join(sorted(set(string.printable).union(*self.names))),
        )

    @cached_property
    def instructions(self) -> str:
        """The goal, the rules and every action with its number: a system prompt, which no turn changes."""
        if isinstance(self.model, FeedModel):
            goal = (
                "You fill a new user's first feed. Each item that they tap earns you 1. A tap on a topic earns "
                "nothing, but tells you about their taste."
            )
        else:
            goal = "You interview a new user. Ask what will best reveal their taste, so that they can be served well."
            if self.screen == 1:
                goal += f" They are asked: {self.model.questions.prompt}"
        reply = "the number of one action" if self.screen == 1 else f"the numbers of {self.screen} different actions"
        rules = f"You have {self.budget} turns. In each, reply with {reply}. An action that is repeated is wasted."
        if self.patience is not None:
            rules += f" Users leave after about {self.patience:g} turns in which they have nothing to say."
        return "\n".join([goal, rules, "Actions:", *(f"{action}. {name}" for action, name in enumerate(self.names))])

    def of_episodes(self, episodes: Episodes) -> tuple[str, ...]:
        """[B] what has happened in each episode."""
        return tuple(
            self._tell(episodes.questions[row, :asked], episodes.answers[row, :asked], episodes.ended[row])
            for row, asked in enumerate(episodes.asked)
        )

    def of_state(self, state: State) -> tuple[str, ...]:
        """`of_episodes`, from what an agent is given."""
        ended = np.zeros(len(state.mask), np.bool_) if state.ended is None else state.ended
        return tuple(map(self._tell, state.questions, state.answers, ended.tolist()))

    def _tell(self, questions: Ints, answers: Floats, has_ended: bool) -> str:
        lines = []
        asked = set()
        for place, (question, answer) in enumerate(zip(questions.tolist(), answers.tolist(), strict=True)):
            if place % self.screen == 0:
                lines.append(f"Turn {place // self.screen + 1}:")
            outcome = REPEATED if question in asked else self._in_words(answer)
            lines.append(f"  {question}. {self.names[question]} -> {outcome}")
            asked.add(question)
        left = self.budget - len(questions) // self.screen
        lines.append(LEFT_EARLY if has_ended and left else f"Turns left: {left} of {self.budget}.")
        return "\n".join(lines)

    def _in_words(self, answer: float) -> str:
        if self.screen == 1 and not isinstance(self.model, FeedModel):
            return self.model.questions.describe(answer)
        return "tapped" if self.model.questions.is_liking(np.array(answer)) else "not tapped"
