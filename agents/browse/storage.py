"""The routes file: counts, routes and weights, with no visitor's id, and no private page's name.

| entry | contents |
|---|---|
| `meta` | JSON: page and category names, the first log's name, the number of clicks and the time of the last |
| `links`, `labels` | [n, 2] page and linked page; page and category |
| `opened`, `arrivals`, `first_seen`, `first_time`, `spent`, `measured` | counts and times for each page |
| `steps_*`, `turns_*`, `near_*` | sorted keys (21 bits a page) and counts of steps, two steps and nearby pages |
| `routes_*`, `ranker_*` | the integrated routes with their weights; the weights of `blend` |
| `learned_clicks`, `visitor_marks` | a 64-bit digest of each click; 16 bits for each visitor of a private page |

Version 1 has no `first_time`, `learned_clicks` or `visitor_marks`. `upgrade.py` and `ledger.py` make up for them.
"""

from collections.abc import Mapping
from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.browse.blend import untrained_ranker
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.ledger import Ledger, OldLog
from coldstart_gym.agents.browse.pairs import Pairs, split_key
from coldstart_gym.agents.browse.privacy import MARK_BITS
from coldstart_gym.agents.browse.ranker import Ranker
from coldstart_gym.agents.browse.routes import Routes
from coldstart_gym.agents.browse.traffic import ALWAYS, Traffic
from coldstart_gym.agents.browse.upgrade import upgraded
from coldstart_gym.browse.site import Site
from coldstart_gym.browse.visits import MAX_VISIT_CLICKS, Measure

KIND = "routes"
VERSION = 2
# Bounds that no real file reaches, and below which sums cannot overflow.
MAX_COUNT = 1e24
MAX_WHOLE_NUMBER = 2**50
MAX_WEIGHT = 1e4

_PAGE_ARRAYS = "opened", "arrivals", "first_seen", "first_time", "spent", "measured"
_PAIR_TABLES = "steps", "turns", "near"

Arrays = Mapping[str, NDArray[Any]]


def save(path: PathLike, knowledge: Knowledge, ledger: Ledger, origin: str) -> None:
    """Write the file whole, or leave the old one."""
    site = knowledge.site
    traffic = knowledge.traffic
    meta = {
        "origin": origin,
        "measure": knowledge.measure,
        "clicks": traffic.clicks,
        "last_time": traffic.last_time,
        "logs": ledger.old_logs,
        "pages": site.pages,
        "categories": site.categories,
    }
    arrays: dict[str, NDArray[Any]] = {
        "links": site.links,
        "labels": site.labels,
        "visitor_marks": knowledge.visitor_marks,
        "learned_clicks": ledger.clicks,
    }
    for name in _PAGE_ARRAYS:
        arrays[name] = getattr(traffic, name)
    parts = {name: getattr(traffic, name) for name in _PAIR_TABLES}
    parts |= {"routes": knowledge.routes, "ranker": knowledge.ranker}
    for name, part in parts.items():
        for field, array in vars(part).items():
            arrays[f"{name}_{field}"] = array
    write_archive(path, KIND, VERSION, meta, arrays)


def load(path: PathLike) -> tuple[Knowledge, Ledger, str]:
    """What `save` was given. Every index is checked, since kernels will follow it."""
    meta, arrays = read_archive(path, KIND, VERSION)
    try:
        pages = len(meta["pages"])
        if meta["version"] == 1:
            meta["last_time"] = 0
            arrays["first_time"] = np.zeros(pages)
            arrays["visitor_marks"] = np.zeros(0, np.int64)
            arrays["learned_clicks"] = np.zeros(0, np.uint64)
        one_of("measure", meta["measure"], get_args(Measure))
        knowledge = Knowledge(
            site=_site(meta, arrays),
            traffic=_traffic(meta, arrays, pages),
            routes=_routes(arrays, pages),
            ranker=_ranker(arrays),
            measure=meta["measure"],
            visitor_marks=_checked(arrays["visitor_marks"], np.int64, (None,), high=(pages << MARK_BITS) - 1),
        )
        if meta["version"] == 1:
            knowledge = upgraded(knowledge)
        old_logs = tuple(OldLog(int(opening), str(digest), int(until)) for opening, digest, until in meta["logs"])
        ledger = Ledger(_checked(arrays["learned_clicks"], np.uint64, (None,)), old_logs)
        return knowledge, ledger, str(meta["origin"])
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged ({error}); fit it again, with --force") from error


