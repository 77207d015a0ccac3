"""The public ratings behind the embedded taste models, whose other users are the environments' real ones."""

import hashlib
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from coldstart_gym._util.errors import InputError, MissingExtraError
from coldstart_gym.data.datasets.downloads import find_or_download
from coldstart_gym.data.items import read_items
from coldstart_gym.data.ratings import Ratings, read_ratings


class DataSet(NamedTuple):
    """Where some ratings come from.

    Attributes:
        folder, files: where they may lie under COLDSTART_DATA. A download gets the first name.
        file_hash: the download's SHA-256, if its address is of a fixed version.
        ratings_hash: `hash_ratings` of what must be read, from whichever copy.
    """

    credit: str
    folder: str
    files: tuple[str, ...]
    address: str
    file_hash: str | None
    ratings_hash: str


DATA_SETS = {
    "books": DataSet(
        credit="a 5% sample of the users of goodbooks-10k (Zajac, CC BY-SA 4.0)",
        folder="goodbooks",
        files=("ratings_sample.csv",),
        address="https://raw.githubusercontent.com/fant0md/minor-goodbooks-recommender/"
        "b69e9c800bd522df9531183873b47a36c050fdf2/data/ratings_random.csv",
        file_hash="43cadb63be762b025fda90a6bcd5fd1e03858ca7b1e3b9b90056f7569db3f4d8",
        ratings_hash="af9a70fde7b1fde11962bc1259a2cf481b2c418d161e1e3570d9a60ecd23c969",
    ),
    "shop": DataSet(
        credit="the customers in UCI Online Retail (Chen, Sain and Guo, 2012; CC BY 4.0)",
        folder="retail",
        files=("online-retail.zip", "Online Retail.xlsx", "transactions.csv.gz"),
        address="https://archive.ics.uci.edu/static/public/352/online+retail.zip",
        file_hash=None,
        ratings_hash="cc470f5c386c123f732d5a9a60a76775ad86e75dd345732a92b1aa1ac9015fbb",
    ),
}
BOOK_TITLES = (
    "https://raw.githubusercontent.com/zygmuntz/goodbooks-10k/6dd165b555a7b47b2dd36743a425776e641ff50c/books.csv"
)
BOOK_TITLES_HASH = "4d21d0e0433128657c752e3a3d0405ac0ec11675d6c70c64cb0abf4ab1acb76a"


def load_data_set(name: str) -> Ratings:
    """The checked ratings of one of `DATA_SETS`."""
    data_set = DATA_SETS[name]
    path = find_or_download(
        data_set.folder, data_set.files, data_set.address, data_set.file_hash, "use simulated users"
    )
    return _read_checked(data_set, path)


def load_titles(name: str) -> Mapping[str, str]:
    """The titles of the items of one of `DATA_SETS`, by their ids as text. Those of `books` are a file of their own."""
    if name != "books":
        return load_data_set(name).titles or {}
    path = find_or_download("goodbooks", ("books.csv",), BOOK_TITLES, BOOK_TITLES_HASH, "observe numbers, not text")
    books = read_items(path)
    return dict(zip(map(str, books.ids), books.titles, strict=True))


def hash_ratings(ratings: Ratings) -> str:
    """The SHA-256 of who gave what which rating. The file's format and the order of its rows make no difference."""
    digest = hashlib.sha256()
    orders = []
    for ids in (ratings.user_ids, ratings.item_ids):
        names = [str(name) for name in ids]
        orders.append(np.array(sorted(range(len(names)), key=names.__getitem__), np.int64))
        digest.update(repr(sorted(names)).encode())
    matrix = ratings.matrix[orders[0]][:, orders[1]].sorted_indices()
    for array in (matrix.indptr.astype("<i8"), matrix.indices.astype("<i8"), matrix.data.astype("<f4")):
        digest.update(array.tobytes())
    return digest.hexdigest()


@lru_cache(maxsize=len(DATA_SETS))
def _read_checked(data_set: DataSet, path: Path) -> Ratings:
    fix = f"delete it, and fetch it again from {data_set.address}"
    try:
        ratings = read_ratings(path)
    except MissingExtraError:
        raise
    except InputError as error:
        raise InputError(f"{path} cannot be read ({error}): {fix}") from error
    if hash_ratings(ratings) != data_set.ratings_hash:
        raise InputError(f"{path} does not hold the ratings of {data_set.credit}: {fix}")
    return ratings
