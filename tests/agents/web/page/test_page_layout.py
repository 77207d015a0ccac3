"""How the page looks, with pictures of several shapes, on screens of several sizes."""

import io
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from coldstart_gym import fit
from coldstart_gym.data.datasets.made_up_films import made_up_films

SHAPES = [(200, 300), (300, 300), (320, 180), (100, 300)]
RED = (255, 0, 0)
BRAND = "The Corner Bookshop"

# What is wrong with the page as it stands, in words.
FAULTS = """() => {
    const faults = document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [];
    const scope = document.querySelector("dialog[open]") ?? document;
    for (const node of scope.querySelectorAll("#brand, h1, a, button:not(.filters *, .stars *, .tile, .peek)")) {
        const { left, right, width } = node.getBoundingClientRect();
        if (width && (left < -0.5 || right > innerWidth + 0.5 || node.scrollWidth > node.clientWidth + 1)) {
            faults.push(`${node.textContent} does not fit`);
        }
    }
    return faults;
}"""
IS_UNCOVERED = """(node) => {
    const { x, y, width, height } = node.getBoundingClientRect();
    return node.contains(document.elementFromPoint(x + width / 2, y + Math.min(height / 2, 8)));
}"""


@pytest.fixture(scope="module")
def pictures(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pictures")
    for number, shape in enumerate(SHAPES):
        Image.new("RGB", shape, RED).save(folder / f"{number}.png")
    return folder


@pytest.fixture(scope="module")
def pictured():
    ratings, items = made_up_films(60, 300)
    return fit(ratings, 2, items=replace(items, images=[f"/pictures/{at % len(SHAPES)}.png" for at in range(60)]))


def test_a_picture_of_any_shape_is_drawn_whole_in_the_middle_of_its_tile(visit, open_site, pictured, pictures):
    visitor = visit("questions", open_site(pictured, pictures=pictures))
    for number, (width, height) in enumerate(SHAPES):
        frame = visitor.tiles.locator(f".art:has([src$='/{number}.png'])").first
        frame.locator(".picture").evaluate("(picture) => picture.decode()")
        is_red = (np.asarray(Image.open(io.BytesIO(frame.screenshot())).convert("RGB")) == RED).all(axis=2)
        frame_height, frame_width = is_red.shape
        rows, columns = np.nonzero(is_red)
        scale = min(frame_width / width, frame_height / height)
        assert (np.ptp(columns), np.ptp(rows)) == pytest.approx((width * scale, height * scale), abs=4)
        assert (columns.min() + columns.max()) / 2 == pytest.approx(frame_width / 2, abs=2)
        assert (rows.min() + rows.max()) / 2 == pytest.approx(frame_height / 2, abs=2)


@pytest.mark.parametrize("size", [(320, 568), (375, 667), (390, 760), (667, 340), (844, 390)], ids=str)
def test_everything_fits_and_what_is_asked_is_in_view(visit, open_site, pictured, pictures, size):
    visitor = visit(site=open_site(pictured, pictures=pictures, brand=BRAND, screens=3), size=size)
    page = visitor.page
    in_view_after = {
        "Skip this step": "#question .name",
        "None of these": "#question .name",
        "One at a time": "#asked, .stars, .unknown",
        "Your answers": "#answers-list strong",
        "Done": "h1:visible",
        "Finish now": "h1:visible",
    }
    for name, selectors in in_view_after.items():
        visitor.press(name)
        visitor.settle()
        assert page.evaluate(FAULTS) == [], name
        for selector in selectors.split(", "):
            assert page.locator(selector).first.evaluate(IS_UNCOVERED), (name, selector)


def test_a_pair_fills_a_small_phone(visit, open_site, pictured, pictures):
    visitor = visit(site=open_site(pictured.replace(answers="pairs"), pictures=pictures), size=(320, 568))
    assert [tile.bounding_box()["width"] > 135 for tile in visitor.tiles.all()] == [True, True]
    assert visitor.page.evaluate(FAULTS) == []
