"""Training policies, exporting them to ONNX, and exporting episodes for offline learning."""

from typing import TYPE_CHECKING, Any

from coldstart_gym._util.errors import require
from coldstart_gym._util.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.experiments.training.distillation import distill
    from coldstart_gym.experiments.training.offline import export_minari
    from coldstart_gym.experiments.training.onnx_export import export_onnx
    from coldstart_gym.experiments.training.ppo import train_ppo

__all__ = ["distill", "export_minari", "export_onnx", "train_ppo"]
_find = lazy_exports(
    __name__,
    distill="coldstart_gym.experiments.training.distillation",
    export_minari="coldstart_gym.experiments.training.offline",
    export_onnx="coldstart_gym.experiments.training.onnx_export",
    train_ppo="coldstart_gym.experiments.training.ppo",
)
_NEEDS = {
    "distill": ("train", ["torch", "tensorboard"]),
    "export_minari": ("offline", ["minari", "h5py"]),
    "export_onnx": ("onnx", ["onnx", "onnxruntime"]),
    "train_ppo": ("train", ["torch", "tensorboard", "sb3_contrib"]),
}


def __getattr__(name: str) -> Any:
    """Load a public function, or name the extra that it needs."""
    extra, libraries = _NEEDS.get(name, ("", []))
    for library in libraries:
        require(library, extra)
    return _find(name)
