"""An ONNX file as a policy function, whichever library exported it."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats32, Ints
from coldstart_gym._util.errors import InputError, require
from coldstart_gym.envs.observations import OBSERVATIONS, Observer
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import ranking

_DTYPES = {"tensor(float)": np.float32, "tensor(double)": np.float64, "tensor(bool)": np.bool_}
_DTYPES |= {f"tensor({name})": np.dtype(name).type for name in ("int8", "uint8", "int32", "int64")}


def is_onnx_file(path: str) -> bool:
    """Whether `path` is named as one."""
    return Path(path).suffix.lower() == ".onnx"


class OnnxPolicy:
    """Runs a graph whose first input is the observations [B, width], and whose second, if any, is the masks.

    Its first output is either the actions, as whole numbers, or logits. Of logits [B, Q], the best open questions are
    taken; with [B, screen * Q], the best for each tile in turn. The layout is the one that the file's metadata names
    under `observation`, or else the one with the input's width.

    Args:
        observation: the layout to choose if several fit.
    """

    def __init__(self, path: str, model: UserModel, budget: int, observation: str, screen: int = 1) -> None:
        if not Path(path).is_file():
            raise InputError(f"there is no file {path}")
        runtime = require("onnxruntime", "onnx")
        try:
            self.session = runtime.InferenceSession(path, providers=["CPUExecutionProvider"])
        except Exception as error:  # onnxruntime's errors have no common base
            raise InputError(f"{path} is damaged, or is not an ONNX file ({error})") from error
        self.path = path
        self.screen = screen
        self.inputs = self.session.get_inputs()
        if not 1 <= len(self.inputs) <= 2 or any(
            len(given.shape) != 2 or given.type not in _DTYPES for given in self.inputs
        ):
            raise InputError(f"{path} must take the observations [users, width], and at most the masks beside them")

        metadata = self.session.get_modelmeta().custom_metadata_map
        for name, value in {"model_hash": model.fingerprint, "screen": str(screen)}.items():
            if metadata.get(name, value) != value:
                raise InputError(f"{path} was exported for {name} {metadata[name]}, not {value}: export it again")
        layouts = [metadata["observation"]] if "observation" in metadata else [observation, *OBSERVATIONS]
        widths = {name: Observer(model, budget, name, screen).width for name in layouts if name in OBSERVATIONS}
        width = self.inputs[0].shape[1]
        fitting = [name for name, own in widths.items() if own == width or not isinstance(width, int)]
        if not fitting:
            known = ", ".join(f"{own} as {name}" for name, own in widths.items())
            raise InputError(f"{path} takes {width} numbers, but an observation of {model.name} here has {known}")
        self.observation = fitting[0]

    def __call__(self, observations: Floats32, masks: Flags) -> Ints:
        if self.inputs[0].shape[0] == 1:  # exported without a free batch size
            rows = [slice(row, row + 1) for row in range(len(masks))]
            outputs = np.concatenate([self._run(observations[row], masks[row]) for row in rows])
        else:
            outputs = self._run(observations, masks)
        actions = outputs if outputs.dtype.kind in "iu" else self._best_open(outputs, masks)
        return actions[:, 0] if self.screen == 1 and actions.shape == (len(masks), 1) else actions

    def _run(self, observations: Floats32, masks: Flags) -> NDArray[Any]:
        if self.inputs[-1].shape[1] == self.screen * masks.shape[1]:
            masks = np.tile(masks, self.screen)
        arrays = zip(self.inputs, (observations, masks), strict=False)
        inputs: dict[str, NDArray[Any]] = {given.name: array.astype(_DTYPES[given.type]) for given, array in arrays}
        try:
            return np.atleast_1d(self.session.run(None, inputs)[0])
        except Exception as error:
            raise InputError(f"{self.path} failed on {len(masks)} observation(s): {error}") from error

    def _best_open(self, logits: NDArray[Any], masks: Flags) -> Ints:
        """[B, screen]"""
        users, questions = masks.shape
        if logits.size not in (masks.size, self.screen * masks.size):
            raise InputError(
                f"{self.path} must give actions as whole numbers, or a logit for each of {questions} questions, "
                f"not real numbers of the shape {logits.shape}"
            )
        # Every open question must rank above the closed ones, even if its own logit is minus infinity.
        logits = np.nan_to_num(logits.astype(np.float32)).reshape(users, -1, questions)
        is_open = masks.copy()
        actions = np.empty((users, self.screen), np.int64)
        for tile in range(self.screen):
            actions[:, tile] = ranking(np.where(is_open, logits[:, tile % logits.shape[1]], -np.inf), 1)[:, 0]
            is_open[np.arange(users), actions[:, tile]] = False
        return actions
