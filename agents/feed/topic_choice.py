"""What the answer to a topic would be worth, given the other topics on the same screen."""

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats32
from coldstart_gym._util.jit import kernel

LEAST_PROBABILITY = 1e-3  # of either answer to a topic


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
