"""What both vector environments tell about their single environments, which exist only as rows of a batch."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from coldstart_gym.envs.render import render
from coldstart_gym.envs.simulator import Simulator


def attribute_of_each(simulator: Simulator, render_mode: str | None, name: str, rows: Iterable[int]) -> list[Any]:
    """What the attribute `name` of a `ColdStartEnv` would be for each of `rows`."""
    shared = {
        "model": simulator.setting.model,
        "budget": simulator.setting.budget,
        "observation_space": simulator.observer.space,
        "action_space": simulator.action_space,
        "render_mode": render_mode,
    }
    if name in shared:
        return [shared[name] for _ in rows]
    if name == "action_masks":
        return [partial(_action_mask, simulator, row) for row in rows]
    if name == "render":
        return [partial(render, simulator.episodes, row, render_mode) for row in rows]
    known = ", ".join([*shared, "action_masks", "render"])
    raise AttributeError(f"the environments have no attribute {name!r}, only {known}")


def cannot_set(name: str) -> AttributeError:
    """The error for any attempt to set an attribute."""
    return AttributeError(f"cannot set {name!r}: the environments' options are fixed when they are made")


def _action_mask(simulator: Simulator, row: int) -> Any:
    return simulator.episodes.mask[row] == 1
