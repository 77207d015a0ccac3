"""Remake the animation of an episode in the docs.

python -m coldstart_gym.experiments.scripts.episode_gif docs/images/episode.gif
"""

from pathlib import Path
from typing import Any

import gymnasium as gym
import typer
from PIL import Image

from coldstart_gym.agents import make_agent

FRAME_MILLISECONDS = 900
LAST_FRAME_MILLISECONDS = 3000
COLOURS = 16


def main(path: Path, seed: int = 0) -> None:
    """Let `taste` interview a simulated reader, and write a frame for each turn."""
    env: Any = gym.make("ColdStart-Books-v0", render_mode="rgb_array")
    agent = make_agent("taste", env.unwrapped.model, env.unwrapped.budget)
    observation, _ = env.reset(seed=seed)
    frames = [env.render()]
    terminated = False
    while not terminated:
        observation, _, terminated, _, _ = env.step(agent.predict(observation)[0])
        frames.append(env.render())
    first, *rest = (Image.fromarray(frame).quantize(COLOURS) for frame in frames)
    durations = [FRAME_MILLISECONDS] * len(rest) + [LAST_FRAME_MILLISECONDS]
    first.save(path, save_all=True, append_images=rest, duration=durations, loop=0)


if __name__ == "__main__":
    typer.run(main)