def _site(meta: Mapping[str, Any], arrays: Arrays) -> Site:
    return Site(
        pages=_names(meta["pages"]),
        links=_checked(arrays["links"], np.int64, (None, 2)),
        categories=_names(meta["categories"]),
        labels=_checked(arrays["labels"], np.int64, (None, 2)),
    )


def _traffic(meta: Mapping[str, Any], arrays: Arrays, pages: int) -> Traffic:
    clicks = whole_number("clicks", meta["clicks"], 1, MAX_WHOLE_NUMBER)
    last_time = whole_number("last_time", meta["last_time"], 0, MAX_WHOLE_NUMBER)
    blank = Traffic()
    parts: dict[str, Any] = {}
    for name in _PAGE_ARRAYS:
        parts[name] = _checked(arrays[name], np.float64, (pages, *getattr(blank, name).shape[1:]))
    _require(parts["opened"][:, ALWAYS].any(), "counts")
    _require((parts["first_seen"] <= clicks).all(), "clock")
    _require(parts["measured"].sum() >= 1 or not parts["spent"].any(), "thresholds")
    for name in _PAIR_TABLES:
        keys = _checked(arrays[f"{name}_keys"], np.int64, (None,))
        width = getattr(blank, name).values.shape[1]
        table = Pairs(keys, _checked(arrays[f"{name}_values"], np.float32, (len(keys), width)))
        rows = split_key(table.rows) if name == "turns" else [table.rows]
        _require((np.diff(keys) > 0).all() and (np.array([*rows, table.columns]) < pages).all(), name)
        parts[name] = table
    return Traffic(clicks, last_time, **parts)


def _routes(arrays: Arrays, pages: int) -> Routes:
    page = _checked(arrays["routes_page"], np.int64, (None,), high=pages - 1)
    bounds = _checked(arrays["routes_bounds"], np.int64, (None,), high=len(page))
    weight = _checked(arrays["routes_weight"], np.float64, page.shape)
    _checked(np.diff(bounds), np.int64, (None,), low=2, high=MAX_VISIT_CLICKS)
    _require(len(bounds) and bounds[0] == 0 and bounds[-1] == len(page) and not weight[bounds[:-1]].any(), "routes")
    histogram = _checked(arrays["routes_histogram"], np.int64, Routes().histogram.shape, high=MAX_WHOLE_NUMBER)
    return Routes(bounds, page, weight, histogram)


def _ranker(arrays: Arrays) -> Ranker:
    weights = {
        name: _checked(arrays[f"ranker_{name}"], np.float32, blank.shape, low=-MAX_WEIGHT, high=MAX_WEIGHT)
        for name, blank in vars(untrained_ranker()).items()
    }
    return Ranker(**weights)


def _names(names: Any) -> tuple[str, ...]:
    _require(all(isinstance(name, str) for name in names) and len(set(names)) == len(names), "names")
    return tuple(names)


def _checked(
    array: NDArray[Any], dtype: DTypeLike, shape: tuple[int | None, ...], *, low: float = 0, high: float = MAX_COUNT
) -> NDArray[Any]:
    """The array, if it has this type, this shape (None is any size) and values from `low` to `high`."""
    _require(array.dtype == dtype and array.ndim == len(shape), "type of array")
    _require(all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)), "shape")
    _require(((array >= low) & (array <= high)).all(), "value")
    return np.ascontiguousarray(array)


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")
