"""Views of the sources whose columns have types: Parquet, JSON and data frames. Cells read as a text file's would."""

import re
from pathlib import Path

import duckdb

from coldstart_gym.data.tables.dialects import open_text

_JSON_START = re.compile(r'\s*(\[\s*)?\{\s*"[^"]*"\s*:')
_JSON_HEAD_CHARACTERS = 4096
_WIDEST_DECIMAL = 38  # digits; DuckDB reads a wider one, such as BigQuery's BIGNUMERIC, as a float


def is_json(path: Path) -> bool:
    """Tell JSON Lines, or a JSON list of objects, by the start of the file."""
    with open_text(path) as file:
        return _JSON_START.match(file.read(_JSON_HEAD_CHARACTERS)) is not None


def json_scan(literal: str, compression: str) -> str:
    """The SQL that gives a column for every key of any object. It guesses no types, so ids stay as they are written."""
    return f"""read_json({literal}, records = true, maximum_depth = 1, sample_size = -1, hive_partitioning = false,
        field_appearance_threshold = 0, map_inference_threshold = -1, compression = '{compression}')"""


def wide_decimals(database: duckdb.DuckDBPyConnection, literal: str) -> set[str]:
    """The columns of a Parquet file whose decimals arrive as floats."""
    query = f"SELECT name FROM parquet_schema({literal}) WHERE precision > {_WIDEST_DECIMAL}"
    return {name for (name,) in database.execute(query).fetchall()}


def create_view(
    database: duckdb.DuckDBPyConnection, scan: str, rounded: set[str] | None = None
) -> tuple[list[str], list[str]]:
    """Create the view `source`, of columns c0, c1, ... Return their headers and their types.

    The `rounded` columns are the `wide_decimals`.
    """
    described = database.execute(f"DESCRIBE SELECT * FROM {scan}").fetchall()
    header = [row[0] for row in described]
    types = ["DECIMAL" if name in (rounded or ()) else stored for name, stored, *_ in described]
    cells = ", ".join(f"{_plain_cell(f'c{at}', stored)} AS c{at}" for at, stored in enumerate(types))
    renamed = ", ".join(f"#{at + 1} AS c{at}" for at in range(len(types)))
    database.execute(f"CREATE TEMP VIEW source AS SELECT {cells} FROM (SELECT {renamed} FROM {scan})")
    return header, types


def _plain_cell(cell: str, stored: str) -> str:
    """Lists and objects become JSON text, and decimals lose their trailing zeros: the id 1.000 is 1."""
    if stored == "JSON":
        return f"({cell} ->> '$')"
    if stored.endswith("]") or stored.startswith(("STRUCT", "MAP")):
        return f"to_json({cell})::VARCHAR"
    if stored == "DECIMAL":
        return f"printf('%.15g', {cell})"  # the digits that a float is sure of
    if stored.startswith("DECIMAL") and not stored.endswith(",0)"):
        return f"rtrim(rtrim({cell}::VARCHAR, '0'), '.')"
    return cell
