"""`ask-k` and `farsighted`: agents that give up hits now, to ask about topics."""

import math
from abc import abstractmethod

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32, Ints, checked_numbers
from coldstart_gym._util.errors import whole_number
from coldstart_gym._util.jit import kernel
from coldstart_gym.agents.feed.base import FeedAgent, Turn
from coldstart_gym.agents.feed.tuning import grid, tuned
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.feed.taps import NOT_SHOWN, Taps

LEAST_PROBABILITY = 1e-3  # of either answer to a topic, and of a hit on the last item that will be shown
MOST_ASKING_TURNS = 8  # that tuning tries
MAX_OPTION = 1e6

# `farsighted` tunes itself among these. The last never asks.
PLANS = [
    {"price": 2.5, "curiosity": 0.0},
    {"price": 1.5, "curiosity": 0.0},
    {"price": 4.0, "curiosity": 0.0},
    {"price": 1.0, "curiosity": 0.1},
    {"price": 1.0, "curiosity": 1.0},
    {"price": MAX_OPTION, "curiosity": 0.0},
]


class TopicChooser:
    """Picks the topics of one user's screen, one after another.

    The answers to those that are picked are not yet known, but it is known that they will be. Each pick therefore
    takes its share out of the covariances, and a topic that would tell the same again loses its value.

    Args:
        covariances: [T, Q] as `FeedModel.topic_covariances` gives them.
        is_open: [Q] the tiles that may be shown.
    """

    def __init__(self, covariances: Floats32, is_open: Flags) -> None:
        self.covariances = covariances
        self.topic_count = len(covariances)
        self.is_candidate = is_open[: self.topic_count].copy()
        self.is_open_item = is_open[self.topic_count :]
        self.picked: list[int] = []

    def explained_variances(self) -> Floats32:
        """[T] how much of the variance of the open items' taps each topic's answer would explain."""
        return _explained_variances(self.covariances, self.is_open_item)

    def gains(self, probabilities: Floats32, threshold: float) -> Floats32:
        """[T] the hits that each topic's answer adds, if the items above a `threshold` of probability will be shown."""
        margins = np.where(self.is_open_item, probabilities[self.topic_count :] - threshold, -np.inf)
        tap_rates = probabilities[: self.topic_count].clip(LEAST_PROBABILITY, 1 - LEAST_PROBABILITY)
        return _gains(self.covariances, tap_rates, margins.astype(np.float32))

    def pick_best(self, values: Floats32, above: float) -> bool:
        """Pick the candidate with the highest of `values` [T], if that is `above` a least value. Says if it did."""
        values = np.where(self.is_candidate, values, -np.inf)
        topic = int(values.argmax())
        if not values[topic] > above:
            return False
        self.picked.append(topic)
        self.is_candidate[topic] = False
        _take_out(self.covariances, topic, self.is_candidate)
        return True


class AskingAgent(FeedAgent):
    """Shows the topics that `pick_topics` picks, and fills the rest of the screen as `myopic` would."""

    @abstractmethod
    def may_ask(self, turn: Turn) -> Flags:
        """[B] whom it is worth choosing topics for."""

    @abstractmethod
    def pick_topics(self, chooser: TopicChooser, probabilities: Floats32, turn: Turn) -> None:
        """Pick up to a screen of topics for one user, who taps each tile with these `probabilities` [Q]."""

    def choose(self, turn: Turn) -> Ints:
        probabilities = self.feed.probabilities(turn.taps)
        screens = self.best_items(probabilities, turn.is_open, turn.screen)
        has_open_topic = turn.is_open[:, : self.feed.topic_count].any(axis=1)
        for user in np.flatnonzero(self.may_ask(turn) & has_open_topic):
            chooser = TopicChooser(self.feed.topic_covariances(turn.taps[user]), turn.is_open[user])
            self.pick_topics(chooser, probabilities[user], turn)
            rest = [tile for tile in screens[user].tolist() if tile not in chooser.picked]
            screens[user] = [*chooser.picked, *rest][: turn.screen]
        return screens


