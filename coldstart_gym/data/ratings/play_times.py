"""Columns that say for how long an item was played. A play that ended at once is a skip, and no choice."""

import re

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym.data.tables import events
from coldstart_gym.data.tables.columns import header_words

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
_LENGTH_WORDS = {"duration", "playtime", "watchtime", "listentime", *_SECONDS_BY_UNIT}
_OTHER_WORDS = {"time", "total", "in", "forever"}
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)")


def holds_play_times(header: str, sample: list[str]) -> bool:
    """Tell `ms_played` and `Watch time (s)` from `duration_ms`, which is the item's, and from a time of day."""
    words = header_words(header)
    others = {word for word in words if not _PLAYING.fullmatch(word)}
    is_length = not _LENGTH_WORDS.isdisjoint(words) or "time" in words
    if len(others) == len(set(words)) or not is_length or not others <= _LENGTH_WORDS | _OTHER_WORDS:
        return False
    return bool(sample) and not np.isnan([seconds_played(header, cell) for cell in sample]).all()


def seconds_played(header: str, cell: str) -> float:
    """NaN for a cell that is no length of time. Without a unit, only 0 is known to be short."""
    if clock := _CLOCK.fullmatch(cell):
        return 3600 * int(clock[1] or 0) + 60 * int(clock[2]) + float(clock[3])
    number = events.number_in(cell)
    if number is None:
        return np.nan
    for word in header_words(header):
        if word in _SECONDS_BY_UNIT:
            return number * _SECONDS_BY_UNIT[word]
    return np.inf if number > 0 else 0.0


def shortest_play(seconds: Floats) -> float:
    """The length below which one of these plays is a skip."""
    known = seconds[np.isfinite(seconds) & (seconds > 0)]
    if not known.size:
        return SHORTEST_PLAY_SECONDS
    return min(SHORTEST_PLAY_SECONDS, SHORTEST_PLAY_SHARE * float(np.quantile(known, LONG_PLAY_QUANTILE)))
