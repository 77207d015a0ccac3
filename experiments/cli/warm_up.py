"""Small runs of each feature, which leave its kernels compiled in the cache."""

from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np

from coldstart_gym import fit, load_model
from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.agents.browse import Recommender
from coldstart_gym.agents.serving.batch import HistoryRecommender
from coldstart_gym.agents.serving.recommendations import list_maker
from coldstart_gym.agents.serving.search import ItemSearch
from coldstart_gym.browse import Visits, news_site
from coldstart_gym.data.datasets.made_up_films import made_up_films
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.envs.ids import setting_for
from coldstart_gym.envs.observations import OBSERVATIONS
from coldstart_gym.experiments import browse, evaluate, evaluate_setting
from coldstart_gym.experiments.backtest import Protocol, run_backtest
from coldstart_gym.experiments.training.practice import sample
from coldstart_gym.fitting.held_out import replay_users
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.tastes.model import TasteModel

BUDGET = 3  # the shortest at which the planners simulate interviews
USERS = 16
FILMS = 80
VIEWERS = 600
GROUPS = 4
TILES = 4
VISITS = 1000
SMALL_MODEL = "jester-4"


def warm_environments() -> None:
    """Single and vector environments, with each observation and kind of answer."""
    variants: list[dict[str, Any]] = [{"observation": layout} for layout in OBSERVATIONS]
    variants += [{"answers": kind} for kind in ("stars", "likes", "pairs")]
    variants += [{"reward": "confidence"}]
    for variant in variants:
        for mode in ("sync", "vector_entry_point"):
            envs = gym.make_vec("ColdStart-v0", 2, mode, model=SMALL_MODEL, budget=BUDGET, **variant)
            envs.reset(seed=0)
            for action in range(BUDGET + 2):
                envs.step(np.full(2, action))
            envs.close()
    for screen, patience in ((1, None), (2, 2)):
        envs = gym.make_vec("ColdStart-Books-v0", 2, budget=BUDGET, screen=screen, patience=patience, copy=False)
        envs.reset(seed=0)
        for _ in range(BUDGET + 2):
            envs.step(envs.action_space.sample())


def warm_agents() -> None:
    """The agents, in the evaluator and in an interview."""
    evaluate(SMALL_MODEL, ["random", "tree", "cbb", "uct", "fixed", "greedy", "lookahead"], BUDGET, USERS)
    evaluate("jester-8", ["distilled"], BUDGET, USERS)
    evaluate("books", ["distilled", "most-rated"], BUDGET, USERS, screen=2)
    sample(
        np.zeros((1, 2), np.float32), np.ones((1, 2), np.int8), np.zeros((1, 1))
    )  # a student's questions in training
    _interview(Interview(make_agent("greedy", load_model(SMALL_MODEL), BUDGET)))


def warm_feeds() -> None:
    """The made-up feed and one of real users, with their agents."""
    ratings, items = made_up_films(FILMS, VIEWERS)
    agents = [
        "ask-k:k=1:ridge=1",
        "thompson:exploration=1:ridge=1",
        "farsighted:price=1:curiosity=1:k=1:exploration=0:ridge=1",
    ]
    made_up = setting_for("ColdStart-Feed-v0", groups=GROUPS, budget=BUDGET, screen=1)
    evaluate_setting(made_up, [*agents, "uct:turns=20"], sample=USERS)
    real = setting_for("ColdStart-Feed-v0", ratings=ratings, items=items, budget=BUDGET, screen=TILES)
    evaluate_setting(real, agents, sample=USERS)
    gym.make("ColdStart-Feed-v0", groups=GROUPS, budget=BUDGET, screen=TILES, observation="belief").reset(seed=0)


def warm_fitted_models() -> None:
    """Fitting ratings and choices, and all that `interview`, `serve`, `recommend` and a replay do with the result."""
    ratings, items = made_up_films(FILMS, VIEWERS)
    for chosen in (False, True):
        model = fit(ratings, GROUPS, items=items, chosen=chosen)
        evaluate(model, ["greedy", "taste"], BUDGET, USERS)
        interview = Interview(make_agent("taste", model, BUDGET))
        interview.tell_many(model.item_ids[:2])
        for topics in (False, True):
            tiles = interview.ask_many(TILES, topics=topics)
            interview.answer_many(tiles, liked=tiles[:1])
        _interview(interview)
        ItemSearch(model.catalogue).find(model.catalogue.label(0), 1)
        _find_candidates(model)
        histories = read_ratings(ratings, chosen=chosen).matrix
        list(HistoryRecommender(model).for_many(histories, 3))
        model.part(TasteModel).recommend(histories, 3)
        for missing in ("unseen", "fill"):
            users = replay_users(model, ratings, missing=missing, new_users=True)
            evaluate(model, ["greedy"], BUDGET, users, sample=USERS)
        users.ratings(users.panel(USERS, 0).cohort, np.arange(2))


def warm_backtest() -> None:
    """Every default method and recommender, and the flows."""
    ratings, items = made_up_films(FILMS, VIEWERS)
    run_backtest(ratings, Protocol(folds=2, item_splits=1, test_users=USERS), budget=BUDGET, groups=GROUPS, items=items)


def warm_click_logs() -> None:
    """Learning from visits, recommending pages, and comparing the agents."""
    visits, site = news_site(VISITS)
    recommender = Recommender.fit(visits, site)
    recommender.update(Visits.from_paths([["/", "/sport"]]))
    recommender.recommend(["/", "/sport"], 5)
    browse.compare(visits, site, periods=1)


def _find_candidates(model: UserModel) -> None:
    """As a list does in a large catalogue."""
    beliefs = model.beliefs(1)
    is_open = np.ones(model.items, np.bool_)
    list_maker(model).candidate_index.scored(lambda items: beliefs.scores(items)[0], is_open, np.arange(1), 3)


def _interview(interview: Interview) -> None:
    while not interview.done:
        interview.answer(interview.ask(), 1)
    interview.explain(3)


FEATURES: dict[str, Callable[[], None]] = {
    "environments": warm_environments,
    "agents": warm_agents,
    "feeds": warm_feeds,
    "fitted": warm_fitted_models,
    "backtest": warm_backtest,
    "browse": warm_click_logs,
}
