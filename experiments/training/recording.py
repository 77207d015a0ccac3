"""An agent's episodes in an environment, with everything that offline learning needs of them."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Flags, Floats, Floats32, Ints
from coldstart_gym.agents.base import Agent
from coldstart_gym.agents.uniform import Random
from coldstart_gym.envs.setting import Setting
from coldstart_gym.envs.simulator import Simulator

BATCH = 128  # episodes held in memory


class Recording(NamedTuple):
    """One episode of T turns. `observations` and each of `infos` have T + 1 rows, and the others T."""

    observations: Floats32
    actions: Ints
    rewards: Floats
    terminations: Flags
    infos: dict[str, NDArray[Any]]


def record(setting: Setting, agent: Agent, count: int, seed: int, epsilon: float = 0) -> Iterator[list[Recording]]:
    """`count` episodes, a batch at a time. With probability `epsilon`, a turn is a random one instead of the agent's.

    Episode i is that of an environment after `reset(seed=seed + i)`. Users who are met in passes come one after
    another instead, as after a single `reset(seed=seed)`.
    """
    simulator = Simulator(setting, min(BATCH, count))
    explorer = Random(setting.model, setting.budget, seed)
    rng = np.random.default_rng(seed)
    for first in range(0, count, BATCH):
        if first == 0 or not setting.in_passes:
            simulator.seed(seed + first)
        simulator.reset(simulator.rows)
        explores = rng.random((setting.budget, len(simulator.rows))) < epsilon
        yield _play(simulator, agent, explorer, explores, first + simulator.rows)[: count - first]


def _play(simulator: Simulator, agent: Agent, explorer: Agent, explores: Flags, numbers: Ints) -> list[Recording]:
    """One episode in each environment. `explores` [T, B] marks the explorer's turns."""
    episodes = simulator.episodes
    observations = [simulator.observe()]
    masks = [episodes.mask.copy()]
    repeats = [episodes.repeated.copy()]
    actions: list[Ints] = []
    rewards = []
    successes = np.zeros(len(numbers), np.bool_)
    while not episodes.ended.all():
        state = episodes.state(numbers)
        present = ~episodes.ended
        chosen = episodes.checked(agent.turn(state)).copy()
        exploring = explores[len(actions)]
        if exploring.any():
            chosen[exploring] = explorer.turn(state)[exploring]
        reward, ended_count = simulator.step(chosen)
        if ended_count:
            ending = present & episodes.ended
            successes[ending] = simulator.outcome()["is_success"][ending]
        actions.append(chosen)
        rewards.append(reward)
        observations.append(simulator.observe())
        masks.append(episodes.mask.copy())
        repeats.append(episodes.repeated.copy())

    recordings = []
    for row, turns in enumerate(episodes.turns.tolist()):
        is_last = np.arange(turns + 1) == turns
        infos = {
            "action_mask": _of_user(masks, row, turns + 1),
            "repeated": _of_user(repeats, row, turns + 1),
            "is_success": is_last & successes[row],
        }
        recordings.append(
            Recording(
                observations=_of_user(observations, row, turns + 1),
                actions=_of_user(actions, row, turns),
                rewards=_of_user(rewards, row, turns),
                terminations=is_last[1:],
                infos=infos,
            )
        )
    return recordings


def _of_user(batches: list[NDArray[Any]], row: int, count: int) -> NDArray[Any]:
    return np.stack([batch[row] for batch in batches[:count]])
