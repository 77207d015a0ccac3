"""A report as one HTML file, which needs no network and runs no script.

A `Page` is a title, a headline and a list of blocks. The template escapes every text, so titles and names from a
user's files can be passed as they are.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.reporting import report
from coldstart_gym.experiments.reporting.plots import inline_svg

if TYPE_CHECKING:
    from matplotlib.axes import Axes

PLOT_WIDTH = 8.0  # inches


@dataclass(frozen=True)
class Heading:
    """The start of a section."""

    text: str


@dataclass(frozen=True)
class Paragraph:
    """Running text."""

    text: str


@dataclass(frozen=True)
class Caution:
    """A paragraph that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Table:
    """Takes what `report.print_table` takes. The row numbered `highlight` stands out."""

    columns: Sequence[str]
    rows: Sequence[Sequence[object]]
    note: str = ""
    text_columns: Sequence[int] = (0,)
    highlight: int | None = None


@dataclass(frozen=True)
class Plot:
    """One panel, `height` inches high. `draw` fills it, with a function of `plots` for example."""

    draw: Callable[["Axes"], None]
    caption: str
    height: float = 3.5

    @cached_property
    def svg(self) -> str:
        """The drawing."""
        return inline_svg(self.draw, (PLOT_WIDTH, self.height))


@dataclass(frozen=True)
class ItemList:
    """Numbered entries under a title. Those whose positions are in `marked` get a tick."""

    title: str
    entries: Sequence[str]
    marked: Sequence[int] = ()


@dataclass(frozen=True)
class Lists:
    """Lists side by side."""

    lists: Sequence[ItemList]
    caption: str = ""


@dataclass(frozen=True)
class Commands:
    """Lines for a shell. One click selects them all."""

    lines: Sequence[str]


Block = Heading | Paragraph | Caution | Table | Plot | Lists | Commands


@dataclass(frozen=True)
class Page:
    """`title` says what the report is about, and `headline` what it found."""

    title: str
    headline: str
    blocks: Sequence[Block]

    def html(self) -> str:
        """The whole document. Without the `plot` extra it has no plots, and a line on stderr says so."""
        import jinja2

        blocks = self.blocks
        if any(isinstance(block, Plot) for block in blocks) and not report.can_plot():
            blocks = [block for block in blocks if not isinstance(block, Plot)]
        templates = jinja2.Environment(
            loader=jinja2.PackageLoader("coldstart_gym.experiments.reporting", "."),
            autoescape=True,
            undefined=jinja2.StrictUndefined,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        templates.filters["text"] = lambda value: printable(format(value))
        named_blocks = [(type(block).__name__, block) for block in blocks]
        return templates.get_template("page.html").render(title=self.title, headline=self.headline, blocks=named_blocks)

    def write(self, path: PathLike) -> None:
        """Write the document to a file, atomically."""
        report.write_text(path, self.html())


def print_page(page: Page) -> None:
    """Print a page's headline, words and tables in the terminal."""
    print(printable(page.headline))
    for block in page.blocks:
        if isinstance(block, Heading):
            print(f"\n== {printable(block.text)}")
        elif isinstance(block, Paragraph):
            print(printable(block.text))
        elif isinstance(block, Caution):
            print(f"warning: {printable(block.text)}")
        elif isinstance(block, Table):
            print()
            report.print_table(block.columns, block.rows, note=block.note, text_columns=block.text_columns)
