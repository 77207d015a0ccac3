"""Nobody is tested who was trained on, and the model that is named is the one scored."""

import json

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from coldstart_gym import InputError, fit, load_model
from coldstart_gym.fitting.held_out import replay_users


@pytest.fixture(scope="module")
def everybody():
    rng = np.random.default_rng(0)
    mean = rng.choice([1.5, 4.5], (3, 30))
    user, item = np.nonzero(rng.random((300, 30)) < 0.6)
    rating = rng.normal(mean[user % 3, item], 0.7).round().clip(1, 5)
    return pd.DataFrame({"user": user, "item": item, "rating": rating})


@pytest.fixture(scope="module")
def model(everybody):
    """Fitted on users 0 to 199."""
    return fit(everybody[everybody.user < 200], 3, independent=True)


@pytest.fixture
def compare(command, model, tmp_path):
    def run(rows, *arguments):
        model.save(tmp_path / "model.npz")
        rows.to_csv(tmp_path / "replayed.csv", index=False)
        (row,) = json.loads(
            command("compare", *arguments, "--replay", tmp_path / "replayed.csv", "--agents", "greedy", "--json")
        )
        return row

    return run


@pytest.mark.parametrize("first_user", [0, 190, 200])
@pytest.mark.parametrize("missing", ["unseen", "fill"])
def test_only_new_users_meet_the_named_model(compare, everybody, model, tmp_path, first_user, missing):
    row = compare(everybody[everybody.user >= first_user], tmp_path / "model.npz", "--missing", missing)
    assert (row["users"], row["model_hash"]) == (100, model.fingerprint)
    assert row["accuracy"] > 0.85


def test_without_a_model_a_fifth_is_held_out(compare, everybody):
    assert compare(everybody)["users"] == 60


def test_training_users_alone_are_refused(compare, everybody, model, tmp_path):
    with pytest.raises(SystemExit, match="fitted on every one of these users"):
        compare(everybody[everybody.user < 20], tmp_path / "model.npz")
    with pytest.raises(InputError, match="fitted on every one"):
        gym.make("ColdStart-v0", model=model, replay=everybody[everybody.user < 200])


def test_a_user_is_recognised_by_id_or_by_ratings(everybody, model):
    other_ratings = everybody.assign(rating=6 - everybody.rating)
    other_ids = everybody.assign(user=everybody.user + 1000)
    assert replay_users(model, other_ratings).count == replay_users(model, other_ids).count == 100
    assert replay_users(model, other_ratings, new_users=True).count == 300


@pytest.mark.parametrize("spelling", ["{:04}", "{}.0"])
def test_a_user_is_recognised_however_their_number_is_spelled(everybody, model, spelling):
    later = everybody.assign(user=everybody.user.map(spelling.format), rating=6 - everybody.rating)
    assert replay_users(model, later).count == 100


def test_the_rows_of_a_matrix_are_no_ids(everybody):
    matrix = csr_array((everybody.rating, (everybody.user, everybody.item)))
    model = fit(matrix[:200], 3, independent=True)
    assert replay_users(model, matrix[200:]).count == replay_users(model, matrix[150:]).count == 100


def test_the_file_holds_no_id_in_clear(everybody, tmp_path):
    named = everybody.assign(user=[f"person{user}@example.org" for user in everybody.user])
    fit(named, 3, independent=True).save(tmp_path / "model.npz")
    assert b"example.org" not in (tmp_path / "model.npz").read_bytes()
    with pytest.raises(InputError, match="fitted on every one"):
        replay_users(load_model(tmp_path / "model.npz"), named)


@pytest.mark.parametrize(
    "spell",
    [
        "person{}@example.org".format,
        "+353 1 555 {:04}".format,
        lambda user: "".join("abcdefghij"[int(d)] for d in str(user)),
    ],
    ids=["email", "telephone", "name"],
)
def test_an_id_that_names_a_person_leaves_no_hash_to_test_a_guess_against(everybody, spell):
    named = everybody.assign(user=everybody.user.map(spell))
    model = fit(named[everybody.user < 200], 3, independent=True)
    assert not model.fitted_users.ids.size
    assert replay_users(model, named).count == 100
    later = named.assign(rating=6 - named.rating)
    with pytest.raises(InputError, match="no record of email addresses"):
        replay_users(model, later)
    assert replay_users(model, later[everybody.user >= 200], new_users=True).count == 100


def test_a_model_without_a_record_needs_the_users_vouched_for(everybody):
    rows = everybody.assign(item=everybody.item + 1)
    with pytest.raises(InputError, match="--new-users"):
        replay_users(load_model("jester-4"), rows)
    assert replay_users(load_model("jester-4"), rows, new_users=True).count == 300
