"""From ratings to a `GroupModel`."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.fitting.groups.assignment import assign_groups
    from coldstart_gym.fitting.pipeline import Fit, fit, fit_in_detail

__all__ = ["Fit", "assign_groups", "fit", "fit_in_detail"]
__getattr__ = lazy_exports(
    __name__,
    assign_groups="coldstart_gym.fitting.groups.assignment",
    **dict.fromkeys(["Fit", "fit", "fit_in_detail"], "coldstart_gym.fitting.pipeline"),
)
