import gzip
import random
import sys
from datetime import UTC, datetime, timedelta, timezone

import numpy as np
import pandas as pd
import pytest

from coldstart_gym import InputError
from coldstart_gym.browse import Site, Visits, news_site, read_site, read_visits
from coldstart_gym.browse.urls import page_name

T0 = 1_700_000_000
# Ann idles for exactly 30 minutes, which keeps her visit, then for a second more, which ends it.
CLICKS = [("ann", "/a", 0), ("bob", "/b", 5), ("ann", "/b", 20), ("bob", "/c", 45), ("ann", "/c", 1820)]
CLICKS += [("ann", "/a", 3621)]
PATHS = [["/a", "/b", "/c"], ["/b", "/c"], ["/a"]]
DWELL = [20, 1800, np.nan, 40, np.nan, np.nan]
BROWSER = "Mozilla/5.0 (X11; Linux x86_64; rv:120.0) Gecko/20100101 Firefox/120.0"


@pytest.fixture
def write(tmp_path):
    def write(lines, name="log.csv"):
        (tmp_path / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
        return tmp_path / name

    return write


def table(clicks, spell=str):
    return ["visitor,page,time", *(f"{visitor},{page},{spell(T0 + time)}" for visitor, page, time in clicks)]


def entry(host, page, time, status=200, method="GET", agent=BROWSER):
    stamp = datetime.fromtimestamp(T0 + time, timezone(timedelta(hours=time % 3))).strftime("%d/%b/%Y:%H:%M:%S %z")
    return f'{host} - - [{stamp}] "{method} {page} HTTP/1.1" {status} 12' + (f' "-" "{agent}"' if agent else "")


@pytest.mark.parametrize(
    "spell",
    [
        str,
        lambda time: time * 1000,
        lambda time: datetime.fromtimestamp(time, UTC).strftime("%Y-%m-%d %H:%M:%S"),
        lambda time: datetime.fromtimestamp(time, timezone(timedelta(hours=time % 7 - 3))).isoformat(),
    ],
    ids=["seconds", "milliseconds", "iso", "mixed zones"],
)
def test_every_spelling_of_time_gives_the_same_visits_in_any_row_order(write, spell):
    visits = read_visits(write(table(CLICKS[::-1], spell)))
    assert visits.paths() == PATHS
    np.testing.assert_array_equal(visits.value, DWELL)
    assert visits.time[0] == T0 * 1000


def test_simultaneous_clicks_do_not_depend_on_row_order(write):
    clicks = [("ann", f"/{page}", 0) for page in range(9)]
    assert read_visits(write(table(clicks))).paths() == read_visits(write(table(clicks[::-1]))).paths()


def test_a_visit_runs_on_from_one_file_into_the_next(write):
    assert read_visits([write(table(CLICKS[2:]), "2.csv"), write(table(CLICKS[:2]), "1.csv")]).paths() == PATHS


def test_a_frame_with_named_columns_and_ratings():
    frame = pd.DataFrame({"who": [1, 1], "what": ["007", "7"], "when": [T0, T0 + 9], "marks": [4, 2]})
    visits = read_visits(frame, visit="who", page="what", time="when", rating="marks")
    assert (visits.paths(), visits.value.tolist(), visits.measure) == ([["007", "7"]], [4, 2], "rating")


def test_a_logged_dwell_time_is_used_as_given(write):
    visits = read_visits(write(["user,url,time,dwell", f"u,/a,{T0},3", f"u,/b,{T0 + 50},8"]))
    assert visits.value.tolist() == [3, 8]


def test_a_constant_last_gap_is_a_placeholder(write):
    clicks = [(v, page, time) for v in range(120) for page, time in [("/a", 0), ("/b", 40 + v), ("/c", 70 + v)]]
    dwell = read_visits(write(table(clicks))).value.reshape(-1, 3)
    assert np.isfinite(dwell[:, 0]).all()
    assert np.isnan(dwell[:, 1:]).all()


@pytest.mark.parametrize("agent", [BROWSER, None], ids=["combined", "common"])
def test_access_log(write, agent):
    assert read_visits(write([entry(*click, agent=agent) for click in CLICKS])).paths() == PATHS


@pytest.mark.parametrize(
    ("layout", "agent"),
    [
        ("www.example.org:443 {}", BROWSER),
        ("example.org {}", None),
        ("{} 512 4096", BROWSER),
        ("{} 10234", BROWSER),
        ("{} 10234", None),
        ('{} "-" rt=0.003', BROWSER),
        ('{} 42 "web@docker" "http://172.17.0.3:80" 3ms', "-"),
        ("{} 42 - - 0ms", "-"),
    ],
    ids=["vhost_combined", "vhost_common", "combinedio", "%D", "common %D", "nginx", "traefik", "traefik unrouted"],
)
def test_variants_of_the_access_log(write, layout, agent):
    assert read_visits(write([layout.format(entry(*click, agent=agent)) for click in CLICKS])).paths() == PATHS


def test_behind_a_proxy_the_visitor_is_the_forwarded_address(write):
    address = {"ann": "192.0.2.1", "bob": "192.0.2.2"}
    lines = [f'{entry("10.0.0.1", page, time)} "{address[visitor]}"' for visitor, page, time in CLICKS]
    assert read_visits(write(lines)).paths() == PATHS


def test_the_same_path_on_two_virtual_hosts_is_two_pages(write):
    sites = ["a.example:80", "www.a.example:443", "b.example:443"]
    lines = [f"{site} {entry('ann', '/x', time)}" for time, site in enumerate(sites)]
    assert read_visits(write(lines)).pages == ("http://a.example/x", "https://b.example/x")


def test_spellings_of_an_address_are_one_page(write):
    spellings = ["/a/é", "/a/é/", "/a/%C3%A9", "https://example.org/a/é/?q=1"]
    assert len(read_visits(write(table([("ann", page, time) for time, page in enumerate(spellings)]))).pages) == 1


def test_access_logs_name_the_extra_that_they_need(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "apachelogs", None)
    with pytest.raises(InputError, match=r"\[logs\]"):
        read_visits(write([entry(*click) for click in CLICKS]))
    assert read_visits(write(table(CLICKS))).paths() == PATHS


@pytest.mark.parametrize("lines", [["url", "/a", "/b"], ["/a", "/b"]], ids=["header", "bare"])
def test_a_list_of_pages(write, lines):
    assert read_site(pages=write(lines)).pages == ("/a", "/b")


def test_a_title_above_a_list_of_pages_is_no_page(write):
    with pytest.raises(InputError, match="Our pages"):
        read_site(pages=write(["Our pages", "/a", "/b"]))


def test_an_access_log_drops_and_counts_what_is_no_page_view(tmp_path):
    lines = [
        "half a li",
        entry("ann", "/a?token=secret", 0),
        entry("ann", "/logo.PNG?v=2", 1),
        entry("ann", "/gone", 2, status=404),
        entry("ann", "/form", 3, method="POST"),
        entry("ann", "/café", 4, status=304),
        entry("bot", "/a", 5, agent="Googlebot/2.1"),
        entry("shy", "/robots.txt", 6),
        entry("shy", "/a", 7),
        entry("ann", "/a", 8).replace("Nov", "Nev"),
    ]
    (tmp_path / "access.log.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    visits = read_visits(tmp_path / "access.log.gz")
    assert visits.paths() == [["/a", "/café"]]
    assert "8 requests and 2 broken lines, the first at line 1" in visits.notes[0]
    assert "3 from robots, 1 errors and redirects, 1 not GET, 1 assets" in visits.notes[1]


@pytest.mark.parametrize(
    "lines",
    [
        ["a;b;c;<;<;d", "", "<;b;c"],
        ["time,path", f"{T0 + 1},<;b;c", f"{T0},a;b;c;<;<;d"],
        ["# FORMAT:  who  timestamp  path", "", f"x\t{T0}\ta;b;c;<;<;d", f"y\t{T0 + 1}\t<;b;c"],
    ],
    ids=["bare", "table", "snap"],
)
def test_a_back_click_returns_to_the_page_before(write, lines):
    visits = read_visits(write(lines))
    assert (visits.paths(), visits.measure) == ([list("abcbad"), list("bc")], "none")


def test_a_path_column_holds_whole_visits_or_single_addresses(write):
    assert read_visits(write(["user,time,path", f"u,{T0},a;b"])).paths() == [["a", "b"]]
    assert read_visits(write(["user,time,path", f"u,{T0},/a;sid=1", f"u,{T0 + 1},/b"])).paths() == [["/a", "/b"]]


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("/a?user=7#top", "/a"),
        ("/a;jsessionid=F00", "/a"),
        ("https://ann:pw@example.org/a?x", "https://example.org/a"),
        ("shop/item.php?ann", "shop/item.php"),
        ("search?q=me", "search"),
        ("Who_Are_You?", "Who_Are_You?"),
        ("C#", "C#"),
    ],
)
def test_page_names_lose_incidental_parameters_and_passwords(address, page):
    assert page_name(address) == page


