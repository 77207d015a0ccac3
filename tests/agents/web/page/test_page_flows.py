"""Each flow in the browser, and the page during an experiment."""

import json
import sqlite3
from contextlib import closing

from playwright.sync_api import expect

SECRET = "a secret that only the tests know"
FLOWS = ["nothing", "favourites", "questions", "screens"]


def rows(site, query):
    with closing(sqlite3.connect(site.record)) as connection:
        return connection.execute(query).fetchall()


def steps(visitor):
    return visitor.page.locator(".steps a:visible").all_inner_texts()


def test_each_user_gets_the_flow_of_their_arm_and_the_record_has_what_they_saw(visit, open_site, films):
    from coldstart_gym.agents.serving.web import visitor_token
    from coldstart_gym.agents.serving.web.experiment import read_experiment
    from coldstart_gym.agents.serving.web.tokens import Visitor

    design = {"name": "flows", "arms": {flow: {"flow": flow} for flow in FLOWS}}
    site = open_site(experiment=design, secret=SECRET, screens=1, budget=1)
    users = {read_experiment(design).arm_of(Visitor("", user)): user for user in map(str, range(50))}

    visitor = visit(f"visitor={visitor_token(users['nothing'], SECRET)}", site)
    page = visitor.page
    assert "visitor" not in page.url and steps(visitor) == []
    expect(page.locator("#picks-list li")).to_have_count(12)
    plain_list = visitor.picks()

    def come_as(arm):
        with page.expect_response("**/v1/start"):
            page.goto(f"{site.address}#visitor={visitor_token(users[arm], SECRET)}")
        visitor.settle()

    come_as("favourites")
    assert steps(visitor) == ["Favourites", "Your picks"]
    visitor.add_favourite(films.titles[6])
    visitor.press("Continue")
    expect(page.locator("#picks-list li").first).to_contain_text("Because you")
    visitor.settle()

    come_as("questions")
    assert steps(visitor) == ["Your taste", "Your picks"]
    expect(page.locator("#forms")).to_be_hidden()
    visitor.press("5 stars")
    page.wait_for_url("**#picks")
    visitor.settle()

    come_as("screens")
    page.reload()
    visitor.settle()
    expect(page.locator("#forms")).to_be_hidden()
    tiles = visitor.shown()
    assert len(tiles) == 12 and not any(tile.startswith("topic:") for tile in tiles)
    visitor.press(visitor.tiles.first)
    visitor.press("Next (1)")
    page.wait_for_url("**#picks")
    visitor.settle()
    with page.expect_request("**/v1/outcome"):
        visitor.press("Continue")
    page.wait_for_url("**/home#state=*")
    while not rows(site, "SELECT * FROM outcomes"):
        page.wait_for_timeout(50)

    counts = (
        "SELECT arm, user, volunteered, questions, tapped, completed > 0, finished > 0 FROM interviews ORDER BY started"
    )
    assert rows(site, counts) == [
        ("nothing", users["nothing"], 0, 0, 0, 1, 1),
        ("favourites", users["favourites"], 1, 0, 0, None, 1),
        ("questions", users["questions"], 0, 1, 0, 1, 1),
        ("screens", users["screens"], 0, 0, 1, 1, 1),
    ]
    shown = "SELECT items FROM shown JOIN interviews ON id = interview WHERE arm = '{}' AND shown.kind = '{}'"
    assert [json.loads(items) for (items,) in rows(site, shown.format("nothing", "list"))] == [plain_list]
    assert [json.loads(items) for (items,) in rows(site, shown.format("screens", "screen"))] == [tiles]
    assert rows(site, "SELECT source, name FROM outcomes") == [("page", "continue")]


def test_a_stranger_is_one_user_in_every_tab_and_tiles_count_as_shown_only_on_their_step(visit, open_site):
    site = open_site(experiment={"name": "same", "arms": {"a": {}, "b": {}}}, secret=SECRET)
    visitor = visit("visitor=not-a-token", site)
    screens = "SELECT count(*) FROM shown WHERE kind = 'screen'"
    assert rows(site, screens) == [(0,)]
    visitor.press("Skip this step")
    visitor.settle()
    assert rows(site, screens) == [(1,)]

    other_tab = visitor.page.context.new_page()
    with other_tab.expect_response("**/v1/start"):
        other_tab.goto(site.address)
    assert rows(site, "SELECT count(*), count(DISTINCT person), count(DISTINCT arm) FROM interviews") == [(2, 1, 1)]
