"""Clicks to visits: order them, split at idle gaps and derive dwell times."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints, Keys
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.digests import click_digests
from coldstart_gym.browse.urls import number_pages
from coldstart_gym.browse.visits import Measure, Visits, bounds_of, spans, visit_bounds

IDLE_MINUTES = 30.0
# A gap is a logger's placeholder if most visits end with it and it is rare elsewhere.
PLACEHOLDER_MIN_VISITS = 100
PLACEHOLDER_SHARE_AT_END = 0.5
PLACEHOLDER_SHARE_ELSEWHERE = 0.1
# Two primes that scramble the order of simultaneous clicks.
_TIME_MODULUS = 1_000_003
_HASH_MULTIPLIER = 2_654_435_761


@dataclass(frozen=True, eq=False)
class Clicks:
    """Rows of a log in any order.

    Attributes:
        pages: [pages] names.
        sessions: [sessions] the ids that group the clicks: of visits if the log has them, else of visitors.
        page: [clicks] positions in `pages`.
        session: [clicks] positions in `sessions`.
        visitor: [clicks] a digest of the visitor's id.
        time: [clicks] milliseconds.
        value: [clicks] logged dwell seconds or ratings; NaN where the log gives none.
        measure: "rating", "time", or "none" where clicks have an order but no time of their own.
        notes: what the reader dropped or assumed.
    """

    pages: tuple[str, ...]
    sessions: tuple[str, ...]
    page: Ints
    session: Ints
    visitor: Keys
    time: Ints
    value: Floats
    measure: Measure = "time"
    notes: tuple[str, ...] = ()

    @classmethod
    def joined(cls, logs: Sequence["Clicks"]) -> "Clicks":
        """Several logs as one, so that a visit may run on into the next file. Where they overlap, it counts once."""
        if len(logs) == 1:
            return logs[0]
        if len({log.measure for log in logs}) > 1:
            raise InputError("these logs mix dwell times, ratings or bare paths; read each kind by itself")
        digests = np.concatenate([click_digests(log.pages, log.page, log.time, log.visitor) for log in logs])
        kept = np.sort(np.unique(digests, return_index=True)[1])
        notes = tuple(note for log in logs for note in log.notes)
        if repeated := len(digests) - len(kept):
            notes += (f"skipped {repeated:,} clicks that stand in more than one log",)

        pages, page = number_pages(name for log in logs for name in log.pages)
        session_ids = np.array([name for log in logs for name in log.sessions], object)
        sessions, session = np.unique(session_ids, return_inverse=True)
        return cls(
            pages=pages,
            sessions=tuple(sessions),
            page=page[_end_to_end([(log.page, len(log.pages)) for log in logs])][kept],
            session=session[_end_to_end([(log.session, len(log.sessions)) for log in logs])][kept],
            visitor=np.concatenate([log.visitor for log in logs])[kept],
            time=np.concatenate([log.time for log in logs])[kept],
            value=np.concatenate([log.value for log in logs])[kept],
            measure=logs[0].measure,
            notes=notes,
        )


def _end_to_end(parts: Sequence[tuple[Ints, int]]) -> Ints:
    """Turn (positions in a list, that list's length) for several lists into positions in their concatenation."""
    starts = bounds_of(np.array([length for _, length in parts]))[:-1]
    return np.concatenate([start + positions for start, (positions, _) in zip(starts, parts, strict=True)])


def split_visits(
    clicks: Clicks, *, origin: str, idle_minutes: float = IDLE_MINUTES, profiles: Ints | None = None
) -> Visits:
    """Cut each session into visits wherever more than `idle_minutes` pass. `profiles` is [sessions, 3]."""
    if not idle_minutes > 0:
        raise InputError(f"the idle time must be above 0 minutes, not {idle_minutes}")
    order = _click_order(clicks)
    gap = np.diff(clicks.time[order]) / 1000
    bounds = visit_bounds((np.diff(clicks.session[order]) != 0) | (gap > 60 * idle_minutes))
    gap = np.append(gap, np.nan)
    gap[bounds[1:] - 1] = np.nan  # a log does not show when the last page was left

    notes = clicks.notes
    value = clicks.value[order]
    if clicks.measure != "none" and (ties := np.count_nonzero(gap == 0)):
        notes += (f"{ties:,} clicks have the time of the one before; their order is arbitrary",)
    if clicks.measure == "time" and np.isnan(value).all():
        value = gap
        placeholders = _placeholder_gaps(gap, bounds)
        if len(placeholders):
            notes += (f"most visits end with a gap of exactly {gap[placeholders[0]]:g} s: taken as unknown",)
            value[placeholders] = np.nan

    first_rows = order[bounds[:-1]]
    by_start = np.argsort(clicks.time[first_rows], stable=True)
    lengths = np.diff(bounds)[by_start]
    moved = spans(bounds[by_start], lengths)
    rows = order[moved]
    return Visits(
        pages=clicks.pages,
        bounds=bounds_of(lengths),
        page=clicks.page[rows],
        time=clicks.time[rows],
        value=value[moved],
        measure=clicks.measure,
        profile=None if profiles is None else profiles[clicks.session[first_rows[by_start]]],
        origin=origin,
        notes=notes,
        visitor=clicks.visitor[rows],
        from_log=True,
    )


def _click_order(clicks: Clicks) -> Ints:
    """By session, then time.

    A hash of page and time orders simultaneous clicks. Row order would make the visits depend on
    how the file was sorted, and name order would be a pattern for the agents to learn.
    """
    if clicks.measure == "none":
        return np.argsort(clicks.session, stable=True)
    order = np.lexsort((clicks.time, clicks.session))
    is_as_next = (np.diff(clicks.time[order]) == 0) & (np.diff(clicks.session[order]) == 0)
    is_tied = np.append(is_as_next, False) | np.append(False, is_as_next)
    tied = order[is_tied]
    name_hash = np.array([zlib.crc32(name.encode()) for name in clicks.pages], np.int64)
    odd_time = 2 * (clicks.time[tied] % _TIME_MODULUS) + 1
    tie_break = name_hash[clicks.page[tied]] * odd_time * _HASH_MULTIPLIER % 2**32
    order[is_tied] = tied[np.lexsort((tie_break, clicks.time[tied], clicks.session[tied]))]
    return order


def _placeholder_gaps(gap: Floats, bounds: Ints) -> Ints:
    """The clicks whose gap is a constant that the logger writes before the last click of a visit."""
    none = np.empty(0, np.int64)
    last_but_one = bounds[1:][np.diff(bounds) > 1] - 2
    if len(last_but_one) < PLACEHOLDER_MIN_VISITS:
        return none
    usual = np.median(gap[last_but_one])
    is_usual = gap[last_but_one] == usual
    elsewhere = np.delete(gap, last_but_one)
    is_rare_elsewhere = (elsewhere == usual).sum() < PLACEHOLDER_SHARE_ELSEWHERE * np.isfinite(elsewhere).sum()
    if is_usual.mean() > PLACEHOLDER_SHARE_AT_END and is_rare_elsewhere:
        return np.compress(is_usual, last_but_one)
    return none
