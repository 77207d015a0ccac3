"""The page in a real browser: a `Site` on loopback that can be made to fail, and a `Visitor` who uses it."""

import asyncio
import json
import shutil
import socket
import threading
from contextlib import ExitStack, contextmanager
from itertools import count
from urllib.parse import parse_qs, urlsplit

import pytest

from coldstart_gym.data.datasets.made_up_films import ORIGIN
from coldstart_gym.data.record.answer_records import read_interviews

CHROMIUM = shutil.which("chromium")
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
DESKTOP = (1280, 900)
TIMEOUT_MILLISECONDS = 20_000
REACTIONS = {"not_for_me": "Not for me", "have_it": "Already have it"}
PICK = "pick "  # before an id, for the reaction to an item and not the answer about it


class Site:
    """A host application with the page below /welcome/, and pictures below /pictures/.

    Attributes:
        fault: what befalls a request to the API. "down" and "signed out" stop it, and "redirect" sends it to a sign-in
            page. After "lost reply" and "slow" it is carried out, but its reply fails, or waits for the fault to end.
        faulty_methods: the requests that it befalls.
    """

    def __init__(self, model, record, pictures=None, **options):
        from fastapi import FastAPI
        from fastapi.responses import HTMLResponse
        from fastapi.staticfiles import StaticFiles

        self.record = record
        self.fault = None
        self.faulty_methods = {"POST"}
        self._options = {"screens": 2, "continue_url": "/home", "record": record, **options}
        self._apps = []
        self.serve(model)
        self.host = FastAPI()
        self.host.mount("/welcome", self._through_fault)
        self.host.get("/home")(lambda: HTMLResponse("<h1>Home</h1>"))
        if pictures:
            self.host.mount("/pictures", StaticFiles(directory=pictures))

    def serve(self, model):
        from coldstart_gym.agents.serving.web import create_app

        self.model = model
        self._apps.append(create_app(model, **self._options))

    @contextmanager
    def running(self):
        import uvicorn

        server = uvicorn.Server(uvicorn.Config(self.host, log_config=None, ws="none"))
        with socket.create_server(("127.0.0.1", 0)) as listener:
            self.address = f"http://127.0.0.1:{listener.getsockname()[1]}/welcome/"
            thread = threading.Thread(target=server.run, args=([listener],))
            thread.start()
            try:
                yield self
            finally:
                self.fault = None
                server.should_exit = True
                thread.join()
                for app in self._apps:
                    app.state.close()

    def recorded(self):
        """Each recorded interview, as {id: answer in the page's words}."""
        return [
            {
                given.item: _in_words(given.item, given.arrival, given.value)
                for turn in interview.turns
                for given in turn
            }
            for interview in read_interviews(self.record)
        ]

    async def _through_fault(self, scope, receive, send):
        from fastapi.responses import JSONResponse, PlainTextResponse, RedirectResponse

        replies = {
            "down": PlainTextResponse("Service Unavailable", 503),
            "lost reply": PlainTextResponse("Bad Gateway", 502),
            "signed out": JSONResponse({"detail": "Not authenticated"}, 401),
            "redirect": RedirectResponse("/home", 302),
        }
        fault = self.fault if "/v1/" in scope["path"] and scope["method"] in self.faulty_methods else None

        async def deliver(message):
            while fault == "slow" and self.fault == "slow":
                await asyncio.sleep(0.02)
            if fault != "lost reply":
                await send(message)

        if fault in (None, "slow", "lost reply"):
            await self._apps[-1](scope, receive, deliver)
        if fault in replies:
            await replies[fault](scope, receive, send)


def is_topic(item):
    return str(item).startswith("topic:")


def _in_words(item, arrival, value):
    if value != value:
        return "Skipped"
    if arrival == "screen":
        return "Liked" if value else "Passed over"
    if value is None or not 1 <= value <= 5:
        return "I don't know it"
    if arrival == "volunteered" and value == 5:
        return "Favourite"
    if is_topic(item) and value == 1:
        return "Not for me"
    return "1 star" if value == 1 else f"{value:g} stars"


