"""Three public data sets with large, sparse catalogues: Amazon Toys, Amazon Sports and CiteULike.

None states a licence, so nothing made from them ships with the package.
"""

import gzip
import hashlib
import json
import zlib
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.errors import InputError, one_of
from coldstart_gym.catalogue import Attributes, Catalogue
from coldstart_gym.data.datasets.downloads import find_or_download
from coldstart_gym.data.ratings.matrix import Ratings

AMAZON = "https://raw.githubusercontent.com/RUCAIBox/CIKM2020-S3Rec/2a81540ae18615d88ef88227b0c066e5b74781e5/data/"
CITEULIKE = "https://raw.githubusercontent.com/js05212/citeulike-a/91b603922d7f2d3db18071d4798bf78c9c5d1680/"


class Source(NamedTuple):
    """Where a data set comes from.

    Attributes:
        folder: where its files may lie under COLDSTART_DATA, as they are or gzipped.
        files: the SHA-256 of each file, by its name under `address`.
    """

    credit: str
    folder: str
    address: str
    files: dict[str, str]


class SparseSet(NamedTuple):
    """Who chose which item, and the items' labels. Column i of the ratings is item i of the catalogue."""

    ratings: Ratings
    catalogue: Catalogue


SPARSE_SETS = {
    "toys": Source(
        credit="Amazon reviews of toys and games (McAuley et al., 2015; Zhou et al., 2020)",
        folder="amazon",
        address=AMAZON,
        files={
            "Toys_and_Games.txt": "176c680c688d497598c4a89a03b402c0fe78d795e5db335c2e78dd5f2d778a3f",
            "Toys_and_Games_item2attributes.json": "d371acd25101eedac04afc727626464b7acec770c4eda708705d51eb76eb1ad0",
        },
    ),
    "sports": Source(
        credit="Amazon reviews of sports and outdoor goods (McAuley et al., 2015; Zhou et al., 2020)",
        folder="amazon",
        address=AMAZON,
        files={
            "Sports_and_Outdoors.txt": "2a095e0648872beb9982408958290f5d655db5be2911c3756b5446de9f0b8de2",
            "Sports_and_Outdoors_item2attributes.json": (
                "7fb10733ac4f1811384a52144cdefa7fcc7536fa80a7232c5da9bd789155c34b"
            ),
        },
    ),
    "papers": Source(
        credit="researchers' libraries in citeulike-a (Wang, Chen and Li, 2013)",
        folder="citeulike",
        address=CITEULIKE,
        files={
            "users.dat": "53211d82c14ff261e595634d285ed9fbf8049cf81dcb751d924d695b9612a02c",
            "item-tag.dat": "0f7b432796a5038ed2631c02b99d70e636123673afc11bf9e051de5b49467890",
            "tags.dat": "c02b3e5ee1a57f88f3a598b2040018bb198f54cd0c11116fa7a0db905b6f60e3",
        },
    ),
}


def load_sparse_set(name: str) -> SparseSet:
    """One of `SPARSE_SETS`, from COLDSTART_DATA or else downloaded once. Every file is checked against its hash."""
    source = SPARSE_SETS[one_of("the data set", name, SPARSE_SETS)]
    paths = tuple(
        find_or_download(source.folder, (file, f"{file}.gz"), source.address + file, sha256, "use ColdStart-Feed-v0")
        for file, sha256 in source.files.items()
    )
    return _read(name, paths)


@lru_cache(maxsize=len(SPARSE_SETS))
def _read(name: str, paths: tuple[Path, ...]) -> SparseSet:
    source = SPARSE_SETS[name]
    texts = [_checked_text(source, file, path) for file, path in zip(source.files, paths, strict=True)]
    return _parse_amazon(*texts) if source.folder == "amazon" else _parse_citeulike(*texts)


def _checked_text(source: Source, file: str, path: Path) -> str:
    fix = f"delete it, and fetch it again from {source.address}{file}"
    try:
        contents = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} cannot be read ({error}): {fix}") from error
    if hashlib.sha256(contents).hexdigest() != source.files[file]:
        raise InputError(f"{path} is not the published {file}, since its SHA-256 differs: {fix}")
    return contents.decode()


def _parse_amazon(reviews: str, attributes: str) -> SparseSet:
    """A line of `reviews` is a user and then their items. An item's brand and categories are numbers, not names."""
    lines = _numbers_by_line(reviews)
    item_ids = sorted({item for line in lines for item in line[1:]})
    ratings = _choices([line[0] for line in lines], [line[1:] for line in lines], item_ids)
    numbers_of = json.loads(attributes)
    labels = [tuple(f"label {number}" for number in numbers_of.get(str(item), ())) for item in item_ids]
    return SparseSet(ratings, Catalogue(item_ids, attributes=Attributes(labels={"labels": labels})))


def _parse_citeulike(libraries: str, item_tags: str, tags: str) -> SparseSet:
    """A line is a count and then ids from 0. The line's number is the user, the paper or the tag."""
    words = tags.split("\n")
    labels = [tuple(words[tag].strip() for tag in line[1:]) for line in _numbers_by_line(item_tags)]
    papers = [line[1:] for line in _numbers_by_line(libraries)]
    item_ids = range(len(labels))
    ratings = _choices(range(len(papers)), papers, item_ids)
    return SparseSet(ratings, Catalogue(item_ids, attributes=Attributes(labels={"tags": labels})))


def _numbers_by_line(text: str) -> list[list[int]]:
    return [[int(word) for word in line.split()] for line in text.splitlines()]


def _choices(user_ids: Sequence[int], chosen: list[list[int]], item_ids: Sequence[int]) -> Ratings:
    """`chosen` lists each user's items, by their ids. `item_ids` are in rising order."""
    distinct = [sorted(set(items)) for items in chosen]
    columns = np.searchsorted(item_ids, [item for items in distinct for item in items]).astype(np.int32)
    starts = np.cumsum([0, *map(len, distinct)], dtype=np.int32)
    ones = np.ones(len(columns), np.float32)
    matrix = csr_array((ones, columns, starts), shape=(len(user_ids), len(item_ids)), dtype=np.float32)
    return Ratings(matrix, np.array(user_ids, object), np.array(item_ids, object), chosen=True)
