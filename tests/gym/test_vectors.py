"""The model that is fitted to a recommender's own vectors."""

import json
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from coldstart_gym import InputError, fit_vectors, load_model
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate
from coldstart_gym.models.vectors.observations import Observations
from coldstart_gym.users import ReplayedUsers

TRAINING = slice(0, 500)
NEW = slice(500, None)


class Towers:
    """A recommender whose vectors are the truth about 900 users and 80 items, and the stars that those users gave."""

    rng = np.random.default_rng(0)
    users = rng.normal(size=(900, 4)) * [3, 2, 1, 0.5] + [1, 0, 0, 2]
    items = rng.normal(0, 0.3, (80, 4)).astype(np.float32)
    biases = rng.normal(0, 0.5, 80).astype(np.float32)
    scores = users @ items.T + biases
    seen = scores + rng.normal(size=scores.shape) > 0.3
    stars = csr_array(seen * rng.normal(2.8 + 0.8 * scores, 0.6).round().clip(1, 5))


@pytest.fixture(scope="module")
def model():
    return fit_vectors(
        Towers.stars[TRAINING],
        Towers.items,
        user_vectors=Towers.users[TRAINING],
        biases=Towers.biases,
        askable=range(0, 80, 2),
    )


@pytest.fixture(scope="module")
def tables():
    """The same as frames, with ids of text and rows in another order."""
    entries = Towers.stars[TRAINING].tocoo()
    item_ids = np.array([f"sku-{item}" for item in range(80)])
    ratings = pd.DataFrame({"user": entries.row + 1000, "item": item_ids[entries.col], "rating": entries.data})
    items = pd.DataFrame(Towers.items, item_ids).add_prefix("e").reset_index(names="item")
    users = pd.DataFrame(Towers.users, np.arange(900) + 1000).add_prefix("e").reset_index(names="user_id")
    biases = pd.DataFrame({"item": item_ids, "bias": Towers.biases})
    return {"ratings": ratings, "item_vectors": items[::-1], "user_vectors": users[::-1], "biases": biases[::-1]}


def interview_of(model):
    return Interview(make_agent("vector", model, 5))


def after_two_screens(model, ratings):
    rows = np.arange(ratings.shape[0])
    episodes = Episodes.begin(model, 2, len(rows), screen=12)
    list(episodes.play(make_agent("vector", model, 2).turn, ReplayedUsers(model, ratings), rows, rows))
    return episodes


@pytest.mark.parametrize("count", [2, 9])
def test_the_posterior_is_that_of_a_kalman_filter(count):
    rng = np.random.default_rng(count)
    loadings = rng.normal(size=(12, 4)).astype(np.float32)
    users = rng.permutation(np.repeat([0, 2], count))
    seen = Observations(users, rng.integers(0, 12, len(users)), rng.normal(size=len(users)), rng.random(len(users)))
    priors = rng.normal(size=(3, 4))
    means, covariances = priors.copy(), np.tile(np.eye(4), (3, 1, 1))
    for user, row, residual, precision in zip(*seen, strict=True):
        spread = covariances[user] @ loadings[row]
        gain = spread / (loadings[row] @ spread + 1 / precision)
        means[user] += gain * (residual - loadings[row] @ means[user])
        covariances[user] -= np.outer(gain, spread)
    np.testing.assert_allclose(seen.posterior_means(loadings, 3, priors), means, atol=1e-6)
    np.testing.assert_allclose(seen.posterior_covariances(loadings, 3), covariances, atol=1e-5)


def test_the_list_is_ranked_by_the_vector_and_the_given_items(model):
    interview = interview_of(model)
    np.testing.assert_allclose(interview.vector, Towers.users[TRAINING].mean(axis=0), atol=0.05)
    shown = interview.ask_many(6)
    interview.answer_many(shown, liked=shown[:2])
    interview.tell(1)
    interview.answer(interview.ask(), 2)
    scores = Towers.items @ interview.vector + Towers.biases
    np.testing.assert_allclose(interview.beliefs.scores(np.arange(80))[0], scores, atol=1e-5)
    listed = interview.recommend(10, variety=0)
    rest = set(range(80)) - {answer.item for answer in interview.answers if answer.is_opinion}
    assert listed == sorted(rest, key=lambda item: -scores[item])[:10]


