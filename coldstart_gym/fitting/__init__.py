"""From ratings to a `GroupModel`."""

from typing import TYPE_CHECKING

from coldstart_gym._util.lazy import lazy_exports

if TYPE_CHECKING:
    from coldstart_gym.fitting.groups.assignment import assign_groups
    from coldstart_gym.fitting.pipeline import fit, fit_in_detail
    from coldstart_gym.fitting.result import Fit

__all__ = ["Fit", "assign_groups", "fit", "fit_in_detail"]
__getattr__ = lazy_exports(
    __name__,
    assign_groups="coldstart_gym.fitting.groups.assignment",
    Fit="coldstart_gym.fitting.result",
    **dict.fromkeys(["fit", "fit_in_detail"], "coldstart_gym.fitting.pipeline"),
)
