"""Replay a log in successive periods, with every agent updated between them."""

from collections.abc import Mapping, Sequence
from functools import partial

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.browse.base import MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.registry import Builder, all_agents
from coldstart_gym.agents.browse.traffic import YOUNG_AGE
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits
from coldstart_gym.experiments.browse.metrics import tally
from coldstart_gym.experiments.browse.periods import number_periods, offered_lists, walk_periods
from coldstart_gym.experiments.browse.results import Comparison
from coldstart_gym.experiments.browse.tuning import Settings, tune, validation_steps
from coldstart_gym.experiments.reporting.report import progress

MAX_COUNT = 100
MAX_PERIODS = 1000


def compare(
    visits: Visits,
    site: Site | None = None,
    agents: Sequence[str] | Mapping[str, Builder] | None = None,
    *,
    count: int = 5,
    periods: int = 10,
    warmup: float = 0.5,
    hide: float = 0.0,
    seed: int = 0,
    show_progress: bool = False,
) -> Comparison:
    """Ask each agent for a list before every step of the later visits.

    In a period, agents know only the visits that had ended before it began. An agent with a `GRID` of settings is
    first tuned on the end of the warm-up.

    Args:
        visits: The log.
        site: Its links and categories.
        agents: Names, or a function for each name that builds an agent from `Knowledge`. All by default.
        count: Pages in a list.
        periods: How many, of equally many visits.
        warmup: The share of visits before the first period, which is only learned from.
        hide: A share of the pages, drawn at random, whose clicks no agent ever learns from.
        seed: Of that draw, of the steps that tuning samples, and of `blend`'s training.
        show_progress: On stderr.
    """
    builders = dict(_builders(agents))
    count = whole_number("count", count, 1, MAX_COUNT)
    seed = whole_number("seed", seed, 0)
    period_of = _periods(visits, whole_number("periods", periods, 1, MAX_PERIODS), warmup)
    is_hidden = _hidden_pages(len(visits.pages), hide, seed)

    settings: dict[str, Settings] = {}
    if grids := {name: build.GRID for name, build in builders.items() if hasattr(build, "GRID")}:
        with progress("tuning", len(grids), show=show_progress) as advance:
            validation = validation_steps(visits, site, period_of, is_hidden, seed)
            for name, grid in grids.items():
                settings[name] = tune(name, builders[name], grid, validation, count)
                builders[name] = partial(builders[name], **settings[name])
                advance(1)

    is_on_young_page = _is_on_young_page(visits)
    tallies: dict[str, list[Ints]] = {name: [] for name in builders}
    not_run: dict[str, str] = {}
    learn = partial(Knowledge.updated, seed=seed)
    with progress("replaying", periods, show=show_progress) as advance:
        for number, period in enumerate(walk_periods(visits, site, period_of, is_hidden, learn)):
            knowledge = period.knowledge
            if not knowledge.traffic.clicks:
                raise InputError("no visit ends before the first period begins; check the times, or raise --warmup")
            paths, _ = period.steps()
            is_young = is_on_young_page[period_of[visits.visit] == number]
            for name in list(tallies):
                try:
                    agent = builders[name](knowledge)
                except MissingInputError as reason:
                    not_run[name] = str(reason)
                    del tallies[name]
                    continue
                lists = offered_lists(name, agent, paths, count, knowledge.is_private)
                tallies[name].append(tally(period.visits, lists, period.is_new, is_young))
            advance(1)
    joined = {name: np.concatenate(parts, axis=-1) for name, parts in tallies.items()}
    return Comparison(visits.origin, count, period_of[period_of >= 0], joined, not_run, settings)


def _builders(agents: Sequence[str] | Mapping[str, Builder] | None) -> Mapping[str, Builder]:
    if isinstance(agents, Mapping):
        return agents
    known = all_agents()
    if isinstance(agents, str):
        agents = [agents]
    return {name: known[one_of("agent", name, known)] for name in agents or known}


def _periods(visits: Visits, periods: int, warmup: float) -> Ints:
    """[visits] the period of each, negative in the warm-up."""
    if not 0 < warmup < 1:
        raise InputError(f"warmup must be a share between 0 and 1, not {warmup}")
    first = max(int(warmup * len(visits)), 1)
    if len(visits) - first < periods:
        raise InputError(f"{len(visits):,} visits are too few for {periods} period(s); lower --periods or --warmup")
    period_of = number_periods(len(visits), first, periods)
    if not len(Paths.before_steps(visits.select(period_of >= 0))):
        raise InputError("no later visit opens a second page, so there is nothing to predict; check --visit and --idle")
    return period_of


def _hidden_pages(pages: int, share: float, seed: int) -> Flags:
    if not 0 <= share < 1:
        raise InputError(f"hide must be a share from 0 to below 1, not {share}")
    return np.random.default_rng(seed).permutation(pages) < round(share * pages)


def _is_on_young_page(visits: Visits) -> Flags:
    """[clicks] whether the click came within an hour of the log's first click on its page."""
    if not visits.has_dates:
        return np.zeros(len(visits.page), bool)
    first_time = np.full(len(visits.pages), visits.time.max())
    np.minimum.at(first_time, visits.page, visits.time)
    age: Ints = visits.time - first_time[visits.page]
    return age < YOUNG_AGE
