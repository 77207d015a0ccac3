"""Words, colours, caching, metrics, and a `/health` that no request holds up."""

import os
import re
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import product

import pytest
from prometheus_client.parser import text_string_to_metric_families

from coldstart_gym import InputError
from coldstart_gym.agents.serving.web import create_app
from coldstart_gym.agents.serving.web.onboarding import Onboarding
from coldstart_gym.agents.serving.web.page_files import PAGE_FOLDER
from coldstart_gym.agents.serving.web.theme import DARK_PAGE, LIGHT_PAGE, Colour, palette
from coldstart_gym.agents.serving.web.words import Words

PATIENCE_SECONDS = 60


def samples(api, name):
    """{label values: value}"""
    families = text_string_to_metric_families(api.get("/metrics").text)
    return {tuple(one.labels.values()): one.value for family in families for one in family.samples if one.name == name}


def test_the_printed_words_are_a_file_of_words_that_has_all_that_the_page_says(command, tmp_path):
    (tmp_path / "words.toml").write_text(command("words"), "utf-8-sig")
    words = Words(tmp_path / "words.toml").for_page()
    assert words == Words().for_page()
    code = "".join(path.read_text() for path in PAGE_FOLDER.iterdir() if path.suffix in (".js", ".html"))
    used = set(re.findall(r'(?:\bwords\.|data-(?:text|label)=")(\w+)', code)) - {"js", "toml"}
    assert len(used) > 70 and used <= words.keys()


