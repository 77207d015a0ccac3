"""Compare the vector from two screens with the fold-in of `implicit`'s ALS. docs/results/vectors.md has the results.

python -m coldstart_gym.experiments.scripts.against_als RATINGS --factors 64
"""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import typer
from scipy.sparse import csr_array

from coldstart_gym import fit_vectors
from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents import State, make_agent
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.backtest.recommenders.als import Als, as_implicit_matrix
from coldstart_gym.experiments.reporting.intervals import mean_interval
from coldstart_gym.fitting.benchmark import MAX_ASKABLE
from coldstart_gym.fitting.training_set import indicator
from coldstart_gym.interfaces import Scores
from coldstart_gym.metrics import ndcg
from coldstart_gym.users import ReplayedUsers

TRAINING_SHARE = 0.7
LIKED_FROM = 3.5  # stars
SCREENS = 2
TILES = 12


def compare(data: Ratings, factors: int, regularization: float, alpha: float) -> dict[str, tuple[Floats, Floats]]:
    """For each way of asking, the NDCG@10 of each held-out user under our vector, and under the fold-in of ALS."""
    likes = indicator(data.matrix, data.chosen | (data.matrix.data >= LIKED_FROM))
    shuffled = np.random.default_rng(0).permutation(data.users)
    training, new = np.split(shuffled, [int(TRAINING_SHARE * data.users)])
    als = Als(likes[training]).fitted(factors, regularization, alpha)

    # Every second of the most liked items may be shown. All others are judged.
    shown = np.argsort(-likes[training].sum(axis=0), kind="stable")[1::2][:MAX_ASKABLE]
    judged = np.setdiff1d(np.arange(data.items), shown)
    relevant = likes[new][:, judged].toarray() > 0
    model = fit_vectors(data.matrix[training], als.item_factors, askable=shown.tolist(), chosen=data.chosen)
    cohort = np.arange(len(new))

    def judge(vectors: Scores | None) -> Floats:
        return np.asarray(ndcg(vectors @ als.item_factors[judged].T, relevant)[relevant.any(axis=1)])

    def after(turn: Callable[[State], Ints]) -> tuple[Floats, Floats]:
        episodes = Episodes.begin(model, SCREENS, len(new), screen=TILES)
        list(episodes.play(turn, ReplayedUsers(model, data.matrix[new]), cohort, cohort))
        users, tiles = np.nonzero(model.questions.is_liking(episodes.answers))
        cells = users, model.askable[episodes.questions[users, tiles]]
        taps = csr_array((np.ones(len(users)), cells), (len(new), data.items))
        folded = als.recalculate_user(cohort, as_implicit_matrix(taps))
        folded[np.diff(taps.indptr) == 0] = als.user_factors.mean(axis=0)  # a vector of zeros would rank nothing
        return judge(episodes.beliefs.vectors()), judge(folded)

    def most_liked(state: State) -> Ints:
        tiles = shown[state.questions.shape[1] :][:TILES]
        return np.tile(np.searchsorted(model.askable, tiles), (len(new), 1))

    return {"vector": after(make_agent("vector", model, SCREENS).turn), "most liked": after(most_liked)}


def main(ratings: Path, factors: int = 64, regularization: float = 30, alpha: float = 5) -> None:
    """Print both NDCGs, and their paired difference."""
    for tiles, (ours, theirs) in compare(read_ratings(ratings), factors, regularization, alpha).items():
        figures = f"ours {ours.mean():.3f}, ALS {theirs.mean():.3f}, difference {mean_interval(ours - theirs):+.3f}"
        print(f"tiles by {tiles}, {len(ours):,} users: {figures}")


if __name__ == "__main__":
    typer.run(main)
