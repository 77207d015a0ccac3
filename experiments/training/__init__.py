"""Training policies, and exporting episodes for offline learning."""

from typing import TYPE_CHECKING

from coldstart_gym.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.experiments.training.distillation import distill
    from coldstart_gym.experiments.training.offline import export_minari
    from coldstart_gym.experiments.training.ppo import train_ppo

__all__ = ["distill", "export_minari", "train_ppo"]
__getattr__ = lazy_exports(
    __name__,
    distill="coldstart_gym.experiments.training.distillation",
    export_minari="coldstart_gym.experiments.training.offline",
    train_ppo="coldstart_gym.experiments.training.ppo",
)