class Visitor:
    """One tab. It reads and presses only what a person could."""

    def __init__(self, page, site):
        self.page = page
        self.site = site
        self.tiles = page.locator("#question .tile")
        self.favourites = page.locator("#chosen .tile:not(.removed)")
        self.alert = page.get_by_role("alert")

    def control(self, name):
        """In the open dialog, if there is one."""
        scope = self.page.locator("dialog[open], body:not(:has(dialog[open]))")
        return scope.get_by_role("button", name=name, exact=True).or_(scope.get_by_role("link", name=name, exact=True))

    def press(self, target, clicks=1):
        """A deliberate press, for which the pointer comes from elsewhere. `target` is a name or a locator."""
        self.page.mouse.move(0, 0)
        (self.control(target) if isinstance(target, str) else target).click(click_count=clicks)
        self.next_frame()

    def press_anyway(self, target):
        """On a control that says it is waiting."""
        self.page.mouse.move(0, 0)
        target.click(force=True)

    def key(self, key):
        """A deliberate press of a key, after another key."""
        self.page.keyboard.press("Shift")
        self.page.keyboard.press(key)

    def next_frame(self):
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))")

    def settle(self):
        """Wait until the server has everything and the page has its replies."""
        self.page.wait_for_selector("body:has(#main:not([hidden])):not(:has(.notices > *))")
        self.next_frame()

    def reconnect(self):
        self.site.fault = None
        while self.page.locator(".notices > *").count():
            self.page.evaluate("dispatchEvent(new Event('online'))")
            self.next_frame()
        self.settle()

    def add_favourite(self, query):
        """Returns the id of the best match."""
        self.page.get_by_role("combobox").fill(query)
        self.page.keyboard.press("Enter")
        item = self.page.locator("#results [aria-selected=true][aria-checked=true]").get_attribute("data-match")
        self.page.keyboard.press("Escape")
        self.page.wait_for_selector("#results:empty", state="attached")
        return item

    def picks(self, state=""):
        """The ids in the list that is on show."""
        return self.page.locator(f".pick{state}:visible").evaluate_all("(all) => all.map((one) => one.dataset.pick)")

    def pick(self, item):
        return self.page.locator(f".pick[data-pick='{item}']:visible")

    def id_of(self, holder):
        """Of the item whose poster is in a locator."""
        model = self.site.model
        return str(model.item_ids[list(model.titles).index(holder.locator(".poster").get_attribute("title"))])

    def shown(self, state=""):
        return self.page.locator(f"#question .tile{state}").evaluate_all("(all) => all.map((one) => one.dataset.item)")

    def ticked(self):
        return self.shown('[aria-pressed="true"]')

    def row(self, item):
        """An item's row in "Your answers"."""
        key = json.dumps([item.removeprefix(PICK), None, item.startswith(PICK) or None], separators=(",", ":"))
        return self.page.locator("#answers-list li", has=self.page.locator(f"[data-key='removal {key}']"))

    def answers(self):
        """What "Your answers" lists, as {id: words}."""
        self.press("Your answers")
        rows = self.page.locator("#answers-list li:not(.removed)").evaluate_all(
            """(rows) => rows.map((row) => {
                return [row.querySelector(".remove").dataset.key, row.querySelector("small").innerText];
            })"""
        )
        self.press("Done")
        subjects = [(json.loads(key.removeprefix("removal ")), words) for key, words in rows]
        return {PICK + item if is_pick else item: words for (item, _, is_pick), words in subjects}

    def handed_over(self, address=None):
        """The interview in an address, by default that of Continue, as the operator's next page would read it."""
        from coldstart_gym.agents import Interview, make_agent

        if address is None:
            self.press("Your picks")
            self.settle()
            address = self.control("Continue").get_attribute("href")
        (state,) = parse_qs(urlsplit(address).fragment)["state"]
        return Interview.from_json(make_agent("taste", self.site.model), state)

    def check_everywhere(self, expected):
        """The page, the state that it hands over, and the record all hold `expected`, and nothing else.

        The record keeps no reactions.
        """
        interview = self.handed_over()
        in_state = {
            str(given.item): "Skipped" if given.skipped else _in_words(given.item, given.arrival, given.value)
            for given in interview.answers
        }
        reactions = {f"{PICK}{reaction.item}": REACTIONS[reaction.kind] for reaction in interview.reactions}
        assert self.answers() == expected
        assert in_state | reactions == expected
        assert self.site.recorded() == ([in_state] if in_state else [])
        return interview


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import expect, sync_playwright

    if CHROMIUM is None:
        pytest.skip("needs chromium on the PATH")
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-gpu", *OFFLINE])


@pytest.fixture
def open_site(films, tmp_path):
    """Starts a site with a record of its own, by default for the made-up films."""
    numbers = count()

    def start(model=None, host=None, **options):
        site = Site(model or films.replace(origin=ORIGIN), tmp_path / f"answers{next(numbers)}.sqlite", **options)
        site.host = host or site.host
        return stack.enter_context(site.running())

    with ExitStack() as stack:
        yield start


@pytest.fixture
def visit(browser, open_site):
    """Opens a step of a site in a new tab, which must raise no error and load nothing from elsewhere."""
    faults = []

    def open_tab(step="", site=None, size=DESKTOP, copy_of=None, **options):
        site = site or open_site()
        viewport = {"width": size[0], "height": size[1]}
        context = stack.enter_context(browser.new_context(viewport=viewport, reduced_motion="reduce", **options))
        context.set_default_timeout(TIMEOUT_MILLISECONDS)
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: urlsplit(request.url).hostname == "127.0.0.1" or faults.append(request.url))
        if copy_of:  # as the browser's "Duplicate tab" does
            page.goto(site.address + "../home")
            page.evaluate("(all) => Object.assign(sessionStorage, all)", copy_of.page.evaluate("({...sessionStorage})"))
        page.goto(f"{site.address}#{step}")
        visitor = Visitor(page, site)
        if site.fault is None:
            visitor.settle()
        return visitor

    with ExitStack() as stack:
        yield open_tab
    assert not faults
