"""Every model goes through an environment, an `Interview` and the server, and means the same by the same answers."""

import pickle
import re
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from scipy.sparse import csr_array

from coldstart_gym import InputError
from coldstart_gym.agents import Agent, Interview, make_agent
from coldstart_gym.agents.registry import default_agent
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate
from coldstart_gym.fitting.linear import fit_linear_model
from coldstart_gym.fitting.training_set import TrainingSet
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.questions import SKIPPED
from coldstart_gym.tasks import Recommend
from coldstart_gym.users import ReplayedUsers

KINDS = ["groups", "correlated groups", "tastes", "fitted", "linear", "vectors", "own"]
BUDGET = 3
TILES = 3


class LastOpen(Agent):
    """The least that a user can write."""

    def act(self, state):
        return state.mask.shape[1] - 1 - state.mask[:, ::-1].argmax(axis=1)


def own_model():
    """The manual's example, which writes only the methods that a model must have."""
    page = (Path(__file__).parents[1] / "docs/guides/custom.md").read_text()
    namespace = globals()  # where pickle will look for its classes
    exec(
        re.search(r"^```python\n(.*?)^```", page, re.DOTALL | re.MULTILINE)[1].replace("model = ", "sauces = "),
        namespace,
    )
    return namespace["sauces"]


@pytest.fixture(scope="module", params=KINDS)
def model(request, small, with_tastes, with_vectors, film_ratings):
    """One of each kind. Each leaves some items unasked, by which recommendations are judged."""
    askable = np.arange(0, 60, 2)
    fitted = with_tastes.replace(askable=askable)
    training = TrainingSet(fitted.catalogue, fitted.questions, film_ratings.astype(np.float32), np.arange(60))
    makers = {
        "groups": lambda: small.replace(answers="stars", unseen=True),
        "correlated groups": lambda: fitted.group_model,
        "tastes": lambda: fitted.part(TasteModel),
        "fitted": lambda: fitted,
        "linear": lambda: fit_linear_model(training, askable),
        "vectors": lambda: with_vectors,
        "own": own_model,
    }
    return makers[request.param]()


@pytest.fixture(scope="module")
def users(model):
    """They know most items, and rate them at random."""
    rng = np.random.default_rng(0)
    shape = (40, model.items)
    return ReplayedUsers(model, csr_array(rng.integers(1, 6, shape) * (rng.random(shape) < 0.7)))


def new_interview(model):
    return Interview(make_agent(default_agent(model), model, BUDGET))


def answered(model, answers):
    """Beliefs about one user for each of `answers` to question 0."""
    beliefs = model.beliefs(len(answers))
    beliefs.reset(np.arange(len(answers)))
    beliefs.update(np.zeros(len(answers), np.int64), np.array(answers))
    return beliefs


def assert_alike(beliefs, row, interview):
    items = np.arange(interview.model.items)
    np.testing.assert_allclose(beliefs.scores(items)[row], interview.beliefs.scores(items)[0], atol=1e-4)
    np.testing.assert_allclose(beliefs.summary()[row], interview.belief, atol=1e-4)


def test_a_skip_or_a_reset_leaves_the_prior(model):
    best = model.questions.best_answer
    beliefs = answered(model, [SKIPPED, best, best])
    beliefs.reset(np.array([1]))
    for values in (beliefs.summary(), beliefs.scores(np.arange(model.items))):
        np.testing.assert_allclose(values[0], values[1], atol=1e-6)
        assert not np.allclose(values[0], values[2], atol=1e-4)


def test_selected_beliefs_are_a_copy_or_are_refused(model):
    items = np.arange(model.items)
    beliefs = answered(model, model.questions.values[[0, -1]])
    if not beliefs.can_select:
        with pytest.raises(InputError, match="cannot be copied"):
            beliefs.select(np.array([0]))
        return
    before = beliefs.scores(items).copy()
    selected = beliefs.select(np.array([1, 1, 0]))
    np.testing.assert_allclose(selected.scores(items), before[[1, 1, 0]], atol=1e-6)
    selected.update(np.ones(3, np.int64), np.full(3, model.questions.best_answer))
    np.testing.assert_array_equal(beliefs.scores(items), before)


def test_the_fingerprint_stays_through_use_and_copying(model):
    before = model.fingerprint
    new_interview(model).ask_many(TILES)
    del model.fingerprint  # so that it is worked out again
    assert model.fingerprint == pickle.loads(pickle.dumps(model)).fingerprint == before


@pytest.mark.parametrize("screen", [1, TILES])
def test_a_turn_means_the_same_in_episodes_and_in_an_interview(model, users, screen):
    cohort = np.arange(8)
    questions = np.tile(np.arange(2 * screen).reshape(2, 1, screen), (1, len(cohort), 1))
    episodes = Episodes.begin(model, BUDGET, len(cohort), screen=screen)
    for turn in questions:
        episodes.ask(turn if screen > 1 else turn[:, 0].copy(), users, cohort)
    for user in cohort:
        interview = new_interview(model)
        for turn in questions[:, user]:
            ids = model.item_ids[model.askable[turn]]
            answers = users.answer(np.full(screen, user), turn)
            if screen > 1:
                interview.answer_many(ids, liked=ids[model.questions.is_liking(answers)])
            else:
                interview.answer(ids[0], answers[0] if np.isfinite(answers[0]) else None)
        assert_alike(episodes.beliefs, user, interview)
        assert_alike(episodes.beliefs, user, Interview.from_json(interview.agent, interview.to_json()))


