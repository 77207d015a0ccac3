"""An ordinary sign-up, and what the page hands over at its end."""

from urllib.parse import unquote, urlsplit

import pytest
from playwright.sync_api import expect

PHONE = (360, 740)


def test_a_whole_sign_up_on_a_phone(visit, films):
    visitor = visit(size=PHONE)
    page = visitor.page
    expect(page.get_by_text("These films and their ratings are made up")).to_be_visible()
    visitor.add_favourite(films.titles[6].upper())
    visitor.press("Continue")
    for progress in ("2 screens to go", "Last screen"):
        expect(page.get_by_text(progress, exact=True)).to_be_visible()
        visitor.settle()
        expect(visitor.tiles).to_have_count(12)
        visitor.press(visitor.tiles.first)
        visitor.press("Next (1)")

    expect(page.get_by_role("heading", name="Picked for you")).to_be_focused()
    expect(page.locator("#picks-list li").first).to_contain_text("Because you")
    posters = page.locator("#picks-list .poster")
    visitor.settle()
    balanced = posters.all_text_contents()
    page.get_by_role("slider").press("End")
    visitor.settle()
    assert posters.all_text_contents() != balanced
    adventurous = [poster.get_attribute("title") for poster in posters.all()]
    visitor.press(page.locator("#filters button").nth(1))
    page.reload()
    visitor.settle()
    genre = page.locator("#filters [aria-pressed=true]").inner_text()
    assert visitor.picks() and set(visitor.picks()) <= set(map(str, films.topics[f"topic:genres={genre}"].items))

    visitor.press("Continue")
    page.wait_for_url("**/home#state=*")
    interview = visitor.handed_over(page.url)
    assert interview.adventure == 1
    assert [one.title for one in interview.explain(12)] == adventurous


def test_taps_move_the_picks_and_outlast_a_reload_and_the_back_button(visit):
    visitor = visit()
    visitor.press("Skip this step")
    picks = visitor.page.locator("#so-far-list li")
    shown = visitor.shown()
    before = picks.all_text_contents()
    visitor.press(visitor.tiles.nth(3))
    expect(picks).not_to_have_text(before)

    visitor.page.reload()
    visitor.page.go_back()
    expect(visitor.page.get_by_role("heading", name="What do you love?")).to_be_visible()
    visitor.page.go_forward()
    visitor.settle()
    assert (visitor.shown(), visitor.ticked()) == (shown, [shown[3]])


def test_markup_stays_text_and_only_good_pictures_show(visit, open_site, films):
    visitor = visit(site=open_site(brand="A & <B>"))
    page = visitor.page
    for title in ("sons onerror", *films.titles[1:3]):
        visitor.add_favourite(title)
    expect(page.locator("#chosen .name").first).to_have_text(films.titles[0])
    expect(page.locator("#brand")).to_have_text("A & <B>")
    expect(page.locator("#chosen .picture")).to_have_count(1)
    expect(page.locator("#chosen .picture")).to_have_attribute("src", "page/icon.svg")
    assert page.locator("b").count() == 0


@pytest.mark.parametrize(
    ("answers", "control", "other"),
    [("likes", "I like it", "Not for me"), ("ratings", "Rate it", "I don't know it"), ("pairs", "Title", "know them")],
)
def test_other_kinds_of_answer_have_their_own_controls(visit, open_site, small, answers, control, other):
    visitor = visit("questions", open_site(small.replace(answers=answers), budget=1, screens=0), PHONE)
    visitor.press(visitor.page.get_by_role("button", name=control).first)
    expect(visitor.page.get_by_role("heading", name="Picked for you")).to_be_visible()
    visitor.settle()
    (first,) = visitor.site.recorded()
    visitor.press("Your answers")
    visitor.press(visitor.page.locator(".summary"))
    visitor.press(visitor.page.locator(".editor").get_by_role("button", name=other))
    visitor.settle()
    expect(visitor.page.locator(".summary")).to_contain_text(other)
    (changed,) = visitor.site.recorded()
    assert changed.keys() == first.keys() and changed != first


def test_the_state_joins_the_addresses_own_fragment_and_any_decoder_reads_it(visit):
    visitor = visit()
    state = '{"items":["Tea & 100% cake+"]}'
    starts = {
        "/home?a=1": "state=",
        "/app#/route": "/route?state=",
        "/app#/route?tab=2": "/route?tab=2&state=",
        "/app#tab=2": "tab=2&state=",
    }
    script = """async ([address, state]) => {
        (await import("./page/store.js")).saved.model.continue_url = address;
        return (await import("./page/handover.js")).continueAddress(state);
    }"""
    for address, start in starts.items():
        link = visitor.page.evaluate(script, [address, state])
        assert address.split("#")[0] + "#" in link
        assert "+" not in link
        assert unquote(urlsplit(link).fragment) == start + state
