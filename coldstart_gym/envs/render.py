"""An episode as text or as an image: the belief, and the answers so far."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.errors import one_of
from coldstart_gym._util.text import printable
from coldstart_gym.episodes import Episodes
from coldstart_gym.models.groups.feedback import UNSEEN

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
SHOWN = 16  # groups in text, and answers in an image
BAR = 30

_WORDS = {"likes": ("dislike", "like"), "pairs": ("second", "first"), "chosen": ("not chosen", "chosen")}


def checked_render_mode(mode: str | None) -> str | None:
    """`mode`, if it can be rendered."""
    return None if mode is None else one_of("render_mode", mode, RENDER_METADATA["render_modes"])


def render(episodes: Episodes, row: int, mode: str | None) -> str | NDArray[np.uint8] | None:
    """One episode in a render mode."""
    if mode is None:
        return None
    model, turns, belief = episodes.model, episodes.turns[row], episodes.beliefs.probabilities[row]
    heading = printable(f"{model.name} ({model.origin}): {turns} of {episodes.budget} asked")
    answers = [_turn_line(episodes, row, turn) for turn in range(turns)]
    if mode == "ansi":
        return "\n".join([heading, *belief_bars(belief), *answers]) + "\n"
    return _image(heading, belief, answers[-SHOWN:])


def belief_bars(belief: Floats) -> list[str]:
    """A line for each of the likeliest groups, in the order of their numbers."""
    groups = np.sort(np.argsort(-belief, kind="stable")[:SHOWN])
    return [f"group {group:>3} {'█' * round(BAR * belief[group]):<{BAR}} {belief[group]:6.1%}" for group in groups]


def _turn_line(episodes: Episodes, row: int, turn: int) -> str:
    model, answer = episodes.model, episodes.answers[row, turn]
    subject = " or ".join(model.title(item)[:40] for item in model.feedback.items[episodes.questions[row, turn]])
    if not math.isfinite(answer):
        said = "not seen" if answer == UNSEEN else "no answer"
    else:
        said = _WORDS[model.answers][int(answer)] if model.answers in _WORDS else f"{answer:.3g}"
    return printable(f"{turn + 1}. {'item ' * (model.titles is None)}{subject}: {said}")


def _image(heading: str, belief: Floats, answers: list[str]) -> NDArray[np.uint8]:
    """[320, 640, 3]: the belief as bars on the left, the answers on the right."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", (640, 320), "white")
    draw, width = ImageDraw.Draw(image), 300 / len(belief)
    draw.text((10, 8), heading, "black")
    for level in (0, 0.5, 1):
        draw.line((40, 290 - 250 * level, 340, 290 - 250 * level), "lightgrey")
        draw.text((36, 290 - 250 * level), f"{level:.0%}", "black", anchor="rm")
    for group, probability in enumerate(belief):
        left = 40 + group * width
        draw.rectangle((left + 0.1 * width, 290 - 250 * probability, left + 0.9 * width, 290), "steelblue")
        if group % math.ceil(len(belief) / SHOWN) == 0:
            draw.text((left + width / 2, 294), str(group), "black", anchor="mt")
    draw.text((190, 307), "group", "black", anchor="mt")
    draw.multiline_text((360, 36), "\n".join(answers), "black")
    return np.array(image)
