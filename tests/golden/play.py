"""Plays fixed episodes and interviews through the public names, and prints them as JSON.

`recorded.json` is this script's output under the version that brought each id. An id keeps its numbers for ever, so
add records to that file and never rewrite one.

    python tests/golden/play.py [embedded] [paper] [agents] [recommend] [real] [feed]
"""

import json
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from scipy.sparse import csr_array

from coldstart_gym import load_model
from coldstart_gym.experiments import evaluate

FORMATS = Path(__file__).parents[1] / "formats"
FAMILIES = ("Netflix", "Jester", "Goodreads")
STEPS = 18  # three episodes or more, at the default budget


def checksum(arrays):
    """A sum in which every cell has its own weight. Unlike a hash, it barely moves with a processor's rounding."""
    cells = np.concatenate([np.ravel(array) for array in arrays]).astype(np.float64)
    return round(float(cells @ np.cos(np.arange(len(cells)))), 6)


def action_at(step, space):
    """Spread over the questions, except that step 3 repeats step 2."""
    if step == 3:
        step = 2
    return (3 + 11 * step) % space.n


def play_single(env_id, reset=None, **keywords):
    env = gym.make(env_id, **keywords)
    observation, info = env.reset(seed=7, options=reset)
    observations = [observation]
    rewards, flags, groups = [], [], []
    for step in range(STEPS):
        observation, reward, terminated, truncated, info = env.step(action_at(step, env.action_space))
        observations.append(observation)
        rewards.append(reward)
        flags += [info["action_mask"], [terminated, truncated, info["repeated"], info.get("is_success", False)]]
        if terminated:
            groups.append(int(info["group"]))
            observations.append(env.reset(options=reset)[0])
    return [checksum(observations), checksum(rewards), checksum(flags), *groups]


def play_vector(env_id, reset=None, **keywords):
    envs = gym.make_vec(env_id, num_envs=5, **keywords)
    observations = [envs.reset(seed=11, options=reset)[0]]
    rewards, flags, groups = [], [], []
    for step in range(STEPS):
        actions = [action_at(step + row, envs.single_action_space) for row in range(envs.num_envs)]
        observation, reward, terminated, truncated, info = envs.step(np.array(actions))
        observations.append(observation)
        rewards.append(reward)
        flags += [info["action_mask"], info["repeated"], terminated, truncated]
        if terminated.any():
            groups.append(info.get("final_info", info)["group"])
    return [checksum(observations), checksum(rewards), checksum(flags), checksum(groups)]


def play_ids(env_ids):
    records = {}
    for env_id in env_ids:
        for groups in (4, 8, 16, 32):
            records[f"{env_id} groups={groups}"] = play_single(env_id, groups=groups)
        records[f"{env_id} vector"] = play_vector(env_id)
        records[f"{env_id} fingerprint"] = [gym.make(env_id).unwrapped.model.fingerprint]
    return records


def star_ratings(users, items):
    """A ratings matrix with a third of its cells empty, made without a random generator."""
    cells = np.arange(users * items).reshape(users, items) ** 2 % 251
    return csr_array(np.where(cells % 3 == 0, 0.0, 1 + cells % 5))


def embedded():
    records = play_ids([f"ColdStart-{family}-v0" for family in FAMILIES])
    jester = "ColdStart-Jester-v0"
    for answers in ("ratings", "stars", "likes", "pairs"):
        for unseen in (False, True):
            for observation in ("full", "answers"):
                keywords = {"answers": answers, "unseen": unseen, "observation": observation}
                records[f"{answers} unseen={unseen} {observation}"] = play_single(jester, **keywords)
    stored = {"model": str(FORMATS / "model-1.npz"), "budget": 2}
    tastes = {"model": str(FORMATS / "model-tastes-1.npz")}
    replayed = {"model": "jester-4", "replay": star_ratings(40, 101), "new_users": True}
    cases = {
        "belief, confidence": (jester, {"observation": "belief", "reward": "confidence", "budget": 7}),
        "fixed group": (jester, {"reset": {"group": 3}}),
        "own prior": (jester, {"groups": 4, "reset": {"prior": [0.1, 0.0, 0.6, 0.3]}}),
        "stored model": ("ColdStart-v0", stored),
        "stored model, context": ("ColdStart-v0", {**stored, "reset": {"context": "north"}}),
        "stored tastes": ("ColdStart-v0", tastes),
        "replayed": ("ColdStart-v0", replayed),
        "replayed, filled": ("ColdStart-v0", {**replayed, "missing": "fill"}),
    }
    for name, (env_id, keywords) in cases.items():
        records[name] = play_single(env_id, **keywords)
        records[f"{name}, vector"] = play_vector(env_id, **keywords)
    records["same-step vector"] = play_vector(jester, autoreset_mode="SameStep")
    return records