class AskK(AskingAgent):
    """Asks for `k` turns, about the topics that tell most about the items, and then recommends.

    Args:
        k: by default it is tuned, and may then be 0.
    """

    def __init__(self, model: UserModel, budget: int, seed: int = 0, *, k: int | None = None) -> None:
        super().__init__(model, budget, seed)
        longest = min(self.feed.rules.budget - 1, MOST_ASKING_TURNS, math.ceil(self.feed.rules.budget * 2 / 3))
        self.options = tuned(type(self), self.feed, grid(k=range(longest + 1)), k=k)
        self.k = whole_number("k", self.options["k"], 0)

    def may_ask(self, turn: Turn) -> Flags:
        return np.asarray(_shown(turn.taps) < self.k * turn.screen)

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
    """

    def __init__(
        self,
        model: UserModel,
        budget: int,
        seed: int = 0,
        *,
        price: float | None = None,
        curiosity: float | None = None,
    ) -> None:
        super().__init__(model, budget, seed)
        self.options = tuned(type(self), self.feed, PLANS, price=price, curiosity=curiosity)
        self.price = float(checked_numbers("price", self.options["price"], (), 0, MAX_OPTION))
        self.curiosity = float(checked_numbers("curiosity", self.options["curiosity"], (), 0, MAX_OPTION))

    def may_ask(self, turn: Turn) -> Flags:
        return np.full(len(turn.taps), turn.left > 1 and self.price < MAX_OPTION)

    def pick_topics(self, chooser: TopicChooser, probabilities: Floats32, turn: Turn) -> None:
        best_first = np.sort(probabilities[chooser.topic_count :][chooser.is_open_item])[::-1]
        for picked in range(turn.screen):
            places = turn.left * turn.screen - picked
            threshold = max(best_first[places - 1] if places <= len(best_first) else 0, LEAST_PROBABILITY)
            values = chooser.gains(probabilities, threshold)
            if self.curiosity:
                values += np.float32(self.curiosity / threshold) * chooser.explained_variances()
            if not chooser.pick_best(values, above=self.price * threshold):
                return


def _shown(taps: Taps) -> Ints:
    return np.asarray(np.count_nonzero(taps != NOT_SHOWN, axis=1))


@kernel(fastmath=True)
def _explained_variances(covariances: Floats32, is_open_item: Flags) -> Floats32:
    topics = len(covariances)
    explained = np.empty(topics, np.float32)
    for topic in range(topics):
        with_items = covariances[topic, topics:]
        squares = np.float32(0)
        for item in range(len(with_items)):
            squares += with_items[item] * with_items[item] * np.float32(is_open_item[item])
        explained[topic] = squares / covariances[topic, topic]
    return explained


@kernel(fastmath={"reassoc", "contract"})
def _gains(covariances: Floats32, tap_rates: Floats32, margins: Floats32) -> Floats32:
    """[T] the expected rise in the sum of the positive `margins` [items], which each answer moves by regression."""
    topics = len(covariances)
    zero = np.float32(0)
    before = np.maximum(margins, zero).sum()
    gains = np.empty(topics, np.float32)
    for topic in range(topics):
        with_items = covariances[topic, topics:]
        rate = tap_rates[topic]
        step_if_tapped = (np.float32(1) - rate) / covariances[topic, topic]
        step_if_ignored = -rate / covariances[topic, topic]
        if_tapped = zero
        if_ignored = zero
        for item in range(len(margins)):
            if_tapped += max(margins[item] + step_if_tapped * with_items[item], zero)
            if_ignored += max(margins[item] + step_if_ignored * with_items[item], zero)
        gains[topic] = rate * if_tapped + (1 - rate) * if_ignored - before
    return gains


@kernel(lean=True, fastmath=True)
def _take_out(covariances: Floats32, picked: int, is_candidate: Flags) -> None:
    """Leave the candidates' rows with what the `picked` topic's answer does not explain."""
    for topic in range(len(covariances)):
        if is_candidate[topic]:
            slope = covariances[topic, picked] / covariances[picked, picked]
            for tile in range(covariances.shape[1]):
                covariances[topic, tile] -= slope * covariances[picked, tile]
