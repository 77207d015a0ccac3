"""The routes file: counts, routes and weights, with no visitor id, address or query string."""

from typing import Any, get_args

import numpy as np
from numpy.typing import DTypeLike, NDArray

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.agents.browse.knowledge import Knowledge
from coldstart_gym.agents.browse.ledger import Entry
from coldstart_gym.agents.browse.pairs import Pairs
from coldstart_gym.agents.browse.ranker import Ranker
from coldstart_gym.agents.browse.routes import Routes
from coldstart_gym.agents.browse.traffic import Traffic
from coldstart_gym.browse.site import PAGE_BITS, Site
from coldstart_gym.browse.visits import MAX_VISIT_CLICKS, Measure

KIND, VERSION = "routes", 1
MAX_COUNT = 1e24
MAX_WEIGHT = 1e4
_PER_PAGE = "opened", "arrivals", "first_seen", "spent", "measured"
_TABLES = "steps", "turns", "near"


def save(path: PathLike, knowledge: Knowledge, ledger: tuple[Entry, ...], origin: str) -> None:
    """Write the file whole, or leave the old one."""
    site, traffic = knowledge.site, knowledge.traffic
    meta = {"origin": origin, "measure": knowledge.measure, "clicks": traffic.clicks, "logs": ledger}
    arrays = {"links": site.links, "labels": site.labels} | {name: getattr(traffic, name) for name in _PER_PAGE}
    parts = {name: getattr(traffic, name) for name in _TABLES}
    for name, part in (parts | {"routes": knowledge.routes, "ranker": knowledge.ranker}).items():
        arrays |= {f"{name}_{field}": array for field, array in vars(part).items()}
    write_archive(path, KIND, VERSION, meta | {"pages": site.pages, "categories": site.categories}, arrays)


def load(path: PathLike) -> tuple[Knowledge, tuple[Entry, ...], str]:
    """What `save` was given. Every index is checked, since kernels will follow it."""
    meta, arrays = read_archive(path, KIND, VERSION)
    try:
        pairs = (_array(arrays[name], np.int64, (None, 2)) for name in ("links", "labels"))
        site = Site(_names(meta["pages"]), next(pairs), _names(meta["categories"]), next(pairs))
        traffic = _traffic(arrays, len(site.pages), whole_number("clicks", meta["clicks"], 1, 2**53))
        one_of("measure", meta["measure"], get_args(Measure))
        knowledge = Knowledge(site, traffic, _routes(arrays, len(site.pages)), _ranker(arrays), meta["measure"])
        ledger = tuple(Entry(int(opening), str(digest), int(until)) for opening, digest, until in meta["logs"])
        return knowledge, ledger, str(meta["origin"])
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{path} is damaged ({error}); fit it again") from error


def _require(holds: object, what: str) -> None:
    if not holds:
        raise ValueError(f"bad {what}")


def _names(names: Any) -> tuple[str, ...]:
    _require(all(isinstance(name, str) for name in names) and len(set(names)) == len(names), "names")
    return tuple(names)


def _array(
    array: NDArray[Any], dtype: DTypeLike, shape: tuple[int | None, ...], low: float = 0, high: float = MAX_COUNT
) -> NDArray[Any]:
    """The array, if it has this type, this shape (None is any size) and values from `low` to `high`."""
    _require(array.dtype == dtype and array.ndim == len(shape), "type of array")
    _require(all(wanted in (None, size) for wanted, size in zip(shape, array.shape, strict=True)), "shape")
    _require(((array >= low) & (array <= high)).all(), "value")
    return np.ascontiguousarray(array)


def _traffic(arrays: dict[str, NDArray[Any]], pages: int, clicks: int) -> Traffic:
    blank = Traffic()
    parts: dict[str, Any] = {
        name: _array(arrays[name], np.float64, (pages, *getattr(blank, name).shape[1:])) for name in _PER_PAGE
    }
    _require(pages and (parts["first_seen"] <= clicks).all(), "clock")
    _require(parts["measured"].sum() >= 1 or not parts["spent"].any(), "thresholds")
    for name in _TABLES:
        keys = _array(arrays[f"{name}_keys"], np.int64, (None,))
        values = _array(arrays[f"{name}_values"], np.float32, (len(keys), getattr(blank, name).values.shape[1]))
        parts[name] = table = Pairs(keys, values)
        rows = table.rows >> PAGE_BITS if name == "turns" else table.rows
        _require((np.diff(keys) > 0).all() and (rows < pages).all() and (table.columns < pages).all(), name)
    return Traffic(clicks, **parts)


def _routes(arrays: dict[str, NDArray[Any]], pages: int) -> Routes:
    page = _array(arrays["routes_page"], np.int64, (None,), high=pages - 1)
    bounds = _array(arrays["routes_bounds"], np.int64, (None,), high=len(page))
    weight = _array(arrays["routes_weight"], np.float64, page.shape)
    _array(np.diff(bounds), np.int64, (None,), 2, MAX_VISIT_CLICKS)
    _require(len(bounds) and bounds[0] == 0 and bounds[-1] == len(page) and not weight[bounds[:-1]].any(), "routes")
    histogram = _array(arrays["routes_histogram"], np.int64, Routes().histogram.shape, high=2**50)
    return Routes(bounds, page, weight, histogram)


def _ranker(arrays: dict[str, NDArray[Any]]) -> Ranker:
    shapes = {name: weights.shape for name, weights in vars(Knowledge().ranker).items()}
    return Ranker(*(_array(arrays[f"ranker_{n}"], np.float32, shapes[n], -MAX_WEIGHT, MAX_WEIGHT) for n in shapes))
