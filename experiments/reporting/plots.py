"""Plots in one style. They use no pyplot, so they need no screen and leave the caller's figures alone."""

import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from coldstart_gym._util.archive import PathLike, atomic_write
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.evaluation.intervals import Estimate

MARKERS = "osD^vP*Xph"


@contextmanager
def figure(
    path: PathLike, *, rows: int = 1, columns: int = 1, title: str = "", size: tuple[float, float] = (6.0, 4.0)
) -> Iterator[list[Axes]]:
    """Panels of `size` inches each, row by row, saved under `path` when the block ends. `$x$` stays text."""
    with matplotlib.rc_context({"text.parse_math": False, "text.usetex": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a title in another script shows as boxes
        canvas = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        panels = list(canvas.subplots(rows, columns, squeeze=False).flat)
        for panel in panels:
            panel.spines[["top", "right"]].set_visible(False)
            panel.grid(alpha=0.25)
            panel.set_axisbelow(True)
        canvas.suptitle(textwrap.fill(printable(title), int(12 * size[0] * columns)), fontsize="medium")
        yield panels
        with atomic_write(path) as file:
            canvas.savefig(file, format=Path(path).suffix[1:], dpi=110)


def plot_curves(
    panel: Axes, x: ArrayLike, curves: Mapping[str, Sequence[Estimate]], *, xlabel: str, ylabel: str, title: str = ""
) -> None:
    """A line for each name, inside the band of its interval."""
    lines = []
    for index, curve in enumerate(curves.values()):
        mean, low, high = np.transpose(curve)
        lines += panel.plot(x, mean, marker=MARKERS[index % len(MARKERS)], markersize=4)
        panel.fill_between(x, low, high, color=lines[-1].get_color(), alpha=0.15, linewidth=0)
    panel.xaxis.set_major_locator(MaxNLocator(integer=True))
    panel.set(xlabel=xlabel, ylabel=ylabel, title=printable(title))
    panel.legend(lines, map(printable, curves), frameon=False, fontsize="small")


def plot_bars(
    panel: Axes, bars: Mapping[str, Sequence[Estimate]], *, xlabel: str, ylabel: str, title: str = ""
) -> None:
    """At each of 0, 1, 2 and so on, a bar for each name with its interval."""
    width, drawn = 0.8 / len(bars), []
    for index, estimates in enumerate(bars.values()):
        mean, low, high = np.transpose(estimates)
        x = np.arange(len(mean)) + (index + 0.5) * width - 0.4
        drawn.append(panel.bar(x, mean, width, yerr=[mean - low, high - mean], error_kw={"linewidth": 0.6}))
    panel.xaxis.set_major_locator(MaxNLocator(17, integer=True))
    panel.set(xlabel=xlabel, ylabel=ylabel, title=printable(title), xlim=(-0.6, len(mean) - 0.4))
    panel.legend(drawn, map(printable, bars), frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))