def test_two_screens_and_a_history_find_the_vector_in_the_users_own_space(model):
    def error(vectors):
        return np.square(vectors - Towers.users[NEW]).sum(axis=1).mean()

    before = error(model.parameters.mean)
    assert error(after_two_screens(model, Towers.stars[NEW]).beliefs.vectors()) < 0.35 * before
    assert error(model.beliefs_from(Towers.stars[NEW]).vectors()) < 0.35 * before


def test_likes_and_dislikes_move_an_items_neighbour_apart(model):
    slopes = Towers.items * [3, 2, 1, 0.5]
    neighbour = np.argsort(-slopes @ slopes[0])[:2].max()
    scores = []
    for stars in (1, None, 5):
        interview = interview_of(model)
        if stars:
            interview.answer(0, stars)
        scores.append(interview.beliefs.scores(np.array([neighbour])).item())
    assert scores == sorted(set(scores))


def test_a_favourite_is_the_reason_and_adventure_leans_to_rare_items(model):
    interview = interview_of(model)
    interview.tell(3)
    assert {reason.item for entry in interview.explain(5) for reason in entry.reasons} == {3}
    familiar, rare = (model.popularity[interview.recommend(adventure=level, variety=0)].mean() for level in (0, 1))
    assert rare < familiar


def test_the_agent_asks_better_than_chance_in_the_evaluator(model):
    users = ReplayedUsers(model, Towers.stars[NEW])
    results = evaluate(model, ["vector", "random"], 3, users)
    assert results.difference("vector", "random").low > 0


def test_an_environment_replays_only_users_that_the_fit_has_not_seen(model):
    env = gym.make("ColdStart-Recommend-v0", model=model, ratings=Towers.stars, users="real", budget=2, screen=4)
    agent = make_agent("vector", env.unwrapped.model, 2)
    for seed in range(5):
        observation, _ = env.reset(seed=seed)
        for _ in range(2):
            observation, reward, done, _, info = env.step(agent.predict(observation)[0])
        assert done
        assert 0 <= reward <= 1
        assert int(info["user"]) >= NEW.start


def test_it_is_saved_whole_and_its_noise_is_in_its_fingerprint(model, tmp_path):
    model.save(tmp_path / "model.npz")
    loaded = load_model(tmp_path / "model.npz")
    assert loaded.fingerprint == model.fingerprint
    histories = Towers.stars[NEW]
    np.testing.assert_array_equal(loaded.beliefs_from(histories).vectors(), model.beliefs_from(histories).vectors())
    noisier = replace(model.parameters, noise=model.parameters.noise._replace(tap=99))
    assert model.replace(parameters=noisier).fingerprint != model.fingerprint


def test_an_added_item_is_scored_by_its_vector_and_can_be_a_favourite(model, caplog):
    grown = model.add_items(embeddings={100: 3 * Towers.items[5]}).with_biases({100: 0.25})
    interview = interview_of(grown)
    before = interview.beliefs.scores(np.array([5, 80]))[0]
    assert before[1] == pytest.approx(3 * Towers.items[5] @ interview.vector + 0.25, abs=1e-5)
    interview.tell(100)
    assert interview.beliefs.scores(np.array([5])).item() > before[0]
    renamed = model.add_items({0: "A new title", 101: "A title alone"})
    assert (renamed.items, renamed.titles[0]) == (80, "A new title")
    assert "left out 1 new item(s), which have no vector" in caplog.text


def test_tables_are_matched_by_id_whatever_their_order(tables, model):
    fitted = fit_vectors(**tables)
    order = [int(item.removeprefix("sku-")) for item in fitted.item_ids]
    np.testing.assert_array_equal(fitted.item_vectors, Towers.items[order])
    np.testing.assert_array_equal(fitted.parameters.biases, Towers.biases[order])
    np.testing.assert_allclose(fitted.parameters.mean, model.parameters.mean, atol=1e-5)


