"""`coldstart export`: a trained policy as an ONNX file, which is tried in onnxruntime before it is written."""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import onnxruntime
from google.protobuf.message import DecodeError

from coldstart_gym._util.archive import PathLike, atomic_write, kind_of, read_archive
from coldstart_gym._util.errors import InputError
from coldstart_gym.agents.learned import policy_file
from coldstart_gym.agents.learned.group_network import GroupNetwork
from coldstart_gym.agents.learned.item_network import ItemNetwork
from coldstart_gym.agents.learned.network import RULED_OUT, Network
from coldstart_gym.agents.learned.policy import NetworkAgent
from coldstart_gym.agents.registry import make_agent
from coldstart_gym.data.models import ModelLike
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.experiments.training.environments import choose_environment, is_feed_id
from coldstart_gym.experiments.training.onnx_graph import policy_graph

TRIAL_EPISODES = 64
LOGIT_TOLERANCE = 1e-3  # of the largest logit: the two runtimes add up single-precision numbers in different orders


def export_onnx(
    policy: PathLike,
    model: ModelLike,
    out: PathLike,
    *,
    budget: int | None = None,
    screen: int | None = None,
    patience: float | None = None,
    ratings: Any = None,
    items: Any = None,
    groups: int | None = None,
    data_set: str | None = None,
) -> dict[str, str]:
    """Write `policy` to the ONNX file `out`, and return the description that the file carries as its metadata.

    Args:
        policy: a policy file, or `distilled`.
        model, budget, screen, patience: the environment whose observations it will get, as in `distill`.
        ratings, items, groups, data_set: which feed that is, for `ColdStart-Feed-v0`.
    """
    _check_out(Path(out))
    if ratings is not None and not is_feed_id(model):
        raise InputError("only a feed's observations depend on ratings: leave them out")
    environment = choose_environment(
        model,
        task=None if is_feed_id(model) else _task_of(policy),
        budget=budget,
        screen=screen,
        patience=patience,
        ratings=ratings,
        items=items,
        groups=groups,
        data_set=data_set,
    )
    if environment.is_feed:
        environment = environment.with_keywords(observation="full")
    setting = environment.setting()
    agent = make_agent(policy, setting.model, setting.budget * setting.screen)
    if not isinstance(agent, NetworkAgent):
        raise InputError(f"{policy} is not a network: train one from it with `coldstart train distill --teacher`")

    simulator = Simulator(setting, TRIAL_EPISODES)
    simulator.seed(0)
    simulator.reset(simulator.rows)
    network = agent.network_for(simulator.episodes.state(simulator.rows), setting.screen)
    graph = policy_graph(network, simulator.observer, setting.screen)
    description = {"environment": environment.id} | _describe(setting, simulator.observer.width)
    onnx.helper.set_model_props(graph, description)
    onnx.checker.check_model(graph, full_check=True)
    _compare(graph, network, simulator)
    with atomic_write(out) as file:
        file.write(graph.SerializeToString())
    return description


def _task_of(policy: PathLike) -> str | None:
    """The task that a policy file was trained for. For a name, the model's default."""
    if kind_of(policy) != policy_file.KIND:
        return None
    meta, _ = read_archive(policy, policy_file.KIND, policy_file.LATEST_VERSION)
    return {GroupNetwork.version: "identify", ItemNetwork.version: "recommend"}.get(meta["version"])


def _describe(setting: Setting, width: int) -> dict[str, str]:
    return {
        "model": setting.model.name,
        "model_hash": setting.model.fingerprint,
        "observation": setting.observation,
        "width": str(width),
        "budget": str(setting.budget),
        "screen": str(setting.screen),
    }


def _compare(graph: onnx.ModelProto, network: Network, simulator: Simulator) -> None:
    """Play the simulator's episodes with onnxruntime, and check its logits against the network's at every turn."""
    session = onnxruntime.InferenceSession(graph.SerializeToString(), providers=["CPUExecutionProvider"])
    episodes = simulator.episodes
    while not episodes.ended.all():
        actions, logits = session.run(["action", "logits"], {"observation": simulator.observe()})
        expected = network.logits(episodes.state(simulator.rows))
        tolerance = LOGIT_TOLERANCE * np.abs(expected[expected > RULED_OUT]).max()
        expected[episodes.mask == 0] = -np.inf
        present = ~episodes.ended
        if not np.allclose(logits[present], expected[present], rtol=0, atol=tolerance):
            raise RuntimeError("onnxruntime does not give this policy's logits, so nothing was written")
        simulator.step(episodes.checked(actions))


def _check_out(out: Path) -> None:
    """Refuse to replace anything but an ONNX file."""
    if not out.is_file() or not out.stat().st_size:
        return
    try:
        is_onnx = bool(onnx.load_model_from_string(out.read_bytes()).graph.node)
    except DecodeError:
        is_onnx = False
    if not is_onnx:
        raise InputError(f"{out} exists and is not an ONNX file: give another name")
