"""The network of a trained policy: what it sees, how it runs in NumPy, and its file."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.arrays import Floats, Floats32
from coldstart_gym._util.errors import InputError
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import group_model_of

FORMAT_VERSION = 1  # it covers `features` too: weights mean nothing under other inputs
HORIZONS = np.array([1, 2, 3, 5, 8, 13], np.float32)
MAX_WEIGHT = 1e3  # with at most `MAX_LAYERS`, logits stay finite
MAX_LAYERS = 4


def features(belief: Floats | Floats32, left: int | Floats32) -> Floats32:
    """[B, F] the network's input, from beliefs [B, G] and the questions left, as a number or [B, 1].

    Beside the belief stand each group's odds against the runner-up, capped at one. They still say which rivals to
    rule out when the likeliest group has nearly all the weight.
    """
    users, groups = belief.shape
    roots = np.sqrt(belief).astype(np.float32)
    runner_up = np.sort(roots, axis=1)[:, -min(2, groups), None].clip(1e-30)
    inputs = np.empty((users, feature_count(groups)), np.float32)
    inputs[:, :groups] = 4 * roots - 1
    inputs[:, groups : 2 * groups] = 3 * np.minimum(roots / runner_up, 1) - 1
    inputs[:, 2 * groups :] = np.minimum(HORIZONS / left, 1) * 2 - 1
    return inputs


def feature_count(groups: int) -> int:
    """F, the width of `features`."""
    return 2 * groups + len(HORIZONS)


class Network(NamedTuple):
    """A ReLU perceptron from `features` to a logit for each question. Weights are [inputs, outputs]."""

    weights: tuple[Floats32, ...]
    biases: tuple[Floats32, ...]

    def logits(self, inputs: Floats32) -> Floats32:
        """[B, Q] a new array."""
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            inputs = (np.maximum(inputs, 0, out=inputs) if depth else inputs) @ weight
            inputs += bias
        return inputs

    def save(self, path: PathLike, model: UserModel, budget: int, training: Mapping[str, Any]) -> None:
        """Write a policy file for `model` and budgets up to `budget`. `training` records how it was made."""
        meta = {"model": model.name, "model_hash": model.fingerprint, "budget": budget, "training": training}
        arrays = {f"weight.{depth}": weight for depth, weight in enumerate(self.weights)}
        arrays |= {f"bias.{depth}": bias for depth, bias in enumerate(self.biases)}
        write_archive(path, "policy", FORMAT_VERSION, meta, arrays)

    @classmethod
    def load(cls, path: PathLike, model: UserModel, budget: int) -> Self:
        """The network in a policy file, if it was trained on `model` for `budget` questions or more."""
        meta, arrays = read_archive(path, "policy", FORMAT_VERSION)
        try:
            name, fingerprint, too_long = meta["model"], meta["model_hash"], budget > meta["budget"]
            layers = range(len(arrays) // 2)
            network = cls(*(tuple(arrays[f"{part}.{depth}"] for depth in layers) for part in ("weight", "bias")))
        except (KeyError, TypeError) as error:
            raise InputError(f"{path} is a damaged policy file ({error})") from error
        if fingerprint != model.fingerprint:
            raise InputError(
                f"{path} was trained on another model ({name}, hash {fingerprint}) than {model.name} (hash "
                f"{model.fingerprint}): use that model with the same kind of answer, or train a policy for this one"
            )
        if too_long:
            raise InputError(
                f"{path} was trained for budgets up to {meta['budget']}, not {budget}: train a policy with "
                f"--budget {budget}"
            )
        if not network._fits(feature_count(group_model_of(model).groups), len(model.questions)):
            raise InputError(f"{path} is a damaged policy file (its layers do not fit the model, or are not finite)")
        return network

    def _fits(self, inputs: int, outputs: int) -> bool:
        for weight, bias in zip(self.weights, self.biases, strict=True):
            if bias.ndim != 1 or not bias.size or weight.shape != (inputs, len(bias)):
                return False
            if not all(part.dtype == np.float32 and np.abs(part).max() <= MAX_WEIGHT for part in (weight, bias)):
                return False
            inputs = len(bias)
        return inputs == outputs and 1 <= len(self.weights) <= MAX_LAYERS