@pytest.mark.parametrize(
    ("address", "page"),
    [
        ("/index.php?id=3&utm_source=mail&PHPSESSID=f00#top", "/index.php?id=3"),
        ("/watch?v=dQw4w9WgXcQ&t=30&si=abc&list=PL1", "/watch?v=dQw4w9WgXcQ"),
        ("https://example.org?p=12&fbclid=1", "https://example.org?p=12"),
        ("/shop.jsp;jsessionid=F00?productId=A-7&userId=5", "/shop.jsp?productId=A-7"),
        ("/index.php?view=article&option=com_content&id=9", "/index.php?id=9&option=com_content&view=article"),
        ("/w/index.php?title=Caf%c3%a9%20noir", "/w/index.php?title=Caf%C3%A9+noir"),
        ("/viewtopic.php?t=5&f=2&sid=77", "/viewtopic.php?f=2&t=5"),
        ("/show.php?rezept=apfel-kuchen&gclid=5", "/show.php?rezept=apfel-kuchen"),
        ("/wine?wine=12", "/wine?wine=12"),
        ("/news?page=2&sort=date", "/news?page=2"),
        ("item.php?7", "item.php?7"),
    ],
)
def test_page_names_keep_the_parameters_that_name_a_page(address, page):
    assert page_name(address) == page
    assert page_name(page) == page


