"""Clicks to visits: order them, split at idle gaps and derive dwell times."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.browse.visits import Measure, Visits, spans, visit_bounds

IDLE_MINUTES = 30.0


@dataclass(frozen=True, eq=False)
class Clicks:
    """Rows of a log in any order.

    Attributes:
        pages: [pages] names.
        visitors: [visitors] ids of visitors or visits. They go no further than this.
        page: [clicks] positions in `pages`.
        visitor: [clicks] positions in `visitors`.
        time: [clicks] milliseconds.
        value: [clicks] logged dwell seconds or ratings; NaN where the log gives none.
        measure: "rating", "time", or "none" where clicks have an order but no time of their own.
        notes: what the reader dropped or assumed.
    """

    pages: tuple[str, ...]
    visitors: tuple[str, ...]
    page: Ints
    visitor: Ints
    time: Ints
    value: Floats
    measure: Measure = "time"
    notes: tuple[str, ...] = ()

    @classmethod
    def joined(cls, parts: Sequence["Clicks"]) -> "Clicks":
        """Several logs as one, so that a visit may run on from one file into the next."""
        if len(parts) == 1:
            return parts[0]
        if len({part.measure for part in parts}) > 1:
            raise InputError("these logs mix dwell times, ratings or bare paths; read each kind by itself")
        pages, page = _shared_names([(part.pages, part.page) for part in parts])
        visitors, visitor = _shared_names([(part.visitors, part.visitor) for part in parts])
        time, value = np.concatenate([part.time for part in parts]), np.concatenate([part.value for part in parts])
        notes = tuple(note for part in parts for note in part.notes)
        return cls(pages, visitors, page, visitor, time, value, parts[0].measure, notes)


def _shared_names(parts: Sequence[tuple[tuple[str, ...], Ints]]) -> tuple[tuple[str, ...], Ints]:
    position = {name: at for at, name in enumerate(sorted({name for names, _ in parts for name in names}))}
    codes = [np.array([position[name] for name in names], np.int64)[code] for names, code in parts]
    return tuple(position), np.concatenate(codes)


def split_visits(
    clicks: Clicks, *, origin: str, idle_minutes: float = IDLE_MINUTES, profiles: Ints | None = None
) -> Visits:
    """Cut each visitor's clicks into visits wherever more than `idle_minutes` pass. `profiles` is [visitors, 3]."""
    if not idle_minutes > 0:
        raise InputError(f"the idle time must be above 0 minutes, not {idle_minutes}")
    order, notes = _click_order(clicks), clicks.notes
    gap = np.diff(clicks.time[order]) / 1000
    bounds = visit_bounds((np.diff(clicks.visitor[order]) != 0) | (gap > 60 * idle_minutes))
    gap = np.append(gap, np.nan)
    gap[bounds[1:] - 1] = np.nan  # a log does not show when the last page was left

    value = clicks.value[order]
    if clicks.measure != "none" and (ties := np.count_nonzero(gap == 0)):
        notes += (f"{ties:,} clicks have the time of the one before; their order is arbitrary",)
    if clicks.measure == "time" and np.isnan(value).all():
        value = gap
        if (placeholders := _placeholder_gaps(gap, bounds)).size:
            seconds = gap[placeholders[0]]
            notes += (f"most visits end with a gap of exactly {seconds:g} s: taken as unknown",)
            value[placeholders] = np.nan

    by_start = np.argsort(clicks.time[order[bounds[:-1]]], kind="stable")
    lengths = np.diff(bounds)[by_start]
    moved = spans(bounds[by_start], lengths)
    return Visits(
        pages=clicks.pages,
        bounds=np.append(0, np.cumsum(lengths)),
        page=clicks.page[order[moved]],
        time=clicks.time[order[moved]],
        value=value[moved],
        measure=clicks.measure,
        profile=None if profiles is None else profiles[clicks.visitor[order[bounds[by_start]]]],
        origin=origin,
        notes=notes,
    )


def _click_order(clicks: Clicks) -> Ints:
    """By visitor, then time.

    A hash of page and time orders simultaneous clicks. Row order would make the visits depend on
    how the file was sorted, and name order would be a pattern for the agents to learn.
    """
    if clicks.measure == "none":
        return np.argsort(clicks.visitor, kind="stable")
    name_hash = np.array([zlib.crc32(name.encode()) for name in clicks.pages], np.int64)
    tie = name_hash[clicks.page] * (2 * (clicks.time % 1_000_003) + 1) * 2_654_435_761 % 2**32
    return np.lexsort((tie, clicks.time, clicks.visitor))


def _placeholder_gaps(gap: Floats, bounds: Ints) -> Ints:
    """Clicks whose gap is a constant that the logger writes before the last click of a visit."""
    last = bounds[1:][np.diff(bounds) > 1] - 2
    if len(last) < 100:
        return last[:0]
    usual = gap == np.median(gap[last])
    inner = np.delete(np.where(np.isnan(gap), np.nan, usual), last)
    suspect = usual[last].mean() > 0.5 and np.nansum(inner) < 0.1 * np.isfinite(inner).sum()
    return last[usual[last]] if suspect else last[:0]