def test_the_operators_words_reach_reasons_and_topics_and_stay_text(serve, films, tmp_path):
    (tmp_path / "de.toml").write_text("""
        lang = "de"
        needsJavaScript = "</script><b>$lang"
        reasons.liked = "{title} gefällt dir"
        [topicNames]
        moreLike = "Mehr wie {titles}"
        kindLike = "{kind} wie {titles}"
        both = "{first} und {second}"
    """)
    api = serve(films, words=tmp_path / "de.toml")
    page = api.get("/").text
    assert '<html lang="de" dir="ltr">' in page and "<b>" not in page and "Picked for you" in page
    reasons = [card["reason"] for card in api.call("start", history=[{"item": "5"}])["recommendations"]]
    assert f"{films.titles[4]} gefällt dir" in reasons
    english = next(topic.name for topic in films.topics.values() if " like " in topic.name)
    german = english.replace("More", "Mehr").replace(" like ", " wie ").replace(" and ", " und ")
    found = api.get("/v1/search", params={"q": german, "topics": True}).json()["topics"]
    assert german in [topic["title"] for topic in found]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('showmore = "Mehr"', "Did you mean showMore"),
        ('reasons.likd = "x"', "Did you mean reasons.liked"),
        ('removeItem = "{titel} entfernen"', r"it takes \{title\}"),
        ('removeItem = "{title entfernen"', "wrong placeholder"),
        ('skip = "{title}"', "it takes none"),
        ('skip = { other = "x" }', "must be one text"),
        ('skip = ""', "needs a text"),
        ('stars = { one = "x" }', "needs the form `other`"),
        ('stars = { singular = "x", other = "y" }', "has the form 'singular'"),
        ('lang = "Deutsch"', "a language's code"),
        ('dir = "right"', '"ltr" or "rtl"'),
        ('{"skip": "x"}', "must be TOML"),
    ],
)
def test_a_mistake_in_the_words_is_named(tmp_path, text, message):
    (tmp_path / "words.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        Words(tmp_path / "words.toml")


def test_text_is_readable_whatever_the_colours():
    colours = [Colour(*channels) for channels in product((0, 118, 255), repeat=3)]
    assert Colour(118, 118, 118).contrast(Colour(255, 255, 255)) == pytest.approx(4.54, abs=0.005)  # WCAG's #767676
    for accent, page in product(colours, [*colours, LIGHT_PAGE, DARK_PAGE]):
        own = palette(accent, page)
        pairs = [*product(("ink", "muted", "accent-ink"), ("page", "surface", "tint")), ("ink", "line")]
        for text, background in [*pairs, ("on-accent", "accent")]:
            assert own[text].contrast(own[background]) >= 4.5, (accent, page, text, background)
        assert (own["accent"], own["page"]) == (accent, page)


@pytest.mark.parametrize("options", [{"colour": "red; x: y"}, {"background": "#0008"}, {"logo": "missing.png"}])
def test_a_mistaken_colour_or_logo_is_refused(films, options):
    with pytest.raises(InputError, match=next(iter(options))):
        create_app(films, **options)


def test_a_client_that_has_a_file_gets_a_304_until_it_changes(api, serve, with_tastes, tmp_path):
    (tmp_path / "words.toml").write_text('skip = "Later"')
    (tmp_path / "logo.svg").write_text("<svg/>")
    changed = serve(with_tastes, words=tmp_path / "words.toml", colour="teal", logo=tmp_path / "logo.svg")
    for path in "/", "/page/theme.css", "/page/logo", "/v1/model", "/page/main.js":
        first = api.get(path)
        known = {"If-None-Match": f'"other", W/{first.headers["ETag"]}'}
        again = api.get(path, headers=known)
        assert (again.status_code, again.content, again.headers["Cache-Control"]) == (304, b"", "no-cache")
        assert changed.get(path, headers=known).status_code == (304 if path == "/page/main.js" else 200)


def test_openapi_declares_the_503_of_each_route_that_records(api):
    paths = api.get("/openapi.json").json()["paths"]
    declaring = {path for path, methods in paths.items() for one in methods.values() if "503" in one["responses"]}
    assert declaring == {
        "/health",
        *(f"/v1/{name}" for name in ["start", "answer", "react", "change", "save", "outcome"]),
    }


def test_metrics_show_the_models_age_where_users_leave_and_empty_lists(serve, films, tmp_path):
    films.save(tmp_path / "shop.npz")
    os.utime(tmp_path / "shop.npz", (0, time.time() - 86_400))
    api = serve(tmp_path / "shop.npz", budget=2)
    for questions in 0, 1, 2:
        reply = api.call("answer", state=api.call("start", count=0)["state"], favourites=["4"], count=0)
        for _ in range(questions):
            reply = api.rate(reply, 4, count=0)
    api.call("answer", state=reply["state"], answers=[{"item": "150", "answer": 3}], favourites=["151"])
    api.call("recommend", state=reply["state"], among=["4"])
    api.call("recommend", state=reply["state"], offset=500)

    steps = {("full", "favourites"): 3, ("full", "question 1"): 2, ("full", "question 2"): 1}
    assert samples(api, "coldstart_interview_steps_total") == steps
    assert samples(api, "coldstart_lists_total") == {("full",): 2}
    assert samples(api, "coldstart_empty_lists_total") == {("full",): 1}
    assert samples(api, "coldstart_model_age_seconds") == {("full",): pytest.approx(86_400, abs=600)}


def test_health_and_the_page_are_answered_while_a_request_computes(api, monkeypatch):
    has_begun, may_end = threading.Event(), threading.Event()

    def slow_search(*_, **__):
        has_begun.set()
        return {"items": [] if may_end.wait(PATIENCE_SECONDS) else None}

    monkeypatch.setattr(Onboarding, "search", slow_search)
    with ThreadPoolExecutor() as pool:
        search = pool.submit(api.get, "/v1/search?q=a")
        assert has_begun.wait(PATIENCE_SECONDS)
        assert [api.get(path).status_code for path in ("/health", "/metrics", "/")] == [200] * 3
        may_end.set()
        assert search.result().json() == {"items": []}


def test_show_more_after_a_reaction_repeats_no_item_and_skips_none(api):
    def ids(**body):
        return [card["id"] for card in api.call("recommend", **body)["recommendations"]]

    state = api.call("start", history=[{"item": "5"}])["state"]
    shown = ids(state=state)
    assert ids(state=state, after=shown) == ids(state=state, offset=10)
    reactions = [{"item": item, "reaction": "not_for_me"} for item in shown[:2]]
    state = api.call("react", state=state, reactions=reactions)["state"]
    assert ids(state=state, after=shown) == [item for item in ids(state=state, count=20) if item not in shown][:10]
