"""The policy for a feed. It chooses among *candidates*: every topic, and a shortlist of the user's likeliest items.

One small perceptron scores each candidate, from a few numbers about it and a few about the user. Whether to ask or to
recommend is therefore learnt from all tiles at once, although hits are rare.
"""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym.agents.learned.network import RULED_OUT, Arrays, Network, Perceptron, UnsuitableError, is_sound
from coldstart_gym.interfaces import State, UserModel
from coldstart_gym.metrics import ranking
from coldstart_gym.models.feed import FeedModel

SHORTLIST = 32  # items, or two screens if that is more
LEAST_PROBABILITY = 1e-4  # keeps the logarithms finite
SHOWN = -1.0  # stands for the probability of a tile that has been shown, and ranks it last

# The inputs about the user. The level is the log of the shortlist's mean probability, over that of a new user.
# The lead is the log of the best screen's mean probability, over the shortlist's.
LEVEL, LEAD, INVERSE_TURNS_LEFT, LOG_TURNS_LEFT, USER_INPUTS = range(5)
TOPIC_FEATURES = 3
SCORER_INPUTS = 1 + TOPIC_FEATURES + USER_INPUTS  # a candidate's lift comes first


class Candidates:
    """Writes and reads a policy's inputs [B, F].

    They are the `USER_INPUTS`, then the *lift* of each of C candidates, and then the tiles of the K shortlisted items.
    A lift is the log of a candidate's probability of a tap, over the shortlist's mean probability.

    Attributes:
        item_count, count, input_width: K, C and F.
        lifts, item_lifts, items: where those stand in the inputs.
        opening_mean: the shortlist's mean probability for a new user.
    """

    def __init__(self, model: FeedModel) -> None:
        self.tile_count = len(model.questions)
        self.topic_count = model.topic_count
        self.screen = model.rules.screen
        self.item_count = min(max(SHORTLIST, 2 * self.screen), self.tile_count - self.topic_count)
        self.count = self.topic_count + self.item_count
        self.input_width = USER_INPUTS + self.count + self.item_count
        self.lifts = slice(USER_INPUTS, USER_INPUTS + self.count)
        self.item_lifts = slice(USER_INPUTS + self.topic_count, self.lifts.stop)
        self.items = slice(self.lifts.stop, self.input_width)
        likeliest = np.sort(model.gaussian.mean[self.topic_count :])[-self.item_count :]
        self.opening_mean = float(likeliest.clip(LEAST_PROBABILITY).mean())

    def inputs(self, belief: Floats | Floats32, is_open: Flags, turns_left: int | Floats32) -> Floats32:
        """[B, F] from each tile's probability [B, Q], the tiles that may be shown, and the turns left."""
        belief = np.where(is_open, belief.astype(np.float32, copy=False), np.float32(SHOWN))
        shortlist = self.topic_count + ranking(np.ascontiguousarray(belief[:, self.topic_count :]), self.item_count)
        topics = belief[:, : self.topic_count].clip(LEAST_PROBABILITY)
        items = np.take_along_axis(belief, shortlist, axis=1).clip(LEAST_PROBABILITY)
        means = items.mean(axis=1)

        inputs = np.empty((len(belief), self.input_width), np.float32)
        inputs[:, LEVEL] = np.log(means / self.opening_mean)
        inputs[:, LEAD] = np.log(items[:, : self.screen].mean(axis=1) / means)
        inputs[:, INVERSE_TURNS_LEFT] = 1 / np.maximum(turns_left, 1)
        inputs[:, LOG_TURNS_LEFT] = np.log(np.maximum(turns_left, 1))
        inputs[:, self.lifts] = np.log(np.hstack([topics, items]) / means[:, None])
        inputs[:, self.items] = shortlist
        return inputs

    def tiles(self, inputs: Floats32) -> Ints:
        """[B, C] the tile of each candidate."""
        topics = np.tile(np.arange(self.topic_count), (len(inputs), 1))
        return np.hstack([topics, inputs[:, self.items].astype(np.int64)])

    def for_each(self, of_topics: Floats32) -> Floats32:
        """[C, ...] the topics' rows, and then zeros for the items."""
        return np.concatenate([of_topics, np.zeros((self.item_count, *of_topics.shape[1:]), np.float32)])


class FeedNetwork(Network):
    """Tiles that are no candidates get the logit `RULED_OUT`.

    Args:
        perceptron: from a candidate's `SCORER_INPUTS` to its logit.
        topic_features, topic_biases: [T, 3] which the perceptron is given, and [T] which are added to its logits.
    """

    version = 3

    def __init__(
        self, perceptron: Perceptron, topic_features: Floats32, topic_biases: Floats32, candidates: Candidates
    ) -> None:
        self.perceptron = perceptron
        self.topic_features = topic_features
        self.topic_biases = topic_biases
        self.candidates = candidates

    def inputs(self, state: State) -> Floats32:
        return self.candidates.inputs(state.belief, state.mask == 1, state.left)

    def forward(self, inputs: Floats32) -> Floats32:
        candidates = self.candidates
        rows = np.empty((len(inputs), candidates.count, SCORER_INPUTS), np.float32)
        rows[..., 0] = inputs[:, candidates.lifts]
        rows[..., 1:-USER_INPUTS] = candidates.for_each(self.topic_features)
        rows[..., -USER_INPUTS:] = inputs[:, None, :USER_INPUTS]
        scores = self.perceptron(rows.reshape(-1, SCORER_INPUTS)).reshape(len(inputs), candidates.count)

        logits = np.full((len(inputs), candidates.tile_count), RULED_OUT, np.float32)
        np.put_along_axis(logits, candidates.tiles(inputs), scores + candidates.for_each(self.topic_biases), axis=1)
        return logits

    def entries(self) -> tuple[dict[str, Any], Arrays]:
        return {}, self.perceptron.arrays() | {"topic_features": self.topic_features, "topic_biases": self.topic_biases}

    @classmethod
    def from_entries(cls, meta: Mapping[str, Any], arrays: Arrays, model: UserModel, budget: int) -> Self:
        if meta["model_hash"] != model.fingerprint:
            raise UnsuitableError.for_another_model(meta, model)
        candidates = Candidates(model.part(FeedModel))  # type: ignore[type-abstract]
        perceptron = Perceptron.from_arrays(arrays, SCORER_INPUTS)
        features, biases = arrays["topic_features"], arrays["topic_biases"]
        topics = candidates.topic_count
        if perceptron.output_width != 1 or features.shape != (topics, TOPIC_FEATURES) or biases.shape != (topics,):
            raise ValueError("its layers do not fit the model")
        if not (is_sound(features) and is_sound(biases)):
            raise ValueError("its weights are not finite single-precision numbers")
        return cls(perceptron, features, biases, candidates)
