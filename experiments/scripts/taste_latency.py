"""Time the taste model with 20,000 items: the turns of an interview, and a batch of known histories.

    python -m coldstart_gym.experiments.scripts.taste_latency

If `implicit` is installed, its ALS recalculates the same users and recommends to them, for comparison.
"""

import time
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec

import numpy as np
from scipy.sparse import csr_array, csr_matrix
from threadpoolctl import threadpool_limits

from coldstart_gym.agents import Interview, make_agent
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.catalogue.attributes import Attributes
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.fitting.tastes import fit_tastes, well_known_items
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.questions import make_questions

ITEMS = 20_000
TRAINING_USERS = 20_000
DRAWS = 60  # of an item by each user; repeats count once
GENRES = 20

INTERVIEWS = 40
BUDGET = 25
HISTORIES = 10_000
ALS_FACTORS = 64
REPEATS = 3


def made_up_ratings(users: int, rng: np.random.Generator) -> csr_array:
    """[users, ITEMS] stars. Popularity has a long tail, and each user takes half of their items from one genre."""
    items = (ITEMS * rng.random((users, DRAWS)) ** 3).astype(np.int64)
    items[:, ::2] += rng.integers(GENRES, size=(users, 1)) - items[:, ::2] % GENRES
    ratings = csr_array(
        (np.ones(items.size, np.float32), (np.arange(users).repeat(DRAWS), items.ravel())), (users, ITEMS)
    )
    ratings.data = rng.choice(5, ratings.nnz, p=[0.05, 0.1, 0.25, 0.35, 0.25]).astype(np.float32) + 1
    return ratings


def made_up_catalogue(rng: np.random.Generator) -> Catalogue:
    """Each item has a genre and a title of three short words."""
    titles = [" ".join("".join(rng.choice(list("abcdefghijklmnopq"), 3)) for _ in range(3)) for _ in range(ITEMS)]
    genres = [(f"genre {item % GENRES}",) for item in range(ITEMS)]
    return Catalogue(range(ITEMS), titles, Attributes(labels={"genres": genres}))


def time_turns(model: TasteModel, rng: np.random.Generator) -> None:
    """Print the median and the 99th percentile of each call. The first interview only warms up."""
    agent = make_agent("taste", model, BUDGET)

    def turn(interview: Interview) -> None:
        interview.answer(interview.ask(), int(rng.integers(6)) or None)
        interview.recommend(10)

    calls: dict[str, Callable[[Interview], object]] = {
        "ask, answer and recommend(10)": turn,
        "to_json and from_json": lambda interview: Interview.from_json(agent, interview.to_json()),
    }
    seconds = np.zeros((len(calls), INTERVIEWS + 1, BUDGET, 2))
    for number in range(INTERVIEWS + 1):
        interview = Interview(agent)
        for step in range(BUDGET):
            for row, call in enumerate(calls.values()):
                seconds[row, number, step] = _timed(partial(call, interview))
    rows = []
    for name, timings in zip(calls, 1000 * seconds[:, 1:], strict=True):
        figures = [*np.percentile(timings[..., 0], [50, 99]), np.median(timings[..., 1])]
        rows.append((name, *(f"{figure:.2f} ms" for figure in figures)))
    headers = ["call", "median", "99th percentile", "median processor time"]
    print_table(headers, rows, title=f"{ITEMS:,} items, {model.tastes}")


def time_histories(model: TasteModel, training: csr_array, histories: csr_array) -> None:
    """Print the best of a few times that ten recommendations for each of the `histories` take."""
    calls: dict[str, Callable[[], object]] = {"taste": lambda: model.recommend(histories, 10)}
    if find_spec("implicit"):
        from implicit.als import AlternatingLeastSquares

        with threadpool_limits(1, "blas"):  # as it asks; it has threads of its own
            als = AlternatingLeastSquares(ALS_FACTORS, iterations=2, random_state=0, use_gpu=False)
            als.fit(csr_matrix(training), show_progress=False)
        users = np.arange(histories.shape[0])
        matrix = csr_matrix(histories)
        calls[f"implicit's ALS, {ALS_FACTORS} factors"] = lambda: als.recommend(users, matrix, recalculate_user=True)

    rows = []
    for name, call in calls.items():
        # Each may use whichever number of BLAS threads suits it.
        timings = []
        for blas_threads in (1, None):
            with threadpool_limits(blas_threads, "blas"):
                timings += [_timed(call) for _ in range(REPEATS)]
        rows.append((name, *(f"{seconds:.2f} s" for seconds in min(timings))))
    print_table(["recommender", "time", "processor time"], rows, title=f"{histories.shape[0]:,} known histories")


def _timed(call: Callable[[], object]) -> tuple[float, float]:
    """The seconds that pass, and those that the processor spends."""
    start = time.perf_counter()
    processor_start = time.process_time()
    call()
    return time.perf_counter() - start, time.process_time() - processor_start


def main() -> None:
    """Fit a model to made-up ratings, and time it."""
    rng = np.random.default_rng(0)
    training = made_up_ratings(TRAINING_USERS, rng)
    catalogue = made_up_catalogue(rng)
    questions = make_questions("stars", well_known_items(training), unseen=True)
    model = TasteModel(fit_tastes(training, catalogue, questions).arrays(), catalogue, questions)
    time_turns(model, rng)
    time_histories(model, training, made_up_ratings(HISTORIES, rng))


if __name__ == "__main__":
    main()