def test_a_history_means_the_same_in_a_batch_and_in_an_interview(model):
    worst, best = model.questions.values[[0, -1]]
    items = np.sort(model.askable[:3])
    histories = csr_array(([best, worst, best, best], [*items, items[0]], [0, 3, 3, 4]), (3, model.items))
    beliefs = model.beliefs_from(histories)
    for user in range(3):
        interview = new_interview(model)
        own = histories[[user]]
        interview.tell_many(dict(zip(model.item_ids[own.indices], own.data.tolist(), strict=True)))
        items = np.arange(model.items)
        np.testing.assert_allclose(beliefs.scores(items)[user], interview.beliefs.scores(items)[0], atol=1e-4)


def test_a_reason_weighs_what_its_answer_adds_to_the_score(model):
    interview = new_interview(model)
    first, second, third = model.item_ids[model.askable[2:5]]
    interview.tell(first)
    interview.answer_many([second, third], liked=[second])
    reasons = [(entry, reason) for entry in interview.explain(5, variety=0) for reason in entry.reasons]
    assert reasons
    for entry, reason in reasons:
        without = Interview.from_json(interview.agent, interview.to_json())
        without.remove(reason.item)
        score = without.beliefs.scores(np.array([model.catalogue.position(entry.item)])).item()
        assert reason.weight == pytest.approx(entry.score - score, abs=1e-4)


@pytest.mark.parametrize("screen", [1, TILES])
def test_it_plays_an_environment_and_the_evaluator(model, users, screen):
    name = default_agent(model)
    unasked = model.item_ids[np.setdiff1d(np.arange(model.items), model.askable)]
    env = gym.make("ColdStart-Recommend-v0", model=model, users=users, held_back=unasked, budget=BUDGET, screen=screen)
    check_env(env.unwrapped, skip_render_check=True)
    agent = make_agent(name, env.unwrapped.model, BUDGET * screen)
    observation, _ = env.reset(seed=0)
    for turn in range(BUDGET):
        observation, reward, done, _, _ = env.step(agent.predict(observation)[0])
        assert done == (turn == BUDGET - 1)
    assert 0 <= reward <= 1

    results = evaluate(model, [name, "likeliest"], BUDGET, users, task=Recommend(model, users), screen=screen)
    for label in (name, "likeliest"):
        assert (np.diff(np.sort(results[label].questions)) > 0).all()


def test_it_conducts_an_interview(model):
    interview = new_interview(model)
    before = interview.beliefs.scores(np.arange(model.items)).copy()
    shown = interview.ask_many(TILES)
    interview.answer_many(shown, liked=shown[:1])
    asked = interview.ask()
    interview.answer(asked, model.questions.best_answer)
    favourite = next(item for item in model.item_ids[model.askable] if item not in (*shown, asked))
    interview.tell(favourite)

    liked = {shown[0], asked, favourite}
    listed = interview.explain(5)
    assert asked not in shown
    assert len({entry.item for entry in listed} - liked) == 5
    assert set() < {reason.item for entry in listed for reason in entry.reasons} <= liked
    for _ in range(3):
        interview.undo()
    np.testing.assert_allclose(interview.beliefs.scores(np.arange(model.items)), before, atol=1e-6)


@pytest.mark.parametrize("given", ["default", "instance", "class"])
def test_the_server_asks_and_recommends_what_an_interview_does(model, given):
    from fastapi.testclient import TestClient

    from coldstart_gym.agents.serving.web import create_app

    agent = {"default": None, "instance": LastOpen(model, BUDGET), "class": LastOpen}[given]
    interview = new_interview(model) if agent is None else Interview(LastOpen(model, BUDGET))

    def call(route, **body):
        response = client.post(f"/v1/{route}", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def ids(cards):
        return [card["id"] for card in cards]

    with TestClient(create_app(model, agent=agent, budget=BUDGET, screens=2, tiles=TILES)) as client:
        assert client.get("/").status_code == client.get("/v1/model").status_code == 200
        reply = call("start", tiles=TILES)
        shown = ids(reply["questions"])
        assert shown == list(map(str, interview.ask_many(TILES)))
        interview.answer_many(shown, liked=shown[:1])
        reply = call("answer", state=reply["state"], screen={"shown": shown, "liked": shown[:1]})

        [asked] = ids(reply["questions"])
        assert asked == str(interview.ask())
        worst = model.questions.values[0]
        interview.answer(asked, worst)
        reply = call("answer", state=reply["state"], answers=[{"item": asked, "answer": worst}])

        listed = call("recommend", state=reply["state"], count=5)
        assert ids(listed["recommendations"]) == list(map(str, interview.recommend(5)))
        assert listed.get("vector") == (None if interview.vector is None else interview.vector.tolist())
        assert shown[0] not in ids(call("recommend-from-history", history=[{"item": shown[0]}])["recommendations"])
