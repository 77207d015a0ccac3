"""Nothing that a user has done is lost, whatever becomes of the server."""

import pytest
from playwright.sync_api import expect

from coldstart_gym import fit
from coldstart_gym.data.datasets.made_up_films import made_up_films


@pytest.mark.parametrize(("fault", "notice"), [("slow", "Saving…"), ("down", "Keep this tab open")])
def test_while_next_is_under_way_the_page_says_so_and_takes_no_tap(visit, fault, notice):
    visitor = visit("questions")
    first, *others = visitor.shown()
    visitor.press(visitor.tiles.first)
    visitor.site.fault = fault
    visitor.press("Next (1)")
    expect(visitor.page.get_by_text(notice)).to_be_visible()
    visitor.press_anyway(visitor.tiles.nth(1))
    visitor.press_anyway(visitor.control("Next (1)"))
    assert visitor.ticked() == [first]

    visitor.press("Back")  # which is the way to add a tap, and needs no server
    visitor.press(visitor.tiles.nth(2))
    visitor.press("Next (2)")
    visitor.reconnect()
    visitor.check_everywhere(dict.fromkeys(others, "Passed over") | {first: "Liked", others[1]: "Liked"})


@pytest.mark.parametrize("fault", ["down", "lost reply"])
def test_a_favourite_a_change_and_a_removal_outlast_an_outage_and_a_reload(visit, films, fault):
    visitor = visit()
    changed, removed = (visitor.add_favourite(title) for title in films.titles[6:8])
    visitor.settle()
    visitor.site.fault = fault
    added = visitor.add_favourite(films.titles[8])
    visitor.press("Your answers")
    visitor.press(visitor.row(removed).locator(".remove"))
    visitor.press(visitor.row(changed).locator(".summary"))
    visitor.press("2 stars")
    expect(visitor.page.locator("dialog").get_by_role("alert")).to_be_visible()

    visitor.site.faulty_methods = {"GET", "POST"}
    visitor.page.reload()
    expected = {changed: "2 stars", added: "Favourite"}
    assert visitor.answers() == expected
    visitor.site.fault = None
    visitor.settle()  # it tries again by itself
    visitor.check_everywhere(expected)


def test_continue_waits_until_the_server_has_the_taps(visit):
    visitor = visit("questions")
    tapped = visitor.shown()[2]
    visitor.site.fault = "down"
    visitor.press(visitor.tiles.nth(2))
    visitor.press("Finish now")
    visitor.press("Continue")
    expect(visitor.control("Continue without saving")).to_be_visible()
    visitor.site.fault = None
    visitor.page.wait_for_url("**/home#state=*")
    assert [(str(one.item), one.value) for one in visitor.handed_over(visitor.page.url).answers] == [(tapped, True)]
    assert visitor.site.recorded() == [{tapped: "Liked"}]


def test_an_outage_does_not_hold_a_user_who_wants_to_go_on(visit):
    visitor = visit("questions")
    visitor.site.fault = "down"
    for name in ("None of these", "Finish now", "Continue", "Continue without saving"):
        visitor.press(name)
    visitor.page.wait_for_url("**/home#state=*")


def test_the_notice_goes_when_nothing_is_left_to_send(visit):
    visitor = visit("questions")
    visitor.site.fault = "down"
    visitor.press(visitor.tiles.first)
    expect(visitor.alert).to_be_visible()
    visitor.press(visitor.tiles.first)
    expect(visitor.alert).to_be_hidden()


