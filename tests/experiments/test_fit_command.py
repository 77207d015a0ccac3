import json
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

from coldstart_gym import InputError, load_model
from coldstart_gym._util.archive import write_archive
from coldstart_gym.experiments.cli.main import app


@pytest.fixture(autouse=True)
def shop(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    rows = [f"u{u},00{i},{2 + 2 * ((u + i) % 2) + rng.integers(-1, 2)}\n" for u in range(60) for i in range(8)]
    (tmp_path / "ratings.csv").write_text("user,item,rating\n" + "".join(rows))
    (tmp_path / "items.csv").write_text("key,text\n" + "".join(f"00{i},[red]$x$\x1b[2J{i}\n" for i in range(8)))
    (tmp_path / "users.csv").write_text("user,side\n" + "".join(f"u{u},{'LR'[u % 2]}\n" for u in range(60)))
    (tmp_path / "orders.csv").write_text("user,item\n" + "".join(f"{u},{u % 8}\n" for u in range(60)))
    (tmp_path / "ask.txt").write_text("003\n004\n")


def run(arguments):
    return CliRunner().invoke(app, ["fit", *arguments.split()], catch_exceptions=False)


def test_it_reports_and_writes_a_model_whose_titles_stay_text():
    result = run("ratings.csv --groups 2 --items items.csv --item-id key --title text --out shop.npz")
    assert "read 480 ratings from 1 to 5: 60 users, 8 items" in result.stderr
    assert "held-out RMSE" in result.stdout and "8 of 8 items askable" in result.stdout
    assert "[red]$x$" in result.stdout and "\x1b[2J" not in result.stdout
    assert load_model("shop.npz").item_ids[7] == "007"


def test_a_private_column_reaches_the_model_file_only_if_it_is_named(tmp_path):
    rows = "".join(f"00{i},Mug {i},Zeta Imports,{'ab'[i % 2]}\n" for i in range(8))
    (tmp_path / "export.csv").write_text("sku,title,supplier,category\n" + rows)
    assert "kept out of the model: supplier" in run("ratings.csv --groups 2 --items export.csv").stderr
    CliRunner().invoke(app, ["add-items", "model.npz", "export.csv"], catch_exceptions=False)
    assert b"Zeta" not in (tmp_path / "model.npz").read_bytes()
    run("ratings.csv --groups 2 --items export.csv --attributes supplier")
    assert list(load_model("model.npz").catalogue.attributes.labels) == ["supplier"]


def test_json_with_labels_contexts_and_askable_items():
    result = run("ratings.csv --labels users.csv --label side --users users.csv --context 2 --askable ask.txt --json")
    figures = json.loads(result.stdout)
    assert (figures["group_sizes"], figures["askable"], figures["contexts"]) == ([30, 30], 2, 2)
    assert figures["held_out_rmse"] < figures["one_group_rmse"]
    assert load_model("model.npz").contexts["R"][1] > 0.9


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ratings.csv --groups 16", "too few"),
        ("orders.csv --force", "no user has more than one item"),
        ("missing.csv", "cannot read missing.csv"),
        ("ratings.csv --out ratings.csv", "one of the input files"),
        (". --out ratings.csv", "not a model file"),
        ("ratings.csv --out routes.npz", "not a model file"),
        ("ratings.csv --out mine.npz", "not a model file"),
        ("ratings.csv --out nowhere/model.npz", "folder that exists"),
        ("ratings.csv --context side", "--users"),
    ],
)
def test_a_failed_fit_changes_no_file(tmp_path, arguments, message):
    run("ratings.csv --groups 2 --independent")
    write_archive(tmp_path / "routes.npz", "routes", 1, {}, {})
    np.savez(tmp_path / "mine.npz", matrix=np.eye(2))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(InputError, match=message):
        run(arguments)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def write_ratings(path, users, seed=0, items=20):
    """Each user rates about half of the items. More users only add rows to those of fewer."""
    rng = np.random.default_rng(seed)
    rows = [f"{u},{i},{rng.integers(1, 6)}\n" for u in range(users) for i in range(items) if rng.random() < 0.5]
    Path(path).write_text("user,item,rating\n" + "".join(rows))
    return rows