def test_items_without_a_vector_are_left_out_and_those_without_ratings_are_kept(tables):
    vectors = {f"sku-{item}": Towers.items[item] for item in range(1, 80)} | {"new": Towers.items[0]}
    lines = []
    fitted = fit_vectors(tables["ratings"], vectors, exclude_items=["sku-1"], report=lines.append)
    assert set(fitted.item_ids) == set(vectors) - {"sku-1"}
    assert "left out 1 of 79 rated items, which have no vector" in lines


def test_a_row_of_totals_is_no_item(tables):
    vectors = tables["item_vectors"]
    totals = vectors.sum(numeric_only=True).to_frame().T.assign(item="Total")
    assert set(fit_vectors(tables["ratings"], pd.concat([vectors, totals])).item_ids) == set(vectors["item"])


def test_items_that_the_item_file_lacks_are_unpublished(tables):
    listed = pd.DataFrame({"item": [f"sku-{item}" for item in range(40)], "title": [f"Thing {n}" for n in range(40)]})
    fitted = fit_vectors(**tables, items=listed)
    assert (
        set(fitted.item_ids[fitted.askable]) == set(fitted.item_ids[fitted.catalogue.published]) == set(listed["item"])
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"item_vectors": Towers.items}, "item_vectors must say whose each row is"),
        ({"item_vectors": {"other": [1, 2]}}, "use the same ids in both"),
        ({"item_vectors": {f"sku-{item}": [0, 0, 0, 0] for item in range(80)}}, "all zeros"),
        ({"user_vectors": {1000 + user: [user, 1] for user in range(500)}}, "have 2 numbers, and the item vectors 4"),
        ({"user_vectors": {1000: [1, 2, 3, 4]}}, "the fit needs 20"),
        ({"user_vectors": {1000 + user: [1, 2, 3, 4] for user in range(500)}}, "all users have the same vector"),
        ({"biases": {"sku-0": 1}}, "have a vector but no bias"),
        ({"groups": 4}, "has no keyword groups"),
    ],
)
def test_a_mistake_is_named(tables, changes, message):
    with pytest.raises(InputError, match=message):
        fit_vectors(**tables | changes)


def test_the_commands_fit_extend_and_recommend(tables, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, table in tables.items():
        table.to_csv(f"{name}.csv", index=False)
    fit = [
        "fit-vectors",
        "ratings.csv",
        "item_vectors.csv",
        "--user-vectors",
        "user_vectors.csv",
        "--biases",
        "biases.csv",
    ]
    assert "wrote model.npz" in command(*fit)
    with pytest.raises(SystemExit, match="exists"):
        command(*fit)
    tables["item_vectors"][:1].assign(item="new").to_csv("new.csv", index=False)
    assert "added 1 new item" in command("add-items", "model.npz", "--embeddings", "new.csv")
    interview = interview_of(load_model("model.npz"))
    interview.tell("sku-3")
    printed = json.loads(command("recommend", "model.npz", "--like", "sku-3", "--json"))
    assert [entry["item"] for entry in printed["recommendations"]] == interview.recommend(10)


def test_the_api_returns_the_vector(model):
    from fastapi.testclient import TestClient

    from coldstart_gym.agents.serving.web import create_app

    interview = interview_of(model)
    interview.tell(3, 5)
    with TestClient(create_app(model)) as client:
        history = [{"item": "3", "answer": 5}]
        replies = [client.post("/v1/recommend-from-history", json={"history": history}).json()]
        state = client.post("/v1/start", json={"history": history}).json()["state"]
        replies.append(client.post("/v1/recommend", json={"state": state}).json())
    for reply in replies:
        assert reply["vector"] == interview.vector.tolist()


def test_on_real_purchases_two_screens_rank_better_than_the_fold_in_of_als(shared_data):
    from coldstart_gym.experiments.reporting.intervals import mean_interval
    from coldstart_gym.experiments.scripts.against_als import compare

    results = compare(read_ratings(shared_data / "retail" / "transactions.csv.gz"), 32, 30, 5)
    ours, theirs = results["vector"]
    assert mean_interval(ours - theirs).low > 0
    assert mean_interval(ours - results["most liked"][0]).low > 0
