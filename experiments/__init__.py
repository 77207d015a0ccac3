"""The evaluator, and everything that is built on it."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.experiments.evaluation.evaluator import evaluate, evaluate_setting

__all__ = ["evaluate", "evaluate_setting"]
__getattr__ = lazy_exports(__name__, **dict.fromkeys(__all__, "coldstart_gym.experiments.evaluation.evaluator"))