def test_a_model_is_replaced_by_one_of_the_same_or_grown_ratings():
    def refit(arguments):
        run(f"{arguments} --independent --groups 2")
        return load_model("model.npz").origin

    write_ratings("a.csv", 60)
    refit("a.csv")
    assert "choices" in refit("a.csv --chosen --liked 4")
    write_ratings("a.csv", 70)
    assert "70 users" in refit("a.csv")
    Path("a.csv").write_text("user,item,rating\n" + "".join(write_ratings("a.csv", 80)[::-1]))
    assert "80 users" in refit("a.csv")
    write_ratings("next_month.csv", 90)
    assert "90 users" in refit("next_month.csv")


@pytest.mark.parametrize(
    ("path", "users", "seed"),
    [("other.csv", 60, 1), ("other.csv", 200, 1), ("a.csv", 30, 0)],
    ids=["same ids", "same ids and larger", "cut short"],
)
def test_a_model_of_other_data_is_replaced_only_by_force(path, users, seed):
    write_ratings("a.csv", 60)
    run("a.csv --independent --groups 2")
    before = Path("model.npz").read_bytes()
    write_ratings(path, users, seed)
    with pytest.raises(InputError, match=r"a model of other data .*--force"):
        run(f"{path} --independent --groups 3")
    assert Path("model.npz").read_bytes() == before
    run(f"{path} --independent --groups 3 --force")
    assert load_model("model.npz").groups == 3


def test_a_model_without_a_record_of_its_users_is_replaced_only_by_one_of_as_many_ratings():
    write_ratings("a.csv", 60)
    run("a.csv --independent --groups 2")
    load_model("model.npz").replace(fitted_users=None).save("model.npz")  # as format 1 has it
    write_ratings("fewer.csv", 30)
    with pytest.raises(InputError, match="--force"):
        run("fewer.csv --independent --groups 3")
    run("a.csv --independent --groups 3")
    assert load_model("model.npz").groups == 3


def test_a_model_that_was_not_fitted_here_or_does_not_open_is_kept(small):
    small.save("shop.npz")
    Path("broken.npz").write_bytes(Path("shop.npz").read_bytes()[:-100])
    for out in "shop.npz", "broken.npz":
        with pytest.raises(InputError, match="--force"):
            run(f"ratings.csv --groups 2 --independent --out {out}")


def test_the_scale_and_what_is_liked_reach_the_model():
    run("ratings.csv --groups 2 --independent --scale 0,6 --liked 3 --exclude-items 003,004")
    model = load_model("model.npz")
    assert (list(model.questions.levels), model.questions.liked_from) == ([0, 1, 2, 3, 4, 5, 6], 3)
    assert model.items == 6


def test_two_contexts_are_combined():
    Path("users.csv").write_text("user,side,plan\n" + "".join(f"u{u},{'LR'[u % 2]},{u // 30}\n" for u in range(60)))
    run("ratings.csv --groups 2 --independent --users users.csv --context side --context plan")
    assert set(load_model("model.npz").contexts) == {"L|0", "L|1", "R|0", "R|1"}


@pytest.mark.parametrize("name", ["compare", "reproduce", "backtest ratings.csv", "browse compare"])
def test_a_folder_that_cannot_be_made_is_refused_before_the_work(command, name):
    with pytest.raises(SystemExit, match=r"ask\.txt is a file; give --out a folder"):
        command(*name.split(), "--out", "ask.txt/results")


def test_a_catalogue_alone_is_fitted_and_then_replaced_only_by_a_fit_of_the_same_shop(tmp_path):
    for name, start in (("mugs.csv", "00"), ("other.csv", "x")):
        (tmp_path / name).write_text(
            "sku,title,category\n" + "".join(f"{start}{i},Item {i},{'ab'[i % 2]}\n" for i in range(8))
        )
    printed = run("--items mugs.csv").stdout
    assert "guessed from the catalogue (category), with no ratings" in printed
    assert "wholly a guess" in printed and "held-out" not in printed
    assert load_model("model.npz").item_ids[7] == "007"
    with pytest.raises(InputError, match="another catalogue"):
        run("--items other.csv")
    assert json.loads(run("ratings.csv --groups 2 --items mugs.csv --json").stdout)["prior_share"] == 0
    with pytest.raises(InputError, match="a model of real ratings"):
        run("--items mugs.csv")
