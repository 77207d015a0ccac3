"""The policy file: a network's weights, the model that they are for, and a record of the run that made them."""

from collections.abc import Mapping
from typing import Any

from coldstart_gym._util.archive import PathLike, read_archive, write_archive
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.learned.feed_network import FeedNetwork
from coldstart_gym.agents.learned.group_network import GroupNetwork
from coldstart_gym.agents.learned.item_network import ItemNetwork
from coldstart_gym.agents.learned.network import Network, UnsuitableError
from coldstart_gym.interfaces import UserModel

KIND = "policy"
NETWORKS: dict[int, type[Network]] = {kind.version: kind for kind in (GroupNetwork, ItemNetwork, FeedNetwork)}
LATEST_VERSION = max(NETWORKS)


def save_network(path: PathLike, network: Network, model: UserModel, budget: int, training: Mapping[str, Any]) -> None:
    """Write the policy file of a network that was trained on `model`, for up to `budget` questions."""
    own_meta, arrays = network.entries()
    meta = {"model": model.name, "model_hash": model.fingerprint, "budget": budget, "training": training}
    write_archive(path, KIND, network.version, meta | own_meta, arrays)


def load_network(path: PathLike, model: UserModel, budget: int) -> Network:
    """The network in a policy file, if it suits interviews of `budget` questions with `model`."""
    meta, arrays = read_archive(path, KIND, LATEST_VERSION)
    try:
        return NETWORKS[meta["version"]].from_entries(meta, arrays, model, budget)
    except UnsuitableError as error:
        raise InputError(f"{path} {error}") from None
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"{path} is a damaged policy file ({error})") from error
