"""Hand a pandas or polars frame to DuckDB."""

import json
from decimal import Decimal
from typing import Any

import numpy as np

from coldstart_gym._util.errors import InputError


def is_mapping(source: Any) -> bool:
    """Tell a dict or a pandas Series from a frame."""
    return hasattr(source, "items") and not hasattr(source, "columns")


def text_pairs(mapping: Any) -> list[tuple[str, str]]:
    """The keys and values of a dict or a pandas Series as text, without the missing values."""
    present = mapping.dropna() if hasattr(mapping, "dropna") else mapping
    return [(str(key), str(value)) for key, value in present.items() if key is not None and value is not None]


def as_scannable(frame: Any) -> Any:
    """Return what DuckDB can register, with a pandas frame's named index as columns."""
    if type(frame).__module__.startswith("pandas") and hasattr(frame, "columns"):
        if any(frame.index.names):
            frame = frame.reset_index()
        return _with_settled_types(frame.rename(columns=str))
    if hasattr(frame, "__arrow_c_stream__"):
        return _ArrowStream(frame)
    raise InputError(f"expected a path or a pandas or polars frame, not {type(frame).__name__}")


def _with_settled_types(frame: Any) -> Any:
    """DuckDB types a column of objects from a sample and casts the rest, so that 3.5 becomes 4 and "007" becomes 7."""
    for at in np.flatnonzero(frame.dtypes == np.dtype(object)):
        column = frame.iloc[:, at].convert_dtypes()
        if column.dtype == object:
            column = column.map(_as_text, na_action="ignore").astype("string")
        frame.isetitem(int(at), column)
    return frame


def _as_text(value: object) -> str:
    if isinstance(value, list | tuple | set | dict | np.ndarray):
        return json.dumps(value, ensure_ascii=False, default=_as_json)
    if isinstance(value, Decimal) and value.is_finite() and value == int(value):
        return str(int(value))
    return str(value)


def _as_json(value: object) -> object:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return list(value) if isinstance(value, set) else str(value)


class _ArrowStream:
    """Shows DuckDB only a frame's Arrow stream, which it reads without pyarrow."""

    def __init__(self, frame: Any) -> None:
        self.__arrow_c_stream__ = frame.__arrow_c_stream__
