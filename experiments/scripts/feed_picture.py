"""Draw the README's picture: one made-up user's feed under a myopic agent, and under one that plans.

python -m coldstart_gym.experiments.scripts.feed_picture docs/images/feed.png
"""

from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import gymnasium as gym
import typer

from coldstart_gym.agents import make_agent
from coldstart_gym.experiments.reporting.plots import figure

if TYPE_CHECKING:
    from matplotlib.axes import Axes

AGENTS = {"myopic": "A myopic agent", "farsighted": "An agent that plans"}
QUESTION_COLOURS = {False: "#f9e3c5", True: "#f0b060"}  # by whether the user tapped the tile
ITEM_COLOURS = {False: "#e4e7ec", True: "#2f9e77"}
TILE_AREA = 620  # in square points


class Tile(NamedTuple):
    """What was shown in one place, and what the user did."""

    is_topic: bool
    tapped: bool


def play(agent_name: str, seed: int) -> list[list[Tile]]:
    """The screens of one episode."""
    env: Any = gym.make("ColdStart-Feed-v0", observation="answers")
    model = env.unwrapped.model
    agent = make_agent(agent_name, model, env.unwrapped.budget)
    observation, _ = env.reset(seed=seed)
    screens = []
    terminated = False
    while not terminated:
        actions, _ = agent.predict(observation)
        observation, _, terminated, _, _ = env.step(actions)
        screens.append([Tile(action < model.topic_count, observation[action] == 1) for action in actions])
    return screens


def draw(panel: "Axes", title: str, screens: list[list[Tile]]) -> None:
    """A row of tiles for each screen."""
    hits = 0
    for row, screen in enumerate(screens):
        for column, tile in enumerate(screen):
            colours = QUESTION_COLOURS if tile.is_topic else ITEM_COLOURS
            panel.scatter(column, row, s=TILE_AREA, marker="s", color=colours[tile.tapped])
            if tile.is_topic:
                panel.text(column, row, "yes" if tile.tapped else "no", ha="center", va="center")
            elif tile.tapped:
                panel.text(column, row, "+1", ha="center", va="center", color="white", weight="bold")
                hits += 1
    panel.set(title=f"{title}: {hits} hits", xlim=(-0.5, len(screens[0]) - 0.5), ylim=(len(screens) - 0.5, -0.5))
    panel.set_xticks([])
    panel.set_yticks(range(len(screens)), [f"screen {row + 1}" for row in range(len(screens))])
    panel.tick_params(length=0)
    panel.spines[:].set_visible(False)
    panel.grid(False)


def main(out: Path, seed: int = 0) -> None:
    title = "Orange tiles ask about a topic. Grey tiles recommend an item, and turn green if the user taps it."
    with figure(out, columns=len(AGENTS), title=title, size=(4.3, 3.2)) as panels:
        for panel, (agent_name, description) in zip(panels, AGENTS.items(), strict=True):
            draw(panel, description, play(agent_name, seed))


if __name__ == "__main__":
    typer.run(main)
