"""How results reach people and programs: tables, JSON, and progress on stderr."""

import csv
import importlib.util
import io
import json
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table
from rich.text import Text

from coldstart_gym._util.archive import PathLike, atomic_write
from coldstart_gym._util.text import printable

_TIME_UNITS = ((1, "s"), (1e3, "ms"), (1e6, "µs"), (1e9, "ns"))
LOGGED_STEPS = 10  # progress lines, when stderr is a file and cannot show a bar
UNFOLDED_WIDTH = 400  # a file or a pipe has no margin to fold at


def print_table(
    columns: Sequence[str],
    rows: Iterable[Sequence[object]],
    *,
    title: str = "",
    note: str = "",
    text_columns: Sequence[int] = (0,),
) -> None:
    """Print a table whose cells are text, never markup. The `text_columns` are aligned left, the others right."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for index, column in enumerate(columns):
        table.add_column(Text(printable(column)), justify="left" if index in text_columns else "right", overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(format(cell))) for cell in row))
    console = Console()
    if not console.is_terminal:
        console.width = UNFOLDED_WIDTH
    if title:
        console.print(Text(printable(title), style="bold"), soft_wrap=True)
    console.print(table)
    for line in note.splitlines():
        console.print(Text(printable(line), style="dim"), soft_wrap=True)


def markdown_table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The same table for a Markdown file."""
    lines = []
    for row in (columns, ["---"] * len(columns), *rows):
        cells = [printable(format(cell)).replace("|", "\\|") for cell in row]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def csv_text(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """A table as CSV. Pass any cell that holds a user's text through `spreadsheet_safe` first."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows([columns, *rows])
    return text.getvalue()


def print_json(value: object) -> None:
    """Print `value` as strict JSON. Arrays become lists and NaN becomes null."""
    print(json.dumps(_json_values(value), indent=2))


def write_json(path: PathLike, value: object) -> None:
    """Write what `print_json` prints to a file, atomically."""
    write_text(path, json.dumps(_json_values(value), indent=2) + "\n")


def write_text(path: PathLike, text: str) -> None:
    """Write UTF-8 text to a file, atomically."""
    with atomic_write(path) as file:
        file.write(text.encode())


def can_plot() -> bool:
    """Whether the `plot` extra is installed. If it is not, a line on stderr says that the plots are left out."""
    if importlib.util.find_spec("matplotlib") is not None:
        return True
    print('the plots are left out: they need pip install ".[plot]" in the coldstart-gym folder', file=sys.stderr)
    return False


def _json_values(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {str(key): _json_values(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_json_values(entry) for entry in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


@contextmanager
def progress(label: str, total: float, *, show: bool = True) -> Iterator[Callable[[float], None]]:
    """Show progress towards `total` on stderr. The block gets a function that advances it by an amount."""
    console = Console(stderr=True, markup=False, highlight=False, quiet=not show)
    columns = TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn()
    live = show and console.is_terminal
    with Progress(*columns, console=console, transient=True, disable=not live, redirect_stdout=False) as bar:
        bar.add_task(printable(label), total=total)
        task = bar.tasks[0]

        def advance(amount: float) -> None:
            steps_before = task.percentage * LOGGED_STEPS // 100
            bar.advance(task.id, amount)
            steps_now = task.percentage * LOGGED_STEPS // 100
            if not live and steps_now > steps_before:
                console.print(f"{task.description}: {task.percentage:.0f}%")

        yield advance


def duration(seconds: float) -> str:
    """A time in the unit that suits it."""
    scale, unit = next((pair for pair in _TIME_UNITS if seconds * pair[0] >= 1), _TIME_UNITS[-1])
    amount = seconds * scale
    return f"{amount:.3g} {unit}" if amount < 999 else f"{amount:,.0f} {unit}"
