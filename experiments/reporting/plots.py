"""Plots in one style. They use no pyplot, so they need no screen and leave the caller's figures alone.

matplotlib comes with the `plot` extra. Ask `report.can_plot()` first where a plot is only part of the output.
"""

import io
import textwrap
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from coldstart_gym._util.archive import PathLike, atomic_write
from coldstart_gym._util.errors import require
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.reporting.intervals import Estimate

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MARKERS = "osD^vP*Xph"
DOTS_PER_INCH = 110
TITLE_CHARACTERS_PER_INCH = 12
BARS_WIDTH = 0.8  # of all the bars at one position, which leaves a gap before the next
MAX_BAR_TICKS = 17  # so that 16 groups are each labelled
BAR_HEIGHT = 0.6
LABEL_WIDTH = 40  # characters on a line
PAGE_STYLE = {
    "svg.fonttype": "none",  # the browser draws the text, so every script shows and can be searched
    "svg.hashsalt": "coldstart",  # the same figures give the same page
    "axes.prop_cycle": "cycler(color=['#4c7fd0', '#e08a2e', '#2f9e77', '#c2508f', '#7a68c7', '#7b8494', '#b5a020'])",
    "axes.edgecolor": "#9aa3b0",
}


@contextmanager
def figure(
    path: PathLike, *, rows: int = 1, columns: int = 1, title: str = "", size: tuple[float, float] = (6.0, 4.0)
) -> Iterator[list["Axes"]]:
    """Panels of `size` inches each, row by row, saved under `path` when the block ends. `$x$` stays text."""
    with _canvas(rows, columns, size) as canvas:
        title_width = int(TITLE_CHARACTERS_PER_INCH * canvas.get_figwidth())
        canvas.suptitle(textwrap.fill(printable(title), title_width), fontsize="medium")
        yield canvas.axes
        with atomic_write(path) as file:
            canvas.savefig(file, format=Path(path).suffix.removeprefix("."), dpi=DOTS_PER_INCH)


def inline_svg(draw: Callable[["Axes"], None], size: tuple[float, float]) -> str:
    """The `<svg>` element of one panel of `size` inches, which `draw` fills. Its text is escaped."""
    document = io.StringIO()
    with _canvas(1, 1, size, PAGE_STYLE) as canvas:
        draw(canvas.axes[0])
        canvas.savefig(document, format="svg", metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]))
    text = document.getvalue()
    return text[text.index("<svg") :]


@contextmanager
def _canvas(
    rows: int, columns: int, size: tuple[float, float], style: Mapping[str, object] | None = None
) -> Iterator["Figure"]:
    matplotlib = require("matplotlib", "plot")
    from matplotlib.figure import Figure

    settings = {"text.parse_math": False, "text.usetex": False, **(style or {})}
    with matplotlib.rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a title in another script shows as boxes
        canvas = Figure(figsize=(size[0] * columns, size[1] * rows), layout="constrained")
        for panel in canvas.subplots(rows, columns, squeeze=False).flat:
            panel.spines[["top", "right"]].set_visible(False)
            panel.grid(alpha=0.25)
            panel.set_axisbelow(True)
        yield canvas


def plot_curves(
    panel: "Axes", x: ArrayLike, curves: Mapping[str, Sequence[Estimate]], *, xlabel: str, ylabel: str, title: str = ""
) -> None:
    """A line for each name, inside the band of its interval."""
    lines = []
    for index, curve in enumerate(curves.values()):
        mean, low, high = np.transpose(curve)
        (line,) = panel.plot(x, mean, marker=MARKERS[index % len(MARKERS)], markersize=4)
        panel.fill_between(x, low, high, color=line.get_color(), alpha=0.15, linewidth=0)
        lines.append(line)
    panel.locator_params("x", integer=True, nbins=10)
    panel.set(xlabel=xlabel, ylabel=ylabel, title=printable(title))
    panel.legend(lines, map(printable, curves), frameon=False, fontsize="small")


def plot_bars(
    panel: "Axes", bars: Mapping[str, Sequence[Estimate]], *, xlabel: str, ylabel: str, title: str = ""
) -> None:
    """At each of 0, 1, 2 and so on, a bar for each name with its interval."""
    width = BARS_WIDTH / len(bars)
    drawn = []
    for index, estimates in enumerate(bars.values()):
        mean, low, high = np.transpose(estimates)
        offset = (index + 0.5) * width - BARS_WIDTH / 2
        x = np.arange(len(mean)) + offset
        drawn.append(panel.bar(x, mean, width, yerr=[mean - low, high - mean], error_kw={"linewidth": 0.6}))
    panel.locator_params("x", integer=True, nbins=MAX_BAR_TICKS)
    panel.set(xlabel=xlabel, ylabel=ylabel, title=printable(title), xlim=(-0.6, len(mean) - 0.4))
    panel.legend(drawn, map(printable, bars), frameon=False, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def plot_estimates(panel: "Axes", estimates: Mapping[str, Estimate], *, xlabel: str, percent: bool = False) -> None:
    """A horizontal bar for each name, with its interval. The first name is at the top."""
    mean, low, high = np.transpose(list(estimates.values()))
    places = np.arange(len(estimates))
    panel.barh(places, mean, BAR_HEIGHT, xerr=[mean - low, high - mean], error_kw={"linewidth": 1, "capsize": 3})
    panel.set_yticks(places, [textwrap.fill(printable(name), LABEL_WIDTH, max_lines=2) for name in estimates])
    panel.invert_yaxis()
    panel.axvline(0, color="black", linewidth=0.6)
    panel.grid(False, axis="y")
    panel.set_xlabel(xlabel)
    if percent:
        panel.xaxis.set_major_formatter("{x:.0%}")