@pytest.mark.parametrize(
    "address",
    [
        *(f"/index.php?{name}=12345" for name in ("uid", "user_id", "customerNo", "sid", "token", "zip", "order_id")),
        *(f"/index.php?{name}=ann" for name in ("username", "q", "search", "password", "utm_campaign", "ref")),
        "/index.php?id=ann%40example.org",
        "/index.php?page=/next%3Ftoken%3D1",
        "/index.php?x=9f3a1c77e2",
        "/index.php?x=5551234567",
        "/story?unheard_of=1",
        "/resetPassword.php?id=12345",
        "/my/orders/view?id=12345",
        "/unsubscribe.php?12345",
    ],
)
def test_page_names_keep_nothing_personal(address):
    assert page_name(address) == address.partition("?")[0]


def test_an_id_in_a_personal_section_is_dropped():
    assert page_name("/index.php?page=profile&id=7") == "/index.php?page=profile"


def test_links_categories_and_demographics(write):
    site = read_site(
        write(["target,source", "/b,/a?x=1", "/b,/a", "/a,/a"], "links.csv"),
        write(["page,genres", "/c,news|sport"], "categories.csv"),
    )
    assert (site.pages, site.links.tolist(), site.labels.tolist()) == (("/a", "/b", "/c"), [[0, 1]], [[2, 0], [2, 1]])
    with pytest.raises(InputError, match="empty column"):
        read_site(write(["source,target", "/a,"], "links.csv"))
    people = write(["user,age,gender,job", "ann,34,F,vet", "cy,31,f,cook"], "people.csv")
    visits = read_visits(write(table([*CLICKS, ("cy", "/a", 9000)])), demographics=people)
    assert visits.profile.tolist() == [[1, 1, 2], [0, 0, 0], [1, 1, 2], [1, 1, 1]]


