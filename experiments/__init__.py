"""The evaluator, and everything that is built on it."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.experiments.evaluation.evaluator import evaluate

__all__ = ["evaluate"]
__getattr__ = lazy_exports(__name__, evaluate="coldstart_gym.experiments.evaluation.evaluator")
