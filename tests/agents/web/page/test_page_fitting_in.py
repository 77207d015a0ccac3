"""The page in the operator's words, and inside the operator's application."""

import runpy
from pathlib import Path

from coldstart_gym.data.datasets.made_up_films import made_up_films

EXAMPLE = Path(__file__).parents[4] / "examples" / "hand_over.py"


def test_the_page_takes_the_operators_words_plurals_and_colour(visit, open_site, tmp_path):
    words = tmp_path / "pl.toml"
    words.write_text("""
        lang = "pl"
        dir = "rtl"
        oneAtATime = "<b>Po kolei</b>"
        screensLeft = { one = "Ostatni", few = "Zostały {count} ekrany", other = "Zostało {count} ekranów" }
        stars = { few = "{count} gwiazdki", many = "{count} gwiazdek", other = "{count} gwiazdka" }
    """)
    visitor = visit("questions", open_site(words=words, colour="gold"))
    page = visitor.page
    assert page.locator("#progress-text").inner_text() == "Zostały 2 ekrany"
    style = page.locator("#next").evaluate("(button) => ({ ...getComputedStyle(button) })")
    assert (style["backgroundColor"], style["color"], style["direction"]) == ("rgb(255, 215, 0)", "rgb(0, 0, 0)", "rtl")

    visitor.press("<b>Po kolei</b>")
    visitor.settle()
    stars = page.locator(".stars button").evaluate_all("(all) => all.map((star) => star.title)")
    assert stars == ["1 gwiazdka", "2 gwiazdki", "3 gwiazdki", "4 gwiazdki", "5 gwiazdek"]
    assert page.locator("#progress-text").inner_text() == "10 questions to go"


def test_the_example_carries_an_interview_into_its_own_recommender(visit, open_site):
    films = made_up_films().items
    horror = [title for title, genres in zip(films.titles, films.labels["genres"], strict=True) if "Horror" in genres]
    visitor = visit(site=open_site(host=runpy.run_path(str(EXAMPLE))["create_shop"]()))
    page = visitor.page

    def films_at_home():
        page.wait_for_selector("#films li")
        return page.locator("#films li").all_inner_texts()

    page.goto(visitor.site.address + "../home")
    assert len(set(films_at_home()).intersection(horror)) < 5
    page.goto(visitor.site.address + "../")
    visitor.settle()
    for title in horror[:4]:
        visitor.add_favourite(title)
    visitor.press("Your picks")
    visitor.settle()
    visitor.press("Continue")
    handed_over = films_at_home()
    assert len(set(handed_over).intersection(horror)) >= 8 and set(handed_over).isdisjoint(horror[:4])

    page.goto(visitor.site.address + "../")
    assert films_at_home() == handed_over and page.url.endswith("/home")
