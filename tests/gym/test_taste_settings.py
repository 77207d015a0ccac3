import json
import re
from dataclasses import asdict, fields
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import InputError, TasteSettings, fit, load_model
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.experiments import evaluate
from coldstart_gym.models.tastes.model import TasteModel

ROOT = Path(__file__).parents[2]
NAMES = [setting.name for setting in fields(TasteSettings)]
FORMAT_2_VALUES = json.loads(files("coldstart_gym.models.tastes").joinpath("format_2_settings.json").read_text())


def test_fit_takes_settings_and_the_file_keeps_them(film_ratings, tmp_path):
    fit(film_ratings, 2, settings={"rank": 5, "shortlist": 7}).save(tmp_path / "model.npz")
    model = load_model(tmp_path / "model.npz")
    assert model.tastes.settings == TasteSettings(rank=5, shortlist=7)
    assert model.tastes.rank == 5
    assert make_agent("taste", model).shortlist == 7


def test_the_command_takes_settings(command, cinema, tmp_path):
    cinema[0].to_csv(tmp_path / "ratings.csv", index=False)
    arguments = ["fit", tmp_path / "ratings.csv", "--groups", 2, "--out", tmp_path / "model.npz"]
    command(*arguments, "--set", "rank=4", "--set", "novelty-power=0.25")
    assert load_model(tmp_path / "model.npz").tastes.settings == TasteSettings(rank=4, novelty_power=0.25)
    for mistake, message in [("rank", "such as rank=16"), ("rnak=4", "closest are rank"), ("rank=0", "from 1 to 128")]:
        with pytest.raises(SystemExit, match=message):
            command(*arguments, "--set", mistake)


def test_a_setting_that_changes_the_scores_changes_the_fingerprint(film_ratings):
    plain, novel = (fit(film_ratings, 2, settings={"novelty_power": power}) for power in (0, 0.5))
    assert not np.allclose(*(model.beliefs(1).scores(np.arange(60)) for model in (plain, novel)))
    assert plain.fingerprint != novel.fingerprint
    assert plain.taste_model.fingerprint != novel.taste_model.fingerprint
    assert plain.fingerprint == fit(film_ratings, 2, settings=TasteSettings(novelty_power=0.0)).fingerprint


@pytest.mark.parametrize("name", ["books", "shop", "model-tastes-1.npz", "model-tastes-2.npz"])
def test_a_model_without_stored_settings_opens_with_the_frozen_ones(name):
    model = load_model(ROOT / "tests" / "formats" / name if name.endswith(".npz") else name)
    settings = model.part(TasteModel).tastes.settings
    assert json.loads(json.dumps(asdict(settings))) == FORMAT_2_VALUES
    assert settings.dense_from == 0.4 != TasteSettings().dense_from


def test_added_items_keep_the_settings(cinema):
    ratings, items = cinema
    model = fit(ratings, 2, items=items[:156], settings={"rank": 6})
    assert model.add_items(items).tastes.settings == TasteSettings(rank=6)


def test_every_setting_is_read():
    folders = ("coldstart_gym", "agents")
    source = "".join(path.read_text() for folder in folders for path in (ROOT / folder).rglob("*.py"))
    assert set(NAMES) <= set(re.findall(r"settings\.(\w+)", source))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rank": 2.5}, "rank must be a whole number"),
        ({"novelty_power": float("nan")}, "novelty_power must be a number from 0 to 1"),
        ({"novelty_power": "0.1"}, "novelty_power must be a number"),
        ({"prior_history_weights": [1, 2]}, r"shape \(6, 13\)"),
        ({"novelty": 0}, "closest are novelty_power"),
        ("rank=4", "a TasteSettings or a dict"),
    ],
)
def test_bad_settings_are_refused_before_anything_is_read(settings, message):
    with pytest.raises(InputError, match=message):
        fit("no such file.csv", settings=settings)


def test_an_independent_model_takes_no_settings(film_ratings):
    with pytest.raises(InputError, match="independent"):
        fit(film_ratings, 2, independent=True, settings={"rank": 4})


@pytest.mark.parametrize("seed", range(6))
def test_settings_at_the_ends_of_their_ranges_give_a_working_model(cinema, seed):
    rng = np.random.default_rng(seed // 2)
    numbers = [setting for setting in fields(TasteSettings) if not isinstance(setting.default, tuple)]
    settings = {setting.name: setting.metadata["range"][(rng.integers(2) + seed) % 2] for setting in numbers}
    ratings, items = cinema
    model = fit(ratings[ratings.user < 200], 2, items=items, askable=items.item[:80].tolist(), settings=settings)
    interview = Interview(make_agent("taste", model, 8))
    interview.tell_many({"0021": 5, "0025": 5, "0000": 1})
    shown = interview.ask_many(4)
    interview.answer_many(shown, liked=shown[:1])
    interview.answer(interview.ask(), 4)
    assert len(set(interview.recommend(5))) == 5
    scores = evaluate(model.taste_model, ["taste"], 3, sample=20)["taste"].measures["score"]
    assert not np.isinf(scores).any()
    beliefs = model.taste_model.beliefs(1)
    beliefs.update(np.array([3]), np.array([5.0]))
    assert np.isfinite([beliefs.scores(np.arange(160)), beliefs.ratings(np.arange(160))]).all()
