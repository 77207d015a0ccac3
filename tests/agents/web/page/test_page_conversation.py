"""Topics, the search's matches, reactions to a list, and an interview from the page of release 0.2."""

import json

from playwright.sync_api import expect

HORROR = "topic:genres=Horror"
WESTERN = "topic:genres=Western"


def test_matches_stay_open_and_marked_and_topics_are_among_them(visit, films):
    visitor = visit()
    page = visitor.page
    options = page.get_by_role("option")
    page.get_by_role("combobox").fill("western")
    visitor.press(page.locator(f"[data-match='{WESTERN}']").get_by_text("Not for me"))
    page.get_by_role("combobox").fill("horror")
    expect(options.first).to_have_attribute("data-match", HORROR)
    assert options.count() > 12
    for place in (0, 1, 9, 1):
        visitor.press(options.nth(place))
    chosen = [option.get_attribute("data-match") for option in page.get_by_role("option", checked=True).all()]
    assert chosen == [HORROR, options.nth(9).get_attribute("data-match")]

    visitor.press("Done")
    expect(page.locator("#chosen .topic").first).to_contain_text(
        films.titles[films.topics[HORROR].example_positions[0]][:-7]
    )
    visitor.check_everywhere({WESTERN: "Not for me", **dict.fromkeys(chosen, "Favourite")})
    expect(page.locator("#picks-list")).to_contain_text("Because you chose \u201cHorror\u201d")
    assert set(visitor.picks()).isdisjoint(map(str, films.topics[WESTERN].items))


def test_reactions_and_more_picks_move_nothing_that_stays(visit):
    visitor = visit("picks")
    before = visitor.picks()
    visitor.press(visitor.pick(before[2]).get_by_role("button", name="Not for me"))
    visitor.settle()
    after = visitor.picks()
    assert visitor.picks(".removed") == [before[2]] and len(after) == 13
    assert all(after[place] == item for place, item in enumerate(before) if item in after)
    expect(visitor.pick(before[2]).get_by_role("button", name="Undo")).to_be_focused()

    visitor.press("Show more")
    visitor.settle()
    assert visitor.picks()[:13] == after and len(set(visitor.picks())) == 25
    visitor.page.reload()
    visitor.settle()
    assert before[2] not in visitor.picks()
    assert visitor.check_everywhere({f"pick {before[2]}": "Not for me"}).spent == 0


def test_an_interview_from_the_old_page_carries_on(visit, open_site):
    steps = [
        {"how": "volunteered", "items": [7], "answers": [5.0]},
        {"how": "screen", "items": [8, 9], "answers": [True, False]},
    ]
    state = {"version": 2, "key": 0, "kind": "stars", "steps": steps, "served": {"model": "old", "record": "a" * 32}}
    stored = {"state": json.dumps(state), "form": "tiles", "tapped": ["10"], "adventure": 0.75}
    visitor = visit("questions", open_site(screens=3))
    visitor.page.evaluate(
        "(text) => sessionStorage.setItem(`coldstart ${location.pathname}`, text)", json.dumps(stored)
    )
    visitor.page.reload()
    visitor.settle()
    expect(visitor.page.get_by_text("2 screens to go")).to_be_visible()

    visitor.press("Your answers")
    visitor.press(visitor.row("9").locator(".remove"))
    visitor.press("Done")
    assert visitor.check_everywhere({"7": "Favourite", "8": "Liked", "10": "Liked"}).adventure == 0.75