@pytest.mark.parametrize(
    ("lines", "options", "message"),
    [
        (["visitor,page", "a,/a"], {}, "--time"),
        (["visitor,page,time", "a,/a,soon"], {}, "row 2"),
        (["1,2,3,881250949", "1,3,5,881250950"], {}, "holds no dates"),
        (table([("ann", "/a.css", 0)]), {}, "no page views"),
        (["user,page,time,rating", f"u,a,{T0},-2"], {}, "negative"),
        (["a;b", "c;d;e", "a"], {}, "--layout paths"),
        (["u1,a;b;<", "u2,c;d"], {}, "several columns"),
        (table(CLICKS), {"idle_minutes": 0}, "idle"),
        (table(CLICKS), {"layout": "access"}, "7 broken lines"),
    ],
)
def test_bad_logs_are_refused_with_the_cause(write, lines, options, message):
    with pytest.raises(InputError, match=message):
        read_visits(write(lines), **options)


@pytest.mark.parametrize(("layout", "text"), [("access", entry("h", "/a", 0)), ("paths", "a;b;<;c")])
def test_mangled_logs_give_visits_or_a_clear_error(tmp_path, layout, text):
    pytest.importorskip("apachelogs")
    rng, read = random.Random(0), 0
    for _ in range(60):
        data = bytearray(f"{text}\n".encode() * 2)
        for _ in range(rng.randint(1, 8)):
            at = rng.randrange(len(data))
            data[at : at + rng.randint(0, 3)] = rng.choice([b'"', b"\\", b"9" * 30, b";<", b" ", rng.randbytes(1)])
        (tmp_path / "log").write_bytes(data)
        try:
            read += len(read_visits(tmp_path / "log", layout=layout)) > 0
        except InputError as error:
            assert "log" in str(error)
    assert read


def test_leaving_out_a_click_cuts_its_visit():
    visits = Visits.from_paths([list("abc"), list("de")])
    assert visits.select_clicks(visits.page != 1).paths() == [["a"], ["c"], ["d", "e"]]


def test_an_endless_visit_is_cut_up():
    assert Visits.from_paths([["a", "b"] * 1100]).lengths.tolist() == [1000, 1000, 200]


def test_merging_sites_keeps_positions():
    site = Site.from_pairs([("b", "c")]).merged(Site.from_pairs([("a", "b"), ("b", "c")]))
    assert (site.pages, site.links.tolist()) == (("b", "c", "a"), [[0, 1], [2, 0]])


def test_the_synthetic_site_is_seeded_labelled_and_has_late_pages():
    (visits, site), (again, _), (other, _) = (news_site(200, seed=seed) for seed in (0, 0, 1))
    assert visits.paths() == again.paths() != other.paths()
    assert "synthetic" in visits.origin
    assert (visits.time >= site.published[visits.page]).all()
    assert len(site.as_of(visits.time[0]).links) < len(site.links) / 2


def test_a_real_access_log(shared_data, write):
    lines = (shared_data / "clicks/apache/access.log").read_text().splitlines()[8000:]
    visits = read_visits(write(lines))
    assert "1,999 requests and 1 broken lines" in visits.notes[0]
    assert read_visits(write(lines[::-1])).paths() == visits.paths()
