"""Replay a log in successive periods, with every agent updated between them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.browse.base import Agent, MissingInputError, Paths
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.registry import Builder, all_agents
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import Visits
from coldstart_gym.experiments.browse.metrics import tally
from coldstart_gym.experiments.browse.results import Comparison
from coldstart_gym.experiments.reporting.report import progress

MAX_COUNT = 100
MAX_PERIODS = 1000
BLOCK = 256  # paths ranked at once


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

    In a period, agents know only the visits that had ended before it began.

    Args:
        visits: The log.
        site: Its links and categories.
        agents: Names, or a function for each name that builds an agent from `Knowledge`. All by default.
        count: Pages in a list.
        periods: How many, of equally many visits.
        warmup: The share of visits before the first period, which is only learned from.
        hide: A share of the pages, drawn at random, whose clicks no agent ever learns from.
        seed: Of that draw and of `blend`'s training.
        show_progress: On stderr.
    """
    builders = _builders(agents)
    count, seed = whole_number("count", count, 1, MAX_COUNT), whole_number("seed", seed, 0)
    period_of = _periods(visits, whole_number("periods", periods, 1, MAX_PERIODS), warmup)
    hidden = _hidden_pages(len(visits.pages), hide, seed)
    began, ended = visits.time[visits.bounds[:-1]], visits.time[visits.bounds[1:] - 1]
    knowledge, learned = Knowledge(), np.zeros(len(visits), bool)
    tallies: dict[str, list[Ints]] = {name: [] for name in builders}
    not_run: dict[str, str] = {}
    with progress("replaying", periods, show=show_progress) as advance:
        for period in range(periods):
            current = period_of == period
            is_over = ended < began[current].min()
            fresh, learned = visits.select(is_over & ~learned), is_over
            published = None if site is None else site.as_of(began[current].max())
            knowledge = knowledge.updated(fresh.select_clicks(~hidden[fresh.page]), published, seed=seed)
            if not knowledge.traffic.clicks:
                raise InputError("no visit ends before the first period begins; check the times, or raise --warmup")
            replayed, is_new = _renumbered(visits.select(current), knowledge)
            for name in list(tallies):
                try:
                    agent = builders[name](knowledge)
                except MissingInputError as reason:
                    not_run[name] = str(reason)
                    del tallies[name]
                    continue
                lists = _lists(name, agent, replayed, knowledge.traffic.pages, count)
                tallies[name].append(tally(replayed, lists, is_new))
            advance(1)
    joined = {name: np.concatenate(parts, axis=-1) for name, parts in tallies.items()}
    return Comparison(visits.origin, count, period_of[period_of >= 0], joined, not_run)


def _builders(agents: Sequence[str] | Mapping[str, Builder] | None) -> Mapping[str, Builder]:
    if isinstance(agents, Mapping):
        return agents
    known = all_agents()
    names = [agents] if isinstance(agents, str) else agents or known
    return {name: known[one_of("agent", name, known)] for name in names}


def _periods(visits: Visits, periods: int, warmup: float) -> Ints:
    """[visits] the period of each, negative in the warm-up."""
    if not 0 < warmup < 1:
        raise InputError(f"warmup must be a share between 0 and 1, not {warmup}")
    first = max(int(warmup * len(visits)), 1)
    if len(visits) - first < periods:
        raise InputError(f"{len(visits):,} visits are too few for {periods} period(s); lower --periods or --warmup")
    period = (np.arange(len(visits)) - first) * periods // (len(visits) - first)
    if not len(Paths.before_steps(visits.select(period >= 0))):
        raise InputError("no later visit opens a second page, so there is nothing to predict; check --visit and --idle")
    return period


def _hidden_pages(pages: int, share: float, seed: int) -> Flags:
    if not 0 <= share < 1:
        raise InputError(f"hide must be a share from 0 to below 1, not {share}")
    return np.random.default_rng(seed).permutation(pages) < round(share * pages)


def _renumbered(visits: Visits, knowledge: Knowledge) -> tuple[Visits, Flags]:
    """The visits in the agents' numbering, with unknown pages after the known ones; and which pages are new."""
    everything = knowledge.site.merged(Site(visits.pages))
    is_new = np.ones(len(everything.pages), bool)
    is_new[: knowledge.traffic.pages] = knowledge.traffic.is_new
    return replace(visits, pages=everything.pages, page=everything.positions(visits.pages)[visits.page]), is_new


def _lists(name: str, agent: Agent, visits: Visits, known: int, count: int) -> Ints:
    """[steps, count] what the agent offers before each step."""
    paths = replace(Paths.before_steps(visits), page=np.where(visits.page < known, visits.page, -1))
    lists = np.empty((len(paths), count), np.int64)
    for start in range(0, len(paths), BLOCK):
        block = slice(start, start + BLOCK)
        offered = np.asarray(agent.rank(paths[block], count))
        if offered.shape != lists[block].shape or offered.min() < -1 or offered.max() >= known:
            raise InputError(f"{name} must return [paths, {count}] positions of known pages, padded with -1")
        lists[block] = offered
    ordered = np.sort(lists)
    if ((ordered[:, 1:] == ordered[:, :-1]) & (ordered[:, 1:] >= 0)).any():
        raise InputError(f"{name} must not offer a page twice in one list")
    return lists
