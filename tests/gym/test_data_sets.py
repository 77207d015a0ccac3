"""The real users of the embedded taste models."""

import hashlib
import http.server
import sys
import threading
from functools import partial

import pytest

from coldstart_gym import InputError, load_model
from coldstart_gym.data.datasets.public_ratings import DATA_SETS, DataSet, hash_ratings, load_data_set
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.fitting.benchmark import SPLITS, is_fitted

ROWS = b"user,item,rating\na,1,5\na,2,3\nb,1,4\n"


@pytest.fixture(params=[True, False], ids=["fixed version", "checked by its ratings"])
def served(request, tmp_path, monkeypatch):
    """The file of a data set `tiny`, behind a server on loopback, with an empty download cache."""
    file = tmp_path / "served" / "tiny.csv"
    file.parent.mkdir()
    file.write_bytes(ROWS)
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=file.parent)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        address = f"http://127.0.0.1:{server.server_port}/tiny.csv"
        file_hash = hashlib.sha256(ROWS).hexdigest() if request.param else None
        tiny = DataSet("a tiny set", "tiny", ("tiny.csv",), address, file_hash, hash_ratings(read_ratings(file)))
        monkeypatch.setitem(DATA_SETS, "tiny", tiny)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("COLDSTART_DATA", raising=False)
        yield file
        server.shutdown()


def test_a_data_set_is_downloaded_once(served):
    assert load_data_set("tiny").users == 2
    served.unlink()
    assert load_data_set("tiny").users == 2


def test_a_missing_extra_is_not_blamed_on_the_download(served, monkeypatch):
    monkeypatch.setattr("coldstart_gym.data.tables.workbooks.is_workbook", lambda path: True)
    monkeypatch.setitem(sys.modules, "fastexcel", None)
    with pytest.raises(InputError, match=r"^fastexcel is not installed: .*excel.* folder$"):
        load_data_set("tiny")


@pytest.mark.parametrize("content", [ROWS.replace(b"4", b"2"), b"<html>moved</html>"])
def test_a_changed_download_is_refused(served, content):
    served.write_bytes(content)
    with pytest.raises(InputError, match=r"SHA-256 differs|delete it"):
        load_data_set("tiny")


def test_a_failed_download_says_what_to_do(served):
    served.unlink()
    with pytest.raises(InputError, match=r"tiny/tiny.csv in a folder that COLDSTART_DATA names, or use simulated"):
        load_data_set("tiny")


def test_a_local_copy_comes_first_and_may_be_in_any_order(served, tmp_path, monkeypatch):
    served.unlink()
    (tmp_path / "tiny").mkdir()
    (tmp_path / "tiny" / "tiny.csv").write_bytes(b"user;item;rating\r\nb;1;4\r\na;2;3\r\na;1;5\r\n")
    monkeypatch.setenv("COLDSTART_DATA", str(tmp_path))
    assert load_data_set("tiny").users == 2


@pytest.mark.parametrize("name", ["books", "shop"])
def test_the_embedded_models_were_fitted_on_nobody_who_is_met(shared_data, name):
    ratings = load_data_set(name)
    fitted = set(map(str, ratings.user_ids[is_fitted(ratings)]))
    assert 0.98 * len(fitted) < len(load_model(name).fitted_users.ids) <= len(fitted)
    for split in SPLITS:
        users = setting_for(f"ColdStart-{name.title()}-v0", users="real", split=split).users
        assert users.count > 200
        assert not fitted & set(map(str, users.ids))
