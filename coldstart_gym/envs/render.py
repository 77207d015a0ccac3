"""An episode as text or as an image: the belief, and the answers so far."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from coldstart_gym._util.errors import one_of
from coldstart_gym._util.text import printable
from coldstart_gym.envs.simulator import Simulator
from coldstart_gym.episodes import Episodes
from coldstart_gym.interfaces import Beliefs

RENDER_METADATA: dict[str, Any] = {"render_modes": ["ansi", "rgb_array"], "render_fps": 2}
MOST_SHOWN = 16  # bars in text, and answers in an image
RECOMMENDED = 10  # shown where the belief is no list of probabilities
BAR_LENGTH = 30  # characters, for a probability of one
TITLE_LENGTH = 40
LINE_LENGTH = 50

IMAGE_SIZE = (640, 320)
LIST_ROWS = 11  # a title and ten items
LIST_FONT_SIZE = 14


class _Box(NamedTuple):
    """A part of the image, in pixels."""

    left: int
    top: int
    width: int
    height: int


_CHART = _Box(40, 40, 300, 250)
_ANSWERS_AT = (360, 36)
_STANDING = _Box(10, 34, 305, 275)
_TURNS = _Box(325, 34, 305, 275)


def checked_render_mode(mode: str | None) -> str | None:
    """`mode`, if it can be rendered."""
    return None if mode is None else one_of("render_mode", mode, RENDER_METADATA["render_modes"])


def render(simulator: Simulator, row: int, mode: str | None) -> str | NDArray[np.uint8] | None:
    """One environment's episode in a render mode."""
    if mode is None:
        return None
    episodes = simulator.episodes
    model = episodes.model
    turns = episodes.turns[row]
    heading = printable(f"{model.name} ({model.origin}): {turns} of {episodes.budget} asked")
    answers = [printable(_turn_line(episodes, row, turn)) for turn in range(turns)]
    if episodes.ended[row] and turns < episodes.budget:
        answers.append("the user has left")
    standing = simulator.setting.task.describe(episodes.beliefs, simulator.cohort, row)
    if not standing and episodes.beliefs.alternative is None:
        standing = _recommendation_lines(episodes, row)
    standing = [printable(line[:LINE_LENGTH]) for line in standing]
    if mode == "rgb_array":
        return _image(episodes.beliefs, row, heading, standing, answers)
    return "\n".join([heading, *(standing or belief_bars(episodes.beliefs, row)), *answers]) + "\n"


def belief_bars(beliefs: Beliefs, row: int) -> list[str]:
    """A line for each of the likeliest alternatives, in order. None if the summary holds no probabilities."""
    if beliefs.alternative is None:
        return []
    probabilities = beliefs.summary()[row]
    lines = []
    for number in np.sort(np.argsort(-probabilities, kind="stable")[:MOST_SHOWN]):
        bar = "█" * round(BAR_LENGTH * probabilities[number])
        lines.append(f"{beliefs.alternative} {number:>3} {bar:<{BAR_LENGTH}} {probabilities[number]:6.1%}")
    return lines


def _recommendation_lines(episodes: Episodes, row: int) -> list[str]:
    model = episodes.model
    asked = model.questions.items[episodes.questions[row, : episodes.asked[row]]]
    items = np.setdiff1d(np.arange(model.items), asked)
    best = items[np.argsort(-episodes.beliefs.scores(items)[row], kind="stable")[:RECOMMENDED]]
    return ["recommended:", *(f"  {model.catalogue.label(item)}" for item in best)]


def _turn_line(episodes: Episodes, row: int, turn: int) -> str:
    model = episodes.model
    places = slice(turn * episodes.screen, (turn + 1) * episodes.screen)
    items = model.questions.items[episodes.questions[row, places]]
    answers = episodes.answers[row, places]
    if episodes.screen == 1:
        subject = " or ".join(model.catalogue.label(item)[:TITLE_LENGTH] for item in items[0])
        return f"{turn + 1}. {subject}: {model.questions.describe(answers[0])}"
    tapped = [model.catalogue.label(item)[:TITLE_LENGTH] for item in items[model.questions.is_liking(answers), 0]]
    return f"{turn + 1}. of {episodes.screen}, tapped {', '.join(tapped) or 'none'}"


def _image(beliefs: Beliefs, row: int, heading: str, standing: list[str], answers: list[str]) -> NDArray[np.uint8]:
    """[320, 640, 3]: how the episode stands or else the belief on the left, and the answers on the right."""
    from PIL import Image, ImageDraw

    image = Image.new("RGB", IMAGE_SIZE, "white")
    draw = ImageDraw.Draw(image)
    draw.text((10, 8), heading, "black")
    if standing:
        _draw_list(draw, _STANDING, standing)
        _draw_list(draw, _TURNS, ["asked:", *answers[1 - LIST_ROWS :]])
    else:
        _draw_bars(draw, beliefs.summary()[row], str(beliefs.alternative))
        draw.multiline_text(_ANSWERS_AT, "\n".join(answers[-MOST_SHOWN:]), "black")
    return np.array(image)


def _draw_list(draw: Any, box: _Box, lines: list[str]) -> None:
    """A title and its rows."""
    height = box.height / LIST_ROWS
    for number, line in enumerate(lines[:LIST_ROWS]):
        top = box.top + number * height
        if number > 0:
            draw.rectangle((box.left, top + 1, box.left + box.width, top + height - 2), "whitesmoke")
        draw.text((box.left + 6, top + height / 2), line, "black", anchor="lm", font_size=LIST_FONT_SIZE)


def _draw_bars(draw: Any, probabilities: NDArray[Any], label: str) -> None:
    bottom = _CHART.top + _CHART.height
    for level in (0, 0.5, 1):
        y = bottom - _CHART.height * level
        draw.line((_CHART.left, y, _CHART.left + _CHART.width, y), "lightgrey")
        draw.text((_CHART.left - 4, y), f"{level:.0%}", "black", anchor="rm")
    width = _CHART.width / len(probabilities)
    numbered_every = math.ceil(len(probabilities) / MOST_SHOWN)
    for number, probability in enumerate(probabilities):
        left = _CHART.left + number * width
        top = bottom - _CHART.height * probability
        draw.rectangle((left + 0.1 * width, top, left + 0.9 * width, bottom), "steelblue")
        if number % numbered_every == 0:
            draw.text((left + width / 2, bottom + 4), str(number), "black", anchor="mt")
    draw.text((_CHART.left + _CHART.width / 2, bottom + 17), label, "black", anchor="mt")
