"""The policy that scores items by their features.

It has two towers. One turns the observation into a vector for the user, and the other turns `question_features` into
a vector and a bias for each question. A question's logit is the inner product of the two vectors, plus its bias. No
weight belongs to an item, so the size of a policy does not grow with the catalogue.
"""

import hashlib
from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.agents.learned.network import Arrays, Network, Perceptron, UnsuitableError, is_sound
from coldstart_gym.envs.features import question_features
from coldstart_gym.envs.observations import LEAVING, LEFT, TURN_SHARE, UNANSWERED
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import FINGERPRINT_DIGITS, State, UserModel
from coldstart_gym.models.tastes.beliefs import TasteBeliefs
from coldstart_gym.models.tastes.model import TasteModel

# The inputs that follow the belief's summary: 1 / the turns left, the unanswered turns, and the probability that the
# next unanswered turn sends the user away. None of them depends on the budget.
PROGRESS_INPUTS = 3


def observed_model(model: UserModel) -> UserModel:
    """The model whose beliefs and features the policy sees: of a fitted model, its tastes."""
    return model.part(TasteModel) if model.has_part(TasteModel) else model


def item_input_width(model: UserModel) -> int:
    """F, the width of the policy's inputs."""
    summary = Episodes.begin(observed_model(model), 1, 1).beliefs.summary()
    return int(summary.shape[1]) + PROGRESS_INPUTS


def inputs_from_history(observations: Floats32, summary_width: int) -> Floats32:
    """[B, F] the same as `ItemNetwork.inputs`, from an environment's observations in the `history` layout."""
    progress = observations[:, summary_width:]
    turn_share = progress[:, TURN_SHARE]
    return np.column_stack(
        [
            observations[:, :summary_width],
            turn_share / np.maximum(progress[:, LEFT], turn_share),
            progress[:, UNANSWERED] / turn_share,
            progress[:, LEAVING],
        ]
    )


def inputs_from_state(state: State, model: UserModel) -> Floats32:
    """[B, F] the belief's summary, as an observation has it, and then the `PROGRESS_INPUTS`."""
    beliefs = state.beliefs if observed_model(model) is model else state.beliefs.part(TasteBeliefs)
    summary = beliefs.summary()
    users, width = summary.shape
    inputs = np.empty((users, width + PROGRESS_INPUTS), np.float32)
    np.clip(summary, *beliefs.summary_range, out=inputs[:, :width])
    inputs[:, width] = 1 / max(state.left, 1)
    inputs[:, width + 1] = 0 if state.unanswered is None else state.unanswered
    inputs[:, width + 2] = state.leaving_probability
    return inputs


class ItemNetwork(Network):
    """The two towers, ready for the questions of `model`.

    Args:
        user_tower: from the inputs to E numbers, which then pass a ReLU.
        item_tower: from a question's features to its E numbers and its bias.
        feature_weights: the inner product of these with a question's features adds to its bias. Zeros by default.
    """

    version = 2

    def __init__(
        self, user_tower: Perceptron, item_tower: Perceptron, model: UserModel, feature_weights: Floats32 | None = None
    ) -> None:
        features = question_features(observed_model(model))
        self.feature_weights = np.zeros_like(features[0]) if feature_weights is None else feature_weights
        self.user_tower = user_tower
        self.item_tower = item_tower
        self.model = model
        # The items stay the same from turn to turn, so their tower runs once, and its outputs become the last layer.
        items = item_tower(features)
        self.perceptron = Perceptron(
            (*user_tower.weights, np.ascontiguousarray(items[:, :-1].T)),
            (*user_tower.biases, items[:, -1] + features @ self.feature_weights),
        )

    def inputs(self, state: State) -> Floats32:
        return inputs_from_state(state, self.model)

    def entries(self) -> tuple[dict[str, Any], Arrays]:
        meta = {"items": self.model.items, "features_hash": features_hash(self.model, self.model.items)}
        towers = self.user_tower.arrays("user.") | self.item_tower.arrays("item.")
        return meta, towers | {"feature_weights": self.feature_weights}

    @classmethod
    def from_entries(cls, meta: Mapping[str, Any], arrays: Arrays, model: UserModel, budget: int) -> Self:
        if meta["features_hash"] != features_hash(model, meta["items"]):
            raise UnsuitableError.for_another_model(meta, model)
        feature_width = question_features(observed_model(model)).shape[1]
        user_tower = Perceptron.from_arrays(arrays, item_input_width(model), "user.")
        item_tower = Perceptron.from_arrays(arrays, feature_width, "item.")
        if item_tower.output_width != user_tower.output_width + 1:
            raise ValueError("its two towers do not fit each other")
        feature_weights = arrays["feature_weights"]
        if feature_weights.shape != (feature_width,) or not is_sound(feature_weights):
            raise ValueError("its weights of the features do not fit the model")
        return cls(user_tower, item_tower, model, feature_weights)


def features_hash(model: UserModel, items: int) -> str:
    """A hash of what gives the inputs and the features their meaning.

    For tastes, that is the kind of answer and the factors of the first so many `items`. It stays the same when other
    items may be asked, or new ones are added. For any other model it is the fingerprint.
    """
    if not model.has_part(TasteModel):
        return model.fingerprint
    digest = hashlib.sha256(repr((model.answers, model.unseen)).encode())
    digest.update(model.part(TasteModel).arrays["factor_loadings"][:, :items].tobytes())
    return digest.hexdigest()[:FINGERPRINT_DIGITS]
