from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import InputError, load_model
from coldstart_gym._util.archive import read_archive, write_archive
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.envs.features import question_features
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments import evaluate_setting
from coldstart_gym.experiments.suite.recommend import TASKS

# For `books`. A question's logit is its like rate, plus ten times the root of its popularity over the turns left.
STORED = Path(__file__).parents[1] / "formats" / "policy-2.npz"


@pytest.mark.parametrize("budget", [1, 30])
@pytest.mark.parametrize("askable", [None, np.arange(1000, 1100)], ids=["trained on", "other items"])
def test_a_stored_policy_scores_any_askable_item_by_its_features(askable, budget):
    model = load_model("books") if askable is None else load_model("books").replace(askable=askable)
    features = question_features(model)
    logits = features[:, -1] + 10 * features[:, -3] / budget
    state = Episodes.begin(model, budget, 1).state(np.arange(1))
    state.mask[0, logits.argmax()] = 0
    runners_up = np.sort(logits)[::-1][1:4]  # some items tie
    agent = make_agent(STORED, model, budget)
    np.testing.assert_allclose(logits[agent.act(state)], runners_up[:1], rtol=1e-6)
    np.testing.assert_allclose(logits[agent.screen(state, 3)[0]], runners_up, rtol=1e-6)


def test_a_batch_shares_work_only_between_users_in_the_same_state():
    setting = setting_for("ColdStart-Books-v0")
    agent = make_agent("distilled", setting.model, 3)
    users = np.arange(200)
    episodes = Episodes.begin(setting.model, 3, len(users))
    episodes.mask[::7, agent.act(episodes.state(users))[0]] = 0
    for state in episodes.play(agent.act, setting.users, setting.users.panel(len(users), 0).cohort, users):
        logits = np.where(state.mask, agent.network.logits(state), -np.inf)
        np.testing.assert_allclose(logits[users, agent.act(state)], logits.max(1), atol=1e-4)


def test_it_is_refused_for_other_tastes_or_answers():
    for other in ("shop", "netflix-8", load_model("books", answers="likes")):
        with pytest.raises(InputError, match="trained on another model"):
            make_agent(STORED, other)


def test_every_missing_or_mangled_array_gets_a_clear_error(tmp_path):
    meta, arrays = read_archive(STORED, "policy", 2)
    for name, array in arrays.items():
        others = {other: value for other, value in arrays.items() if other != name}
        for mangled in ({}, {name: array * np.nan}, {name: array[:-1]}, {name: array.astype(str)}):
            write_archive(tmp_path / "policy.npz", "policy", 2, meta, others | mangled)
            with pytest.raises(InputError, match="damaged policy file"):
                make_agent(tmp_path / "policy.npz", "books")


@pytest.mark.parametrize("task", TASKS.values(), ids=TASKS)
@pytest.mark.slow
def test_distilled_keeps_up_with_taste_on_every_task(task):
    setting = setting_for(task.env_id, split="validation", **task.keywords)
    taste = make_agent("taste", setting.model, 25).aimed_at(setting.task.items)
    results = evaluate_setting(setting, {"distilled": "distilled", "taste": taste, "random": "random"}, sample=600)
    assert results.difference("distilled", "random").low > 0
    assert results.difference("distilled", "taste").mean > -0.3 * results["taste"].gain.mean
    assert results["distilled"].repeated == 0


def test_distilled_shows_screens_and_asks_questions_in_one_interview():
    interview = Interview(make_agent("distilled", "books", budget=3))
    shown = interview.ask_many(8)
    interview.answer_many(shown, liked=shown[:1])
    assert len({*shown, interview.ask()}) == 9
