"""Columns that say for how long an item was played. A play that ended at once is a skip, and no choice."""

import re

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.data.tables import events
from coldstart_gym.data.tables.columns import header_words
from coldstart_gym.data.tables.reader import Ids

# Streaming services count a play from half a minute.
SHORTEST_PLAY_SECONDS = 30.0
# Where items are shorter, as clips are, a play must last this share of a long one.
SHORTEST_PLAY_SHARE = 0.25
LONG_PLAY_QUANTILE = 0.9

_PLAYING = re.compile(r"(play|watch|listen|view)(ed|ing)?(time)?")
_SECONDS_BY_UNIT = {
    **dict.fromkeys(("ms", "millis", "milliseconds", "msec"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
    **dict.fromkeys(("hours", "hrs"), 3600.0),
}
_SHARE_WORDS = {"percent", "percentage", "pct", "ratio", "fraction"}  # of the item's length
_LENGTH_WORDS = {*_SHARE_WORDS, "duration", "playtime", "watchtime", "listentime", *_SECONDS_BY_UNIT}
_OTHER_WORDS = {"time", "total", "in", "forever"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")


def holds_play_times(header: str, sample: list[str]) -> bool:
    """Tell `ms_played` and `Watch time (s)` from `duration_ms`, which is the item's, and from a time of day."""
    words = header_words(header)
    others = {word for word in words if not _PLAYING.fullmatch(word)}
    is_length = not _LENGTH_WORDS.isdisjoint(words) or "time" in words
    if len(others) == len(set(words)) or not is_length or not others <= _LENGTH_WORDS | _OTHER_WORDS:
        return False
    return bool(sample) and not np.isnan([_length(cell) for cell in sample]).all()


def find_skips(header: str, column: Ids) -> tuple[Floats, float, str]:
    """[rows] each play's length, NaN where unknown; the length below which a play is a skip; and that in words."""
    lengths = column.map(_length, np.nan)
    words = header_words(header)
    long_play = float(np.quantile(played, LONG_PLAY_QUANTILE)) if (played := lengths[lengths > 0]).size else 1.0
    if not _SHARE_WORDS.isdisjoint(words):
        return lengths, SHORTEST_PLAY_SHARE * long_play, f"under {SHORTEST_PLAY_SHARE * long_play:.3g}"
    units = [_SECONDS_BY_UNIT[word] for word in words if word in _SECONDS_BY_UNIT]
    if any(_CLOCK.fullmatch(str(cell)) for cell in column.values):
        units = [1.0]
    if not units:
        return lengths, float(np.finfo(float).tiny), "0 (with a unit in its header, short plays are left out too)"
    seconds = min(SHORTEST_PLAY_SECONDS, SHORTEST_PLAY_SHARE * long_play * units[0])
    return lengths, seconds / units[0], f"under {seconds:.3g} s"


def _length(cell: str) -> float:
    """A number, or a time such as 0:03:20 in seconds. NaN for any other cell."""
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    number = events.number_in(cell)
    return np.nan if number is None else number
