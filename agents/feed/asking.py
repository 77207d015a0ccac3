"""`ask-k` and `farsighted`: agents that give up hits now, to ask about topics."""

from abc import abstractmethod

import numpy as np

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym._util.errors import whole_number
from coldstart_gym.agents.feed.base import FeedAgent, Turn
from coldstart_gym.agents.feed.exploring import Explorer
from coldstart_gym.agents.feed.topic_choice import TopicChooser
from coldstart_gym.agents.feed.tuning import RIDGES, Stage, checked_option, tuned
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.feed.taps import NOT_SHOWN

LEAST_THRESHOLD = 1e-3  # no place on a screen is free

# What tuning tries.
ASKING_TURNS = (0, 1, 2, 3, 4, 6, 8, 12, 16, 24)
EXPLORATIONS = [{"exploration": weight} for weight in (0.0, 0.1, 0.5, 2.0)]
PLANS = [
    {"price": 2.5, "curiosity": 0.0},
    {"price": 1.5, "curiosity": 0.0},
    {"price": 4.0, "curiosity": 0.0},
    {"price": 1.0, "curiosity": 1.0},
    {"price": 1.0, "curiosity": 4.0},
]


class AskingAgent(FeedAgent):
    """Shows the topics that `pick_topics` picks, and fills the screen up with items. The last turn asks nothing."""

    k: int  # the first turns, in which it may ask

    @abstractmethod
    def pick_topics(self, chooser: TopicChooser, probabilities: Floats32, turn: Turn) -> None:
        """Pick up to a screen of topics for one user, who taps each tile with these `probabilities` [Q]."""

    def recommend(self, probabilities: Floats32, turn: Turn) -> Ints:
        """[B, screen] the items to show, best first. By default, the likeliest."""
        return self.best_items(probabilities, turn.is_open, turn.screen)

    def choose(self, turn: Turn) -> Ints:
        probabilities = self.feed.probabilities(turn.taps)
        screens = self.recommend(probabilities, turn)
        is_early = np.count_nonzero(turn.taps != NOT_SHOWN, axis=1) < self.k * turn.screen
        has_open_topic = turn.is_open[:, : self.feed.topic_count].any(axis=1)
        for user in np.flatnonzero(is_early & has_open_topic & (turn.left > 1)):
            chooser = TopicChooser(self.feed.topic_covariances(turn.taps[user]), turn.is_open[user])
            self.pick_topics(chooser, probabilities[user], turn)
            rest = [tile for tile in screens[user].tolist() if tile not in chooser.picked]
            screens[user] = [*chooser.picked, *rest][: turn.screen]
        return screens


class AskK(AskingAgent):
    """Asks for `k` turns, about the topics that tell most about the items, and then recommends.

    Options that are left out are tuned, and `k` may then be 0. `ridge` is as in `myopic`.
    """

    def __init__(
        self, model: UserModel, budget: int, seed: int = 0, *, k: int | None = None, ridge: float | None = None
    ) -> None:
        super().__init__(model, budget, seed)
        self.options = tuned(type(self), self.feed, [_asking_turns(self.feed.rules.budget), RIDGES], k=k, ridge=ridge)
        self.k = whole_number("k", self.options["k"], 0)
        self.feed = self.feed.with_ridge(self.options["ridge"])

    def pick_topics(self, chooser: TopicChooser, probabilities: Floats32, turn: Turn) -> None:
        for _ in range(turn.screen):
            chooser.pick_best(chooser.explained_variances(), above=-np.inf)


class Farsighted(AskingAgent):
    """Asks about a topic whenever its answer is expected to earn more hits than its place on the screen costs.

    With n places left in the episode, the agent will show about the n likeliest items. A topic pushes the last of them
    out, so it costs that item's probability, the *threshold*. It earns what the items gain by crossing the threshold
    once the answer is known. Options that are left out are tuned.

    Args:
        price: how many times its cost a topic must earn. Above 1, it allows for what hits would have revealed anyway.
        curiosity: the credit for explained variance. It pays for a question that helps only with later ones, such as
            the first step of a search that halves the users again and again.
        k: the first turns, after which it asks no more.
        exploration, ridge: it chooses its items as `linucb` does.
    """

    def __init__(
        self,
        model: UserModel,
        budget: int,
        seed: int = 0,
        *,
        price: float | None = None,
        curiosity: float | None = None,
        k: int | None = None,
        exploration: float | None = None,
        ridge: float | None = None,
    ) -> None:
        super().__init__(model, budget, seed)
        turns = _asking_turns(self.feed.rules.budget)
        stages = [PLANS, turns, EXPLORATIONS, turns, RIDGES]  # exploring can make questions needless
        given = {"price": price, "curiosity": curiosity, "k": k, "exploration": exploration, "ridge": ridge}
        self.options = tuned(type(self), self.feed, stages, **given)
        self.price = checked_option(self.options, "price")
        self.curiosity = checked_option(self.options, "curiosity")
        self.k = whole_number("k", self.options["k"], 0)
        self.explorer = Explorer(self.feed, checked_option(self.options, "exploration"))
        self.feed = self.feed.with_ridge(self.options["ridge"])

    def recommend(self, probabilities: Floats32, turn: Turn) -> Ints:
        return self.explorer.optimistic_screens(self.items_first(probabilities, turn.is_open), turn)

    def pick_topics(self, chooser: TopicChooser, probabilities: Floats32, turn: Turn) -> None:
        best_first = np.sort(probabilities[chooser.topic_count :][chooser.is_open_item])[::-1]
        for picked in range(turn.screen):
            places = turn.left * turn.screen - picked
            threshold = max(best_first[places - 1] if places <= len(best_first) else 0, LEAST_THRESHOLD)
            values = chooser.gains(probabilities, threshold)
            if self.curiosity:
                values += np.float32(self.curiosity / threshold) * chooser.explained_variances()
            if not chooser.pick_best(values, above=self.price * threshold):
                return


def _asking_turns(budget: int) -> Stage:
    """Those of `ASKING_TURNS` that leave a third of the `budget` or more, the nearest to half of it first."""
    allowed = [k for k in ASKING_TURNS if 3 * k <= 2 * budget]
    return [{"k": k} for k in sorted(allowed, key=lambda k: abs(2 * k - budget))]
