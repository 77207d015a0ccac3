"""Amazon Toys, Amazon Sports and CiteULike: their layouts, and the checks on their files."""

import gzip
import hashlib
import http.server
import threading
from functools import partial

import pytest

from coldstart_gym import InputError
from coldstart_gym.data.datasets.sparse_sets import SPARSE_SETS, load_sparse_set

FILES = {
    "toys": [b"7 3 1\n9 3 12 3\n", b'{"1": [4, 2], "3": [2]}'],
    "papers": [b"2 0 2\n1 1\n", b"2 1 0\n0\n1 1\n", b"graphs\nbayes\n"],
}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """A folder of small files in the published layouts, behind a server on loopback, with an empty download cache."""
    folder = tmp_path / "served"
    folder.mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        for name, contents in FILES.items():
            hashes = {}
            for file, content in zip(SPARSE_SETS[name].files, contents, strict=True):
                (folder / file).write_bytes(content)
                hashes[file] = hashlib.sha256(content).hexdigest()
            source = SPARSE_SETS[name]._replace(address=f"http://127.0.0.1:{server.server_port}/", files=hashes)
            monkeypatch.setitem(SPARSE_SETS, name, source)
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("COLDSTART_DATA", raising=False)
        yield folder
        server.shutdown()


def test_amazon_lines_begin_with_the_user(served):
    ratings, catalogue = load_sparse_set("toys")
    assert ratings.user_ids.tolist() == [7, 9]
    assert catalogue.ids.tolist() == ratings.item_ids.tolist() == [1, 3, 12]
    assert ratings.matrix.toarray().tolist() == [[1, 1, 0], [0, 1, 1]]
    assert catalogue.attributes.labels["labels"] == [("label 4", "label 2"), ("label 2",), ()]


def test_citeulike_lines_begin_with_a_count(served):
    ratings, catalogue = load_sparse_set("papers")
    assert ratings.matrix.toarray().tolist() == [[1, 0, 1], [0, 1, 0]]
    assert catalogue.attributes.labels["tags"] == [("bayes", "graphs"), (), ("bayes",)]


def test_a_changed_download_is_refused(served):
    (served / "users.dat").write_bytes(b"1 0\n")
    with pytest.raises(InputError, match="SHA-256 differs"):
        load_sparse_set("papers")


def test_a_local_copy_may_be_gzipped_and_is_checked_too(served, tmp_path, monkeypatch):
    monkeypatch.setenv("COLDSTART_DATA", str(tmp_path))
    (tmp_path / "amazon").mkdir()
    local = tmp_path / "amazon" / "Toys_and_Games.txt.gz"
    (served / local.stem).unlink()
    for wrong in (gzip.compress(b"7 3\n"), gzip.compress(FILES["toys"][0])[:-9], b"<html>"):
        local.write_bytes(wrong)
        with pytest.raises(InputError, match="delete it, and fetch it again"):
            load_sparse_set("toys")
    local.write_bytes(gzip.compress(FILES["toys"][0]))
    assert load_sparse_set("toys").ratings.users == 2


@pytest.mark.parametrize(
    ("name", "shape"), [("toys", (19_412, 11_924)), ("sports", (35_598, 18_357)), ("papers", (5_551, 16_980))]
)
def test_the_published_sets_have_their_published_sizes(shared_data, name, shape):
    assert load_sparse_set(name).ratings.matrix.shape == shape
