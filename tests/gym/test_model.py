import hashlib
import http.server
import io
import pickle
import threading
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import GroupModel, InputError, load_model
from coldstart_gym._util.archive import atomic_write, read_archive, write_archive
from coldstart_gym.data.datasets import paper
from coldstart_gym.data.datasets.synthetic import synthetic_netflix
from coldstart_gym.data.models import EMBEDDED
from coldstart_gym.models.stored import FORMAT_VERSION

ONES = np.ones((2, 3))


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"variance": [[1, 1, 1], [1, 0, 1]]}, r"variance\[1, 1\] is 0"),
        ({"mean": [[1, np.nan, 1], [1, 1, 1]]}, r"mean\[0, 1\] is nan"),
        ({"mean": [1, 2, 3]}, "groups, items"),
        ({"variance": np.ones((3, 2))}, "shape"),
        ({"prior": [0, 0]}, "all zero"),
        ({"item_ids": [7, "7", 8]}, "differ"),
        ({"titles": ["one"]}, "1 titles for 3 items"),
        ({"titles": {0: "a", 1: "b", 2: "c"}}, "not a mapping"),
        ({"mean": ONES * 1j}, "complex"),
        ({"askable": [0, 3]}, "askable"),
        ({"askable": [1, 1]}, "each once"),
        ({"unseen": True}, "seen-rates"),
        ({"answers": "essays"}, "one of"),
        ({"histogram": np.ones((2, 3, 5))}, "levels"),
    ],
)
def test_a_bad_model_names_the_cause(changes, cause):
    with pytest.raises(InputError, match=cause):
        GroupModel(**{"mean": ONES, "variance": ONES} | changes)


def test_an_item_with_a_missing_title_goes_by_its_id():
    model = GroupModel(ONES, ONES, titles=["Heat", None, np.nan])
    assert [model.catalogue.title(position) for position in range(3)] == ["Heat", "1", "2"]


def test_load_model_names_an_ordinary_mistake(small, saved):
    with pytest.raises(InputError, match="not ndarray"):
        load_model(ONES)
    with pytest.raises(InputError, match="`coldstart fit` makes one"):
        load_model(saved("user,item,rating\n"))
    with pytest.raises(InputError, match="of ratings, which cannot take chosen"):
        load_model(small, answers="chosen")
    with pytest.raises(InputError, match="of choices, which cannot take stars"):
        load_model(small.replace(answers="chosen"), answers="stars")


def test_a_model_owns_its_arrays():
    mean = ONES.copy()
    model = GroupModel(mean, ONES)
    mean[0, 0] = 9
    assert model.mean[0, 0] == 1
    with pytest.raises(ValueError, match="read-only"):
        pickle.loads(pickle.dumps(model)).mean[0, 0] = 9


def test_a_saved_model_comes_back_whole(small, tmp_path):
    model = small.replace(levels=[1, 3, 5], histogram=np.random.default_rng(0).random((4, 30, 3)), answers="stars")
    model.save(tmp_path / "shop")
    loaded = load_model(tmp_path / "shop")
    np.testing.assert_equal(loaded.entries(), model.entries())
    assert loaded.fingerprint == model.fingerprint != small.fingerprint
    assert [path.name for path in tmp_path.iterdir()] == ["shop"]


def test_the_first_format_still_opens():
    model = load_model(Path(__file__).parents[1] / "formats" / "model-1.npz")
    assert (list(model.item_ids), list(model.titles)) == (["007", "7", 8], ["One", "Zwölf", ""])
    assert (model.mean[1, 2], model.prior[0], model.contexts["north"][0], model.histogram[0, 0, 1]) == (
        5,
        0.75,
        0.5,
        0.5,
    )
    assert (model.answers, model.unseen, list(model.askable)) == ("stars", True, [2, 0])


def test_a_newer_or_foreign_file_is_refused(tmp_path):
    write_archive(tmp_path / "new.npz", "model", 2, {}, {})
    write_archive(tmp_path / "policy.npz", "policy", 1, {}, {})
    np.savez(tmp_path / "pickled.npz", meta=np.array([{}], object))
    for name, cause in (("new", "newer"), ("policy", "is a policy file"), ("pickled", "damaged"), ("none", "neither")):
        with pytest.raises(InputError, match=cause):
            load_model(tmp_path / f"{name}.npz")


def test_a_claimed_size_is_never_allocated(tmp_path):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (10**12,)})
    for content, compression in ((header.getvalue(), zipfile.ZIP_STORED), (bytes(10**7), zipfile.ZIP_DEFLATED)):
        write_archive(tmp_path / "big.npz", "model", FORMAT_VERSION, {}, {})
        with zipfile.ZipFile(tmp_path / "big.npz", "a", compression) as archive:
            archive.writestr("mean.npy", content)
        with pytest.raises(InputError, match="more bytes than it holds"):
            load_model(tmp_path / "big.npz")


