"""Only what the user submitted is an answer, and one press does one thing."""

from playwright.sync_api import expect


def test_leaving_a_screen_by_any_other_way_keeps_its_tap_and_submits_nothing(visit, open_site, films):
    visitor = visit(site=open_site(screens=1))
    earlier = visitor.add_favourite(films.titles[150])
    visitor.press("Continue")
    visitor.settle()
    shown = visitor.shown()
    visitor.press(visitor.tiles.first)

    def check_still_open():
        visitor.settle()
        assert (visitor.shown(), visitor.ticked()) == (shown, shown[:1])
        expect(visitor.page.get_by_text("Last screen", exact=True)).to_be_visible()

    visitor.press("Your answers")
    visitor.press(visitor.row(earlier).locator(".summary"))
    visitor.press("3 stars")
    visitor.press("Done")
    check_still_open()
    visitor.press("Favourites")
    added = visitor.add_favourite(films.titles[151])
    visitor.press("Continue")
    check_still_open()
    visitor.press("One at a time")
    visitor.press("Tiles")
    check_still_open()
    visitor.press("Finish now")
    visitor.check_everywhere({earlier: "3 stars", added: "Favourite", shown[0]: "Liked"})
    visitor.press("Answer more")
    check_still_open()
    visitor.press(visitor.tiles.first)
    visitor.check_everywhere({earlier: "3 stars", added: "Favourite"})


def test_skip_keeps_the_taps(visit):
    visitor = visit("questions")
    first, *others = visitor.shown()
    visitor.press(visitor.tiles.first)
    visitor.press("Skip")
    visitor.check_everywhere(dict.fromkeys(others, "Skipped") | {first: "Liked"})


def test_tiles_that_were_never_in_view_are_not_held_against_their_items(visit, open_site):
    visitor = visit("questions", open_site(topics=False), size=(360, 640))  # a topic's tile may be taller
    shown = visitor.shown()
    visitor.press("None of these")
    visitor.check_everywhere(dict.fromkeys(shown[:6], "Passed over"))


def test_back_reopens_a_screen_or_a_question_and_keeps_what_was_said_since(visit, films):
    visitor = visit("questions")
    expect(visitor.control("Back")).to_be_hidden()
    shown = visitor.shown()
    visitor.press(visitor.tiles.first)
    visitor.press("Next (1)")
    visitor.press("One at a time")
    visitor.settle()
    asked = visitor.id_of(visitor.page.locator("#question"))
    visitor.press("4 stars")
    visitor.press("Favourites")
    favourite = visitor.add_favourite(films.titles[150])
    visitor.press("Continue")

    visitor.press("Back")
    assert visitor.id_of(visitor.page.locator("#question")) == asked
    visitor.press("Back")
    assert (visitor.shown(), visitor.ticked()) == (shown, shown[:1])
    expect(visitor.page.get_by_text("2 screens to go", exact=True)).to_be_visible()
    visitor.check_everywhere({favourite: "Favourite", shown[0]: "Liked"})


def test_a_double_click_removes_one_favourite_and_undo_brings_it_back(visit, films):
    visitor = visit()
    favourites = [visitor.add_favourite(title) for title in films.titles[6:9]]
    visitor.press(visitor.page.locator("#chosen .remove").first, clicks=2)
    visitor.check_everywhere(dict.fromkeys(favourites[1:], "Favourite"))
    visitor.press("Favourites")
    visitor.press(visitor.page.get_by_role("button", name="Undo"))
    visitor.check_everywhere(dict.fromkeys(favourites, "Favourite"))


def test_a_double_click_on_the_last_next_does_not_press_continue(visit, open_site):
    visitor = visit("questions", open_site(screens=1))
    visitor.press(visitor.tiles.first, clicks=2)
    spot = visitor.control("Next (1)").bounding_box()
    visitor.press("Next (1)")
    expect(visitor.control("Continue")).to_be_visible()
    visitor.settle()
    visitor.page.mouse.move(spot["x"] + spot["width"] / 2, spot["y"] + spot["height"] / 2)
    assert visitor.control("Continue").evaluate("(link) => link.matches(':hover')")
    visitor.page.mouse.down(click_count=2)
    visitor.page.mouse.up(click_count=2)
    visitor.settle()
    assert visitor.page.url.endswith("/welcome/#picks")


def test_a_double_tap_is_one_tap(visit):
    visitor = visit("questions", size=(390, 760), has_touch=True)
    visitor.page.evaluate("window.now = 0; performance.now = () => window.now")
    tap = "(tile) => tile.dispatchEvent(new MouseEvent('click', { detail: 1, bubbles: true, clientX: 9, clientY: 9 }))"
    for milliseconds, ticked in (0, 1), (200, 1), (900, 0):  # a touch screen may not count its clicks
        visitor.page.evaluate(f"window.now = {milliseconds}")
        visitor.tiles.first.evaluate(tap)
        assert len(visitor.ticked()) == ticked


def test_holding_enter_rates_one_item(visit):
    visitor = visit("questions")
    visitor.press("One at a time")
    visitor.settle()
    visitor.control("4 stars").focus()
    for _ in range(4):
        visitor.page.keyboard.down("Enter")
        visitor.settle()
        visitor.page.evaluate("{ const later = performance.now() + 1000; performance.now = () => later; }")
    visitor.page.keyboard.up("Enter")
    expect(visitor.control("4 stars")).to_be_focused()
    visitor.key("Enter")
    expect(visitor.page.get_by_text("8 questions to go")).to_be_visible()
    visitor.settle()
    visitor.press("I don't know it")
    assert list(visitor.answers().values()) == ["I don't know it", "4 stars", "4 stars"]


def test_the_keyboard_edits_answers_and_the_focus_stays_in_view(visit):
    visitor = visit("questions", size=(1280, 700))
    page = visitor.page
    visitor.press("None of these")
    before = visitor.answers()
    item = next(iter(before))
    visitor.press("Your answers")
    for key in ("Tab", "ArrowDown", "Enter", "Tab", "Tab", "ArrowDown", "ArrowUp"):
        visitor.key(key)
    assert visitor.row(item).locator("small").inner_text() == "Passed over"
    visitor.key("Enter")
    expect(visitor.row(item).locator(".summary")).to_be_focused()
    visitor.key("Tab")
    visitor.key("Enter")
    expect(visitor.row(item).get_by_role("button", name="Undo")).to_be_focused()
    visitor.key("Enter")
    expect(visitor.row(item).get_by_role("button", name="Remove")).to_be_focused()

    is_uncovered = """() => {
        const { x, y, width, height } = document.activeElement.getBoundingClientRect();
        return document.activeElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
    }"""
    page.locator("#answers-list .remove").last.focus()
    for _ in range(2 * len(before) - 1):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(is_uncovered)
    visitor.key("Escape")
    expect(visitor.control("Your answers")).to_be_focused()
    visitor.check_everywhere(before | {item: "Liked"})
