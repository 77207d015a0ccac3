"""The page in a real browser, against a server on loopback."""

import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager
from urllib.parse import parse_qs, urlsplit

import pytest
import uvicorn
from fastapi import FastAPI
from playwright.sync_api import expect, sync_playwright

from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.serving.web import create_app
from coldstart_gym.data.datasets.made_up_films import ORIGIN

CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
PHONE = {"width": 360, "height": 740}
DESKTOP = {"width": 1280, "height": 800}

pytestmark = pytest.mark.skipif(CHROMIUM is None, reason="needs chromium on the PATH")
expect.set_options(timeout=20_000)


@contextmanager
def mounted(model, **options):
    """The address of the page, below a path of another application's."""
    host = FastAPI()
    host.mount("/welcome", create_app(model, **options))
    server = uvicorn.Server(uvicorn.Config(host, log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        address = f"http://127.0.0.1:{listener.getsockname()[1]}/welcome/"
        thread.start()
        try:
            yield address
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *OFFLINE])


@pytest.fixture(scope="module")
def shop(films):
    with mounted(films.replace(origin=ORIGIN), screens=2, brand="A & <B>", continue_url="/home") as address:
        yield address


@pytest.fixture
def visit(browser):
    """Opens a page, which must raise no error and load nothing from elsewhere."""
    faults = []

    def open_page(address, viewport=DESKTOP):
        page = stack.enter_context(browser.new_context(viewport=viewport, reduced_motion="reduce")).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or faults.append(request.url))
        page.goto(address)
        return page

    with ExitStack() as stack:
        yield open_page
    assert not faults


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def choose_favourite(page, query):
    chosen = page.locator("#chosen .poster")
    before = chosen.count()
    page.get_by_role("combobox", name="Search for a favourite").fill(query)
    page.keyboard.press("Enter")
    expect(chosen).to_have_count(before + 1)


def fits_the_screen(page):
    return page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_a_whole_sign_up_on_a_phone(visit, shop, films):
    page = visit(shop, PHONE)
    expect(page.get_by_text("These films and their ratings are made up")).to_be_visible()
    choose_favourite(page, films.titles[6].upper())
    page.get_by_role("link", name="Continue").click()
    for progress in ("2 screens to go", "Last screen"):
        expect(page.get_by_text(progress, exact=True)).to_be_visible()
        expect(page.locator("#question .tile")).to_have_count(12)
        assert fits_the_screen(page)
        page.locator("#question .tile").first.click()
        button(page, "Next (1)").click()

    expect(page.get_by_role("heading", name="Picked for you")).to_be_focused()
    assert fits_the_screen(page)
    link = urlsplit(page.get_by_role("link", name="Continue").get_attribute("href"))
    interview = Interview.from_json(make_agent("taste", films), parse_qs(link.fragment)["state"][0])
    posters = page.locator("#picks-list .poster")
    assert link.path == "/home"
    assert [poster.get_attribute("title") for poster in posters.all()] == [one.title for one in interview.explain(12)]
    expect(page.locator("#picks-list li").first).to_contain_text("Because you like")

    button(page, "Horror").click()
    expect(posters.filter(has_text="Horror")).to_have_count(12)
    balanced = posters.all_text_contents()
    page.get_by_role("slider").press("End")
    expect(posters).not_to_have_text(balanced)


def test_taps_move_the_picks_and_outlast_a_reload_and_the_back_button(visit, shop, films):
    page = visit(shop)
    choose_favourite(page, films.titles[6])
    page.get_by_role("link", name="Continue").click()
    tiles = page.locator("#question .tile")
    picks = page.locator("#so-far-list li")
    expect(tiles).to_have_count(12)
    shown = tiles.all_text_contents()
    before = picks.all_text_contents()
    tiles.nth(3).click()
    expect(picks).not_to_have_text(before)

    page.reload()
    expect(tiles).to_have_text(shown)
    expect(tiles.nth(3)).to_have_attribute("aria-pressed", "true")
    page.go_back()
    expect(page.locator("#chosen .poster")).to_be_visible()
    page.go_forward()
    expect(tiles).to_have_text(shown)
    expect(tiles.nth(3)).to_have_attribute("aria-pressed", "true")

    page.get_by_role("link", name="Finish now").click()
    button(page, "Your answers").click()
    expect(page.locator("option:checked", has_text="Liked")).to_have_count(1)


