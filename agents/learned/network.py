"""What every trained policy is made of: a perceptron in NumPy, and a way to turn the public state into its inputs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats32
from coldstart_gym.interfaces import State, UserModel

# Within these two limits every logit stays finite.
MAX_WEIGHT = 1e3
MAX_LAYERS = 4
RULED_OUT = -1e9  # the logit of a question that is not to be chosen; minus infinity would make gradients NaN

Arrays = dict[str, NDArray[Any]]


class Perceptron(NamedTuple):
    """Linear layers with ReLU between them. Weights are [inputs, outputs]."""

    weights: tuple[Floats32, ...]
    biases: tuple[Floats32, ...]

    def __call__(self, inputs: Floats32) -> Floats32:
        """[B, outputs] a new array."""
        values = inputs
        for depth, (weight, bias) in enumerate(zip(self.weights, self.biases, strict=True)):
            if depth > 0:
                np.maximum(values, 0, out=values)
            values = values @ weight
            values += bias
        return values

    @property
    def output_width(self) -> int:
        """How many numbers come out for each user."""
        return len(self.biases[-1])

    def arrays(self, prefix: str = "") -> Arrays:
        """The layers as a policy file keeps them."""
        weights = {f"{prefix}weight.{depth}": weight for depth, weight in enumerate(self.weights)}
        biases = {f"{prefix}bias.{depth}": bias for depth, bias in enumerate(self.biases)}
        return weights | biases

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], input_width: int, prefix: str = "") -> Self:
        """The inverse of `arrays`. It raises KeyError or ValueError unless they make a sound perceptron."""
        layer_count = sum(name.startswith(f"{prefix}weight.") for name in arrays)
        if not 1 <= layer_count <= MAX_LAYERS:
            raise ValueError(f"it has {layer_count} layers")
        weights = tuple(arrays[f"{prefix}weight.{depth}"] for depth in range(layer_count))
        biases = tuple(arrays[f"{prefix}bias.{depth}"] for depth in range(layer_count))
        width = input_width
        for weight, bias in zip(weights, biases, strict=True):
            if bias.ndim != 1 or not bias.size or weight.shape != (width, len(bias)):
                raise ValueError("its layers do not fit the model")
            if not (is_sound(weight) and is_sound(bias)):
                raise ValueError("its weights are not finite single-precision numbers")
            width = len(bias)
        return cls(weights, biases)


class Network(ABC):
    """A policy for one model: it gives each question a logit, and the open question with the greatest is asked.

    Attributes:
        perceptron: from `inputs` to a logit for each of the model's questions, unless `forward` uses it otherwise.
        version: of the policy files that hold this kind. It covers `inputs`: weights mean nothing under other ones.
    """

    version: ClassVar[int]
    perceptron: Perceptron

    @abstractmethod
    def inputs(self, state: State) -> Floats32:
        """[B, F] what `forward` is given."""

    @abstractmethod
    def entries(self) -> tuple[dict[str, Any], Arrays]:
        """What a policy file keeps: JSON values, and arrays."""

    @classmethod
    @abstractmethod
    def from_entries(cls, meta: Mapping[str, Any], arrays: Arrays, model: UserModel, budget: int) -> Self:
        """The inverse of `entries`, for interviews of `budget` questions with `model`.

        It raises `UnsuitableError` if the policy is not for those, and KeyError, TypeError or ValueError for damage.
        """

    def forward(self, inputs: Floats32) -> Floats32:
        """[B, Q] the logits, as a new array."""
        return self.perceptron(inputs)

    def logits(self, state: State) -> Floats32:
        """[B, Q] a new array."""
        return self.forward(self.inputs(state))


class UnsuitableError(Exception):
    """A sound policy was given another model or budget than it was trained for. The message follows the file's name."""

    @classmethod
    def for_another_model(cls, meta: Mapping[str, Any], model: UserModel) -> Self:
        """The error for a policy with these `meta` values that is given `model`."""
        return cls(
            f"was trained on another model ({meta['model']}, hash {meta['model_hash']}) than {model.name} (hash "
            f"{model.fingerprint}): use that model with the same kind of answer, or train a policy for this one"
        )


def is_sound(array: NDArray[Any]) -> bool:
    """Whether these can be a policy's weights."""
    return bool(array.dtype == np.float32 and np.abs(array).max(initial=0) <= MAX_WEIGHT)
