"""What a decision compares: the flows that `serve` offers, and simple rivals that ask as much of the user."""

from collections.abc import Sequence
from typing import NamedTuple

from coldstart_gym.agents.serving.flows import FLOWS, Flow
from coldstart_gym.experiments.backtest.histories import FAVOURITES
from coldstart_gym.experiments.backtest.methods import FIXED_TOPICS, MIXED_SCREENS, TASTE, Pairing, Part

# The defaults of `serve`.
QUESTIONS = 10
SCREENS = 3
TILES = 12

# A ratings file cannot tell how long people take, so these are assumptions.
SECONDS_PER_FAVOURITE = 10
SECONDS_PER_QUESTION = 4
SECONDS_PER_SCREEN = 8

LINEAR = Part("linear")
MOST_RATED = Part("most-rated")
BEST_LIST = Part("best-list")


class Effort(NamedTuple):
    """What the user does. They name favourites first, and then answer single questions or screens."""

    favourites: int = 0
    questions: int = 0
    screens: int = 0

    @property
    def turns(self) -> int:
        """The questions or the screens."""
        return self.questions + self.screens

    @property
    def seconds(self) -> int:
        """About how long it takes."""
        return (
            self.favourites * SECONDS_PER_FAVOURITE
            + self.questions * SECONDS_PER_QUESTION
            + self.screens * SECONDS_PER_SCREEN
        )

    def after(self, turns: int) -> "Effort":
        """That of a user who stops after so many turns."""
        return Effort(self.favourites, min(self.questions, turns), min(self.screens, turns))

    def in_words(self) -> str:
        """Such as "3 favourites and 1 screen"."""
        counts = zip(self, ("favourite", "question", "screen"), strict=True)
        return " and ".join(f"{count} {word}{'s' * (count > 1)}" for count, word in counts if count) or "nothing"


class Contender(NamedTuple):
    """A flow or a rival. Without any turns, only its recommender matters."""

    name: str
    effort: Effort
    asker: Part
    recommender: Part

    @property
    def is_flow(self) -> bool:
        """Whether `serve --flow` takes its name."""
        return self.name in FLOWS

    @property
    def pairing(self) -> Pairing:
        """How to replay it."""
        return Pairing(self.name, self.asker, self.recommender)


def longest_effort(budget: int, askable: int) -> Effort:
    """The most that any flow asks of each kind. A catalogue with few `askable` items gets fewer turns."""
    return Effort(FAVOURITES.size, min(budget, askable), min(SCREENS, max(askable - FAVOURITES.size, 0) // TILES))


def flows_within(most: Effort) -> list[Contender]:
    """Those of `FLOWS` that the catalogue is large enough for."""
    contenders = []
    for flow in FLOWS.values():
        effort = _effort_of(flow, most)
        if effort.turns or not flow.screens:
            asker = MIXED_SCREENS if flow.topics and effort.screens else TASTE
            contenders.append(Contender(flow.name, effort, asker, TASTE))
    return contenders


def rivals_within(most: Effort, baselines: Sequence[Part], lists: Sequence[Part] = ()) -> list[Contender]:
    """Forms that are the same for everybody, and favourites given to the `baselines`, such as item-kNN.

    Args:
        lists: further fixed lists of questions, after which the taste model recommends.
    """
    questions = Effort(questions=most.questions)
    rivals = [_rival("fixed questions", questions, MOST_RATED, LINEAR)]
    rivals += [_rival("fixed questions", questions, BEST_LIST, LINEAR)]
    rivals += [_rival("fixed questions", questions, asker, TASTE) for asker in (BEST_LIST, *lists)]
    rivals += [Contender(f"favourites ({one.name})", Effort(most.favourites), MOST_RATED, one) for one in baselines]
    if not most.screens:
        return rivals
    screens = Effort(screens=most.screens)
    rivals += [_rival("fixed screens", screens, asker, LINEAR) for asker in (MOST_RATED, BEST_LIST)]
    rivals += [_rival("fixed screens", screens, asker, TASTE) for asker in (BEST_LIST, FIXED_TOPICS)]
    both = screens._replace(favourites=most.favourites)
    rivals += [_rival("favourites and fixed screens", both, BEST_LIST, one) for one in (*baselines, TASTE)]
    return rivals


def _effort_of(flow: Flow, most: Effort) -> Effort:
    """Where a flow offers both screens and single questions, the page begins with the screens."""
    screens = most.screens if flow.screens else 0
    questions = most.questions if flow.questions and not screens else 0
    return Effort(most.favourites if flow.favourites else 0, questions, screens)


def _rival(kind: str, effort: Effort, asker: Part, recommender: Part) -> Contender:
    return Contender(f"{kind} ({asker.name}+{recommender.name})", effort, asker, recommender)