def test_taps_outlast_a_refit_that_drops_some_of_their_screen(visit):
    visitor = visit("questions")
    shown = visitor.shown()
    ratings, items = made_up_films(100, 300)
    refitted = fit(ratings, 2, items=items)
    present_ids = {item: item for item in map(str, refitted.item_ids)}
    present_ids |= {item: refitted.topics[item].id for item in shown if item in refitted.topics}
    kept = [item for item in shown if item in present_ids]
    assert 0 < len(kept) < len(shown)
    visitor.press(visitor.tiles.nth(shown.index(kept[0])))
    visitor.site.serve(refitted)
    visitor.page.reload()
    visitor.settle()
    assert (visitor.shown(), visitor.ticked()) == (shown, kept[:1])
    visitor.press("Next (1)")
    visitor.settle()
    assert visitor.site.recorded() == [
        {present_ids[item]: "Passed over" for item in kept} | {present_ids[kept[0]]: "Liked"}
    ]


def test_a_lost_connection_leaves_the_focus_with_somebody_who_is_typing(visit, films):
    visitor = visit()
    page = visitor.page
    page.route("**/v1/answer", lambda route: route.abort())
    visitor.add_favourite(films.titles[6])
    expect(visitor.alert).to_contain_text("connection was lost")
    page.route("**/v1/search?*", lambda route: route.abort())
    page.keyboard.type("Lis")
    expect(page.locator("#dropdown")).to_contain_text("can't search right now")
    page.keyboard.type("bon")
    expect(page.get_by_role("combobox")).to_have_value("Lisbon")
    page.unroute_all()
    expect(page.get_by_role("option").first).to_contain_text("Lisbon")
    expect(visitor.alert).to_be_hidden()
    expect(page.get_by_role("combobox")).to_be_focused()


@pytest.mark.parametrize("fault", ["signed out", "redirect"])
def test_a_host_that_wants_a_sign_in_gets_a_message_and_not_a_blank_page(visit, open_site, fault):
    site = open_site()
    site.fault = fault
    site.faulty_methods = {"GET", "POST"}
    visitor = visit(site=site)
    expect(visitor.alert).to_contain_text("Please sign in again")
    expect(visitor.control("Reload")).to_be_in_viewport()
    visitor.reconnect()


def test_a_refusal_is_put_in_plain_words_and_holds_up_no_other_answer(visit, films):
    visitor = visit()
    refusal = {"error": "item: send it to /v1/answer", "field": "item"}
    visitor.page.route("**/v1/answer", lambda route: route.fulfill(status=422, json=refusal), times=1)
    visitor.page.get_by_role("combobox").fill(films.titles[6])
    visitor.key("Enter")
    expect(visitor.alert).to_contain_text("we couldn't save one of your answers")
    assert "/v1/" not in visitor.page.inner_text("body")
    visitor.press("OK")
    visitor.check_everywhere({visitor.add_favourite(films.titles[7]): "Favourite"})


def test_a_model_that_takes_other_answers_offers_a_new_start(visit, films, small):
    visitor = visit()
    visitor.add_favourite(films.titles[6])
    visitor.settle()
    visitor.site.serve(small.replace(answers="pairs"))
    visitor.page.reload()
    expect(visitor.alert).to_contain_text("Our questions have changed")
    visitor.press("Start again")
    visitor.settle()
    expect(visitor.page.get_by_role("heading", name="Which do you prefer?")).to_be_visible()
    assert visitor.site.recorded() == []


def test_a_duplicated_tab_and_a_new_start_leave_one_person_in_the_record(visit, films):
    first = visit()
    shared = first.add_favourite(films.titles[6])
    first.settle()
    second = visit(site=first.site, copy_of=first)
    in_first = first.add_favourite(films.titles[7])
    first.settle()
    in_second = second.add_favourite(films.titles[8])
    second.check_everywhere(dict.fromkeys([shared, in_second], "Favourite"))
    first.check_everywhere(dict.fromkeys([shared, in_first], "Favourite"))

    first.press("Start again")
    first.press("Keep them")
    assert len(first.answers()) == 2
    first.site.fault = "down"
    first.press("Start again")
    first.press("Start again")
    first.page.reload()
    anew = first.add_favourite(films.titles[9])
    first.reconnect()
    first.check_everywhere({anew: "Favourite"})