def test_damaged_bytes_give_an_error_or_the_same_model(small, tmp_path):
    path, rng = tmp_path / "model.npz", np.random.default_rng(0)
    small.save(path)
    whole = path.read_bytes()
    for trial in range(400):
        damaged = bytearray(whole[: rng.integers(1, len(whole))] if trial % 4 == 0 else whole)
        damaged[-rng.integers(1, min(len(damaged), 600 if trial % 2 else len(damaged)) + 1)] = rng.integers(256)
        path.write_bytes(damaged)
        try:
            assert load_model(path).fingerprint == small.fingerprint
        except InputError as error:
            assert "damaged" in str(error)


def test_a_well_formed_file_with_wrong_contents_is_refused_or_sound(small, tmp_path):
    small.save(tmp_path / "model.npz")
    meta, arrays = read_archive(tmp_path / "model.npz", "model", FORMAT_VERSION)
    odd_arrays = [np.array(-1), np.array(["x"]), np.full((4, 30), np.inf), np.arange(99), np.zeros((0, 4))]
    cases = [(meta, arrays | {name: odd}) for name in arrays for odd in odd_arrays]
    cases += [(meta | {name: odd}, arrays) for name in meta for odd in (None, 10**400, "x", [[]], {"a": 1})]
    refused = 0
    for case in cases:
        write_archive(tmp_path / "odd.npz", "model", FORMAT_VERSION, *case)
        try:
            assert np.isfinite(load_model(tmp_path / "odd.npz").answer_table).all()
        except InputError:
            refused += 1
    assert refused > len(cases) / 2


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "file").write_text("old")
    with pytest.raises(OSError, match=r"No space.*file"), atomic_write(tmp_path / "file") as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("file", "old")]


@pytest.mark.parametrize("name", EMBEDDED)
def test_an_embedded_model_says_where_it_comes_from(name):
    model = load_model(name)
    assert (model.name, model.groups, model.titles) == (name, int(name.split("-")[1]), None)
    assert ("synthetic" in model.origin) == name.startswith("netflix")


@pytest.mark.parametrize(("groups", "items"), [(4, 130), (8, 378), (16, 682), (32, 624)])
def test_the_generator_remakes_the_shipped_arrays(groups, items):
    shipped, made = load_model(f"netflix-{groups}"), synthetic_netflix(groups)
    np.testing.assert_allclose([made.mean, made.variance], [shipped.mean, shipped.variance], atol=2e-4)
    assert shipped.items == items and shipped.mean.min() >= 1 and shipped.mean.max() <= 5


@pytest.fixture
def mirror(tmp_path, monkeypatch):
    """A server on loopback that stands in for the authors' repository, with an empty download cache."""
    folder = tmp_path / "served"
    folder.mkdir()
    for name, text in {"mu_jester4.csv": b"-12,-3\n-10,-15\n", "sigma_jester4.csv": b"4,9\n16,25\n"}.items():
        (folder / name).write_bytes(text)
        monkeypatch.setitem(paper.HASHES, name, hashlib.sha256(text).hexdigest())
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        monkeypatch.setattr(paper, "ADDRESS", f"http://127.0.0.1:{server.server_port}/")
        monkeypatch.setattr("pooch.os_cache", lambda name: tmp_path / "cache")
        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        monkeypatch.delenv("COLDSTART_DATA", raising=False)
        yield folder
        server.shutdown()


def test_a_table_is_downloaded_once_with_its_quirks_undone(mirror):
    model = load_model("paper/jester-4")
    assert (model.mean.tolist(), model.variance.tolist()) == ([[2, -7], [0, 5]], [[4, 9], [16, 25]])
    (mirror / "mu_jester4.csv").unlink()
    assert load_model("paper/jester-4").fingerprint == model.fingerprint


def test_a_changed_download_is_refused(mirror):
    (mirror / "mu_jester4.csv").write_text("1,2\n3,4\n")
    with pytest.raises(InputError, match="SHA-256 differs"):
        load_model("paper/jester-4")


def test_a_failed_download_says_what_to_do(mirror):
    with pytest.raises(InputError, match=r"mu_netflix8.csv from http://127.*COLDSTART_DATA.*netflix-G"):
        load_model("paper/netflix-8")


def test_the_authors_tables_lie_on_their_scales(shared_data):
    for name in paper.NAMES:
        model = load_model(name)
        low, high = model.scale
        assert low + (high - low) / 3 < model.mean.mean() < high
    assert load_model("paper/goodreads-32").groups == 24
