"""How fast the environments and the agents are, each beside a baseline timed in the same run."""

import importlib.util
import time
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.threads import single_threaded
from coldstart_gym.agents.groups.uct import paper_turns
from coldstart_gym.agents.registry import make_agent
from coldstart_gym.agents.serving.interview import Interview
from coldstart_gym.experiments.bench.sb3 import sb3_rates
from coldstart_gym.experiments.evaluation.evaluator import evaluate
from coldstart_gym.experiments.evaluation.results import Result
from coldstart_gym.models.groups.model import GroupModel

ROUNDS = 15
BUDGET = 5
AGENT_BUDGET = 10
STEPS = 10_000  # of a single environment in a round
TASTE_STEPS = 500  # the same where users have tastes
BOOKS_EPISODES = 3  # of each environment in a round
UCT_TURNS = 40_000_000  # about three seconds

Workload = Callable[[], int]  # does some work, and says how many steps that was


class Rate(NamedTuple):
    """Steps, turns or questions a second."""

    task: str
    per_second: float
    baseline: str = ""
    baseline_per_second: float = np.nan

    @property
    def ratio(self) -> float:
        """How many times as fast as the baseline."""
        return self.per_second / self.baseline_per_second


def measure_rates(model: GroupModel, num_envs: int = 1024) -> Iterator[Rate]:
    """Every benchmark, in turn."""
    options: dict[str, Any] = {"model": model, "budget": BUDGET}
    cartpole, step, turn = _race(_steps("CartPole-v1"), _steps("ColdStart-v0", **options), _turns(model))
    yield Rate("gym.make: steps", step, "CartPole-v1", cartpole)
    yield Rate("Interview with greedy: turns", turn, "CartPole-v1", cartpole)

    singles: dict[str, tuple[str, dict[str, Any]]] = {
        "ColdStart-Books-v0": ("ColdStart-Books-v0", {}),
        "ColdStart-Shop-v0 with screens of 8": ("ColdStart-Shop-v0", {"screen": 8}),
    }
    ours = [_steps(env_id, TASTE_STEPS, **rules) for env_id, rules in singles.values()]
    cartpole, *rates = _race(_steps("CartPole-v1"), *ours)
    for name, rate in zip(singles, rates, strict=True):
        yield Rate(f"gym.make, {name}: steps", rate, "CartPole-v1", cartpole)

    variants: dict[str, dict[str, Any]] = {
        "full": {},
        "full, no copy": {"copy": False},
        "belief": {"observation": "belief"},
    }
    ours = [_vector_steps("ColdStart-v0", num_envs, **variant, **options) for variant in variants.values()]
    cartpole, *rates = _race(_vector_steps("CartPole-v1", num_envs), *ours)
    for name, rate in zip(variants, rates, strict=True):
        yield Rate(f"{num_envs:,} environments, {name}: steps", rate, "vector CartPole", cartpole)

    books = _vector_steps("ColdStart-Books-v0", num_envs, episodes=BOOKS_EPISODES)
    cartpole, rate = _race(_vector_steps("CartPole-v1", num_envs), books)
    yield Rate(f"{num_envs:,} environments, ColdStart-Books-v0: steps", rate, "vector CartPole", cartpole)

    one_core, rate = _race(_on_one_core(books), books)
    yield Rate(f"{num_envs:,} environments, ColdStart-Books-v0, all cores: steps", rate, "one core", one_core)

    for row in sb3_rates(model) if importlib.util.find_spec("sb3_contrib") else ():
        task = f"SB3 adapter, {row['num_envs']} environments{', masks' * row['masks']}: steps"
        yield Rate(task, row["adapter"], "DummyVecEnv", row["dummy"])

    yield Rate("uct: simulated users", _mean_turns(model, BUDGET) * _questions(model, "uct", BUDGET))
    greedy, uct = (_questions(model, agent, AGENT_BUDGET) for agent in ("greedy", "uct"))
    yield Rate(f"greedy at budget {AGENT_BUDGET}: questions", greedy, "uct", uct)


def _race(*workloads: Workload) -> list[float]:
    """Each one's median rate. They take turns, so that a busy moment slows them alike."""
    rates = np.empty((ROUNDS, len(workloads)))
    for lap, index in np.ndindex(rates.shape):
        start = time.perf_counter()
        rates[lap, index] = workloads[index]() / (time.perf_counter() - start)
    return list(np.median(rates, axis=0))


def _on_one_core(workload: Workload) -> Workload:
    def run() -> int:
        with single_threaded(), one_blas_thread():
            return workload()

    return run


def _steps(env_id: str, count: int = STEPS, **options: Any) -> Workload:
    env: Any = gym.make(env_id, **options)
    env.reset(seed=0)
    env.action_space.seed(0)
    actions = [env.action_space.sample().tolist() for _ in range(count)]

    def run() -> int:
        for action in actions:
            _, _, terminated, truncated, _ = env.step(action)
            if terminated or truncated:
                env.reset()
        return len(actions)

    return run


def _vector_steps(env_id: str, num_envs: int, episodes: int = 60, **options: Any) -> Workload:
    """The call that only resets an episode takes time, but counts as no step."""
    envs: Any = gym.make_vec(env_id, num_envs, **options)
    envs.reset(seed=0)
    calls = episodes * (getattr(envs, "budget", BUDGET) + 1)
    actions = np.random.default_rng(0).integers(envs.single_action_space.n, size=(calls, num_envs))
    return lambda: actions.size - sum(int(np.count_nonzero(envs.step(row)[2])) for row in actions)


def _turns(model: GroupModel) -> Workload:
    """Whole interviews, their construction included."""
    agent = make_agent("greedy", model, AGENT_BUDGET)
    questions = model.questions
    typical = questions.from_ratings(model.mean[0, questions.items].clip(*questions.scale))
    if questions.implicit:
        typical = typical.round()
    answers = {}
    for ids, answer in zip(model.item_ids[questions.items].tolist(), typical.tolist(), strict=True):
        if len(ids) == 2:
            answers[tuple(ids)] = ids[0] if answer == 1 else ids[1]
        else:
            answers[ids[0]] = answer

    def run() -> int:
        for _ in range(200):
            interview = Interview(agent)
            while not interview.done:
                item = interview.ask()
                interview.answer(item, answers[item])
        return 200 * AGENT_BUDGET

    return run


def _questions(model: GroupModel, agent: str, budget: int) -> float:
    """Questions a second in the evaluator."""
    users = max(1, int(UCT_TURNS / budget / _mean_turns(model, budget))) if agent == "uct" else 20_000
    result: Result = evaluate(model, [agent], budget, users, workers=1)[agent]
    return 1 / result.seconds_per_question


def _mean_turns(model: GroupModel, budget: int) -> float:
    return sum(paper_turns(model, left) for left in range(1, budget + 1)) / budget
