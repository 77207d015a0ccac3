"""The group tables of Rajapakse and Leith (RecSys 2022). They carry no licence, so they are downloaded, not shipped.

They hold only the distinguisher items, without names, so ids are positions and all are askable. Some means of
Netflix-32 and Netflix-64 lie outside 1 to 5, and are kept.
"""

import hashlib
import io
import json
from pathlib import Path

import numpy as np

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import InputError
from coldstart_gym.data.datasets.downloads import find_or_download
from coldstart_gym.models.groups.model import GroupModel

ADDRESS = "https://raw.githubusercontent.com/dilina-r/mcts-rec/e89fbc136f53e9cb868aaee15d486f7a92541858/data/"
HASHES: dict[str, str] = json.loads(Path(__file__).with_name("paper_hashes.json").read_bytes())
NAMES = (
    *(f"paper/{family}-{groups}" for family in ("netflix", "goodreads", "jester") for groups in (4, 8, 16, 32)),
    "paper/netflix-64",
)


def load_table(name: str) -> GroupModel:
    """The model `paper/FAMILY-G`. The authors' `goodreads-32` has 24 groups."""
    family, groups = name.removeprefix("paper/").split("-")
    mean = _read(f"mu_{family}{groups}.csv")
    variance = _read(f"sigma_{family}{groups}.csv")  # variances, whatever the name says
    # The authors store Goodreads' means negated, and Jester's moved to 0-20 and then negated.
    mean = {"netflix": mean, "goodreads": -mean, "jester": -mean - 10}[family]
    return GroupModel(
        mean,
        variance,
        scale=(-10, 10) if family == "jester" else (1, 5),
        name=name,
        origin=f"Rajapakse and Leith's {family.title()} table (RecSys 2022)",
    )


def _read(file: str) -> Floats:
    otherwise = "use an embedded model (netflix-G, jester-G, goodreads-G; G of 4, 8, 16 or 32)"
    path = find_or_download("paper", (file,), ADDRESS + file, HASHES[file], otherwise)
    data = path.read_bytes()
    if hashlib.sha256(data).hexdigest() != HASHES[file]:
        raise InputError(f"{path} is not the authors' file (its SHA-256 differs): fetch it again from {ADDRESS}{file}")
    return np.loadtxt(io.BytesIO(data), delimiter=",")