def test_the_keyboard_answers_and_changes_an_earlier_answer(visit, shop):
    page = visit(shop + "#questions")
    button(page, "One at a time").press("Enter")
    button(page, "4 stars").focus()
    for left in (9, 8):
        page.keyboard.press("Enter")
        expect(page.get_by_text(f"{left} questions to go")).to_be_visible()
        expect(button(page, "4 stars")).to_be_focused()
    button(page, "Haven't seen it").press("Enter")
    expect(page.get_by_text("7 questions to go")).to_be_visible()
    button(page, "Skip").press("Enter")
    expect(page.get_by_text("6 questions to go")).to_be_visible()

    picks = page.locator("#so-far-list li")
    before = picks.all_text_contents()
    button(page, "Your answers").press("Enter")
    page.locator("dialog select").last.press("ArrowDown")
    expect(picks).not_to_have_text(before)
    expect(page.locator("dialog option:checked")).to_have_text(["Skipped", "Haven't seen it", "4 stars", "3 stars"])
    expect(page.locator("dialog select").last).to_be_focused()


def test_tiles_that_were_never_in_view_are_not_held_against_their_items(visit, shop):
    page = visit(shop + "#questions", {"width": 360, "height": 640})
    page.locator("#question .tile").first.click()
    button(page, "Next (1)").click()
    expect(page.get_by_text("Last screen", exact=True)).to_be_visible()
    button(page, "Your answers").click()
    expect(page.locator("dialog select")).to_have_count(6)


def test_a_double_click_answers_once(visit, shop):
    page = visit(shop + "#questions")
    button(page, "None of these").click()
    expect(page.get_by_text("Last screen", exact=True)).to_be_visible()
    button(page, "None of these").dispatch_event("click", {"detail": 2})
    page.locator("#question .tile").first.click()
    expect(button(page, "Next (1)")).to_be_visible()
    button(page, "Your answers").click()
    expect(page.locator("dialog select")).to_have_count(12)


def test_a_lost_connection_is_reported_and_retried(visit, shop):
    page = visit(shop + "#questions")
    page.route("**/v1/answer", lambda route: route.abort())
    button(page, "None of these").click()
    expect(page.get_by_role("alert")).to_contain_text("connection was lost")
    page.unroute("**/v1/answer")
    button(page, "Try again").click()
    expect(page.get_by_text("Last screen", exact=True)).to_be_visible()
    expect(page.get_by_role("alert")).to_be_hidden()


def test_markup_stays_text_and_only_good_pictures_show(visit, shop, films):
    page = visit(shop)
    for title in ("sons onerror", *films.titles[1:3]):
        choose_favourite(page, title)
    expect(page.locator("#chosen .name").first).to_have_text(films.titles[0])
    expect(page.locator("#brand")).to_have_text("A & <B>")
    expect(page.locator("#chosen img")).to_have_count(1)
    expect(page.locator("#chosen img")).to_have_attribute("src", "page/icon.svg")
    assert page.locator("b").count() == 0


def test_a_state_that_the_server_cannot_read_offers_a_new_start(visit, shop):
    page = visit(shop)
    expect(page.locator("#main")).to_be_visible()
    page.evaluate("sessionStorage.setItem(sessionStorage.key(0), JSON.stringify({ state: 'spoilt' }))")
    page.reload()
    page.get_by_role("alert").get_by_role("button", name="Start again").click()
    expect(page.get_by_role("heading", name="What do you love?")).to_be_visible()


@pytest.mark.parametrize(("answers", "control"), [("likes", "I like it"), ("ratings", "Rate it"), ("pairs", "Title")])
def test_other_kinds_of_answer_have_their_own_controls(visit, small, answers, control):
    with mounted(small.replace(answers=answers), budget=1, screens=0) as address:
        page = visit(address + "#questions", PHONE)
        page.get_by_role("button", name=control).first.click()
        expect(page.locator("#picks-list .poster")).to_have_count(12)
        page.close()