def paper():
    return play_ids([f"ColdStart-{family}Paper-v0" for family in FAMILIES])


def play_recommend(users):
    """Each environment's user, turns and reward, and a checksum of the observations."""
    records = {}
    for env_id in ("ColdStart-Books-v0", "ColdStart-Shop-v0"):
        for rules in ({}, {"budget": 3, "screen": 8}, {"patience": 4, "reward": "dense"}):
            envs = gym.make_vec(env_id, 4, users=users, split="test", **rules)
            observations = [envs.reset(seed=11)[0]]
            record = []
            for step in range(STEPS):
                actions = (np.arange(4 * envs.setting.screen).reshape(envs.action_space.shape) + 5 * step) % 60
                observation, rewards, terminated, _, info = envs.step(actions)
                observations.append(observation)
                for row in np.flatnonzero(terminated):
                    record += [
                        int(info["user"][row] % 10**6),
                        step,
                        round(rewards[row], 6),
                        round(info["score"][row], 6),
                    ]
            # The beliefs are in single precision, whose rounding differs between processors.
            records[f"{env_id} {' '.join(rules)}".strip()] = [round(checksum(observations) / 100, 6), *record]
        records[f"{env_id} fingerprint"] = [envs.model.fingerprint]
    return records


def feed():
    """The made-up world: each episode's user, last step and hits, and checksums of all that was seen and paid."""
    records = {}
    for rules in ({}, {"observation": "belief"}, {"groups": 8, "screen": 1}, {"screen": 2, "patience": 2}):
        envs = gym.make_vec("ColdStart-Feed-v0", 4, split="test", **rules)
        observations = [envs.reset(seed=11)[0]]
        paid, record = [], []
        for step in range(STEPS):
            actions = (7 * np.arange(4 * envs.setting.screen).reshape(envs.action_space.shape) + 31 * step) % 180
            observation, rewards, terminated, _, info = envs.step(actions)
            observations.append(observation)
            paid.append(rewards)
            for row in np.flatnonzero(terminated):
                record += [int(info["user"][row] % 10**6), step, int(info["score"][row])]
        records[" ".join(rules) or "default"] = [checksum(observations), checksum(paid), *record]
    records["fingerprint"] = [gym.make("ColdStart-Feed-v0").unwrapped.model.fingerprint]
    return records


def agents():
    planners = ["random", "tree:users_per_group=50", "uct:turns=3000:rollouts=true", "greedy", "lookahead:effort=200"]
    cases = {
        "jester-8": (load_model("jester-8"), 4, [*planners, "cbb", "uct", "fixed", "distilled"]),
        "jester-4": (load_model("jester-4"), 12, ["tree", "cbb", "uct:turns=20000"]),
        "goodreads-32": (load_model("goodreads-32"), 2, ["cbb", "uct:turns=3000", "greedy"]),
        "stars": (load_model("goodreads-4", answers="stars", unseen=True), 3, [*planners, "cbb"]),
        "likes": (load_model("jester-4", answers="likes"), 3, [*planners, "lookahead"]),
        "pairs": (load_model("jester-4", answers="pairs"), 2, planners),
        "stored tastes": (load_model(FORMATS / "model-tastes-1.npz"), 4, ["greedy"]),
    }
    records = {}
    for case, (model, budget, names) in cases.items():
        results = evaluate(model, names, budget=budget, users=model.groups * 2, seed=3)
        for name in names:
            records[f"{case} {name}"] = results[name].questions.ravel().tolist()
    return records


if __name__ == "__main__":
    parts = {"embedded": embedded, "paper": paper, "agents": agents, "feed": feed}
    parts |= {"recommend": lambda: play_recommend("simulated"), "real": lambda: play_recommend("real")}
    lines = []
    for part in sys.argv[1:] or parts:
        lines += [f'"{part}: {name}": {json.dumps(record)}' for name, record in parts[part]().items()]
    print("{\n" + ",\n".join(lines) + "\n}")
