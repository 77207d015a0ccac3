"""The flags with which `browse fit` and `browse compare` read a log and what is known of its pages."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from coldstart_gym._util.errors import InputError
from coldstart_gym.experiments.cli.browse_output import say
from coldstart_gym.experiments.cli.options import DateFormat, Encoding, RatingColumn, TimeColumn, column_option

if TYPE_CHECKING:
    from coldstart_gym.browse import Site, Visits


@dataclass(frozen=True)
class LogFlags:
    """Each field is a flag."""

    pages: Annotated[
        Path | None, Option(help="A list of the site's public pages, which may be recommended at once.")
    ] = None
    links: Annotated[Path | None, Option(help="A table of the site's links: source page, target page.")] = None
    categories: Annotated[Path | None, Option(help="A table of pages and their categories.")] = None
    layout: Annotated[str, Option(help="How the logs are laid out: table, paths or access; auto tells by looking.")] = (
        "auto"
    )
    visit: Annotated[str | None, column_option("The column of visits or visitors")] = None
    visitor: Annotated[str | None, column_option("The column of visitors, if --visit holds sessions")] = None
    page: Annotated[str | None, column_option("The column of pages")] = None
    time: TimeColumn = None
    dwell: Annotated[str | None, column_option("The column of seconds spent on each page")] = None
    rating: RatingColumn = None
    idle: Annotated[float, Option(help="End a visit after this many minutes without a click.")] = 30
    encoding: Encoding = "utf-8"
    date_format: DateFormat = None

    def read_site(self) -> "Site":
        """The pages, links and categories that were given."""
        from coldstart_gym.browse import read_site

        return read_site(self.links, self.categories, pages=self.pages, encoding=self.encoding)

    def read_logs(self, logs: list[Path], demographics: Path | None = None) -> "Visits":
        """Read the logs, and say what they hold."""
        from coldstart_gym.browse import read_visits

        say("reading")
        visits = read_visits(
            logs,
            layout=self.layout,
            visit=self.visit,
            visitor=self.visitor,
            page=self.page,
            time=self.time,
            dwell=self.dwell,
            rating=self.rating,
            demographics=demographics,
            idle_minutes=self.idle,
            encoding=self.encoding,
            date_format=self.date_format,
        )
        _describe(visits)
        return visits

    def synthetic_site(self, seed: int, demographics: Path | None = None) -> tuple["Visits", "Site"]:
        """What stands in for a log, unless a flag shows that the user meant to give one."""
        from coldstart_gym.browse import news_site

        if any([self.pages, self.links, self.categories, demographics, self.visit, self.visitor, self.page, self.time]):
            raise InputError("these options describe a log, but none was given; name the log first")
        visits, site = news_site(seed=seed)
        _describe(visits)
        return visits, site


def _describe(visits: "Visits") -> None:
    for note in visits.notes:
        say(note)
    say(f"{visits.origin}: {len(visits):,} visits, {len(visits.page):,} clicks")
