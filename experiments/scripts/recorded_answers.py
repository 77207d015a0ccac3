"""Measure what `coldstart fit --answers` gains on real users, beside appending the answers to the ratings.

    python -m coldstart_gym.experiments.scripts.recorded_answers RATINGS

A fifth of the users give the ratings. Half are interviewed, and answer from their own ratings. The rest judge the
models: each names three favourites, and the list is scored on the other items that they like.
In a second run tastes have moved on: a random fifth of the items is unknown to everybody but the raters.
"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from scipy.sparse import csr_array, vstack

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.agents import make_agent
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.data.record.answer_records import RecordedAnswer, RecordedInterview
from coldstart_gym.episodes import Episodes
from coldstart_gym.experiments.reporting.intervals import mean_interval
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.fitting import fit
from coldstart_gym.fitting.recorded import learn_from_interviews
from coldstart_gym.interfaces import Arrival, UserModel
from coldstart_gym.metrics import LIST_LENGTH, ndcg
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.users import ReplayedUsers

SPLIT = (0.2, 0.7)  # where the raters end, and where the interviewed users end
FORGOTTEN_SHARE = 0.2
QUESTIONS = 10
FAVOURITES = 3
GROUPS = 2  # they play no part in the recommendations


def interview_users(model: UserModel, ratings: csr_array) -> list[RecordedInterview]:
    """What the server would record of users who answer `QUESTIONS` single questions from their `ratings`."""
    taste_model = model.part(TasteModel)
    rows = np.arange(ratings.shape[0])
    agent = make_agent("taste", taste_model, QUESTIONS)
    episodes = Episodes.begin(taste_model, QUESTIONS, len(rows))
    *_, state = episodes.play(agent.act, ReplayedUsers(taste_model, ratings), rows, rows)
    ids = model.item_ids[model.questions.items[state.questions, 0]]
    interviews = []
    for row in rows:
        pairs = zip(ids[row], state.answers[row].tolist(), strict=True)
        turns = [[RecordedAnswer(str(item), "", Arrival.ASKED, answer)] for item, answer in pairs]
        interviews.append(RecordedInterview(str(row), model.answers, turns))
    return interviews


def with_answers_appended(ratings: Ratings, model: UserModel, interviews: list[RecordedInterview]) -> Ratings:
    """The tempting way: each interview becomes a user, and each answer about a known item a rating."""
    cells = []
    for row, interview in enumerate(interviews):
        for (answer,) in interview.turns:
            if answer.value != model.questions.unknown_answer:
                cells.append((answer.value, row, model.catalogue.position(answer.item)))
    values, rows, items = np.array(cells).T
    positions = rows.astype(np.int64), items.astype(np.int64)
    appended = csr_array((values.astype(np.float32), positions), shape=(len(interviews), ratings.items))
    matrix = vstack([ratings.matrix, appended], format="csr")
    return replace(ratings, matrix=matrix, user_ids=np.arange(matrix.shape[0]).astype(object), has_user_ids=False)


def judge(model: UserModel, ratings: csr_array, asked: Ints, seed: int) -> tuple[Floats, Floats]:
    """For each user who likes enough items: NDCG@10, and how many of the ten are among the `asked` items."""
    rng = np.random.default_rng(seed)
    liked = ratings.copy()
    liked.data = model.questions.is_liking(liked.data)
    relevant = liked.toarray()
    relevant = relevant[relevant.sum(1) > FAVOURITES]
    named = np.zeros_like(relevant)
    for row in range(len(relevant)):
        named[row, rng.choice(np.flatnonzero(relevant[row]), FAVOURITES, replace=False)] = True
    beliefs = model.part(TasteModel).beliefs_from(csr_array(named) * model.questions.best_answer)
    scores = np.where(named, -np.inf, beliefs.scores(np.arange(model.items)))
    top = np.argpartition(-scores, LIST_LENGTH, axis=1)[:, :LIST_LENGTH]
    return ndcg(scores, relevant & ~named), np.isin(top, asked).sum(1).astype(np.float64)


def without_items(ratings: csr_array, items: Ints) -> csr_array:
    """The `ratings` of users who know none of these items."""
    cells = ratings.tocoo()
    kept = ~np.isin(cells.col, items)
    return csr_array((cells.data[kept], (cells.row[kept], cells.col[kept])), ratings.shape)


def compare(
    ratings: Ratings, first: FittedModel, interviewed: csr_array, judges: csr_array, seed: int
) -> list[list[str]]:
    """A row for each way of refitting the `first` model of the `ratings`. Changes are paired by judge."""
    interviews = interview_users(first, interviewed)
    counts = np.bincount([first.catalogue.position(turn[0].item) for one in interviews for turn in one.turns])
    most_asked = np.argsort(-counts, kind="stable")[:QUESTIONS]
    models = {
        "the ratings alone": first,
        "answers appended": fit(with_answers_appended(ratings, first, interviews), GROUPS, seed),
        "fit --answers": learn_from_interviews(first, interviews, lambda _: None),
    }
    first_scores, _ = judge(first, judges, most_asked, seed)
    rows = []
    for name, model in models.items():
        scores, shown = judge(model, judges, most_asked, seed)
        change = mean_interval(scores - first_scores)
        rows.append([name, f"{len(scores):,}", f"{scores.mean():.3f}", f"{change:+.3f}", f"{mean_interval(shown):.2f}"])
    return rows


def main(ratings: Annotated[Path, typer.Argument(help="Anything that `coldstart fit` reads.")], seed: int = 0) -> None:
    """Compare the ways of refitting, with tastes as they are and after they have moved on."""
    data = read_ratings(ratings)
    rng = np.random.default_rng(seed)
    raters, interviewed, judges = np.split(rng.permutation(data.users), [int(share * data.users) for share in SPLIT])
    first_ratings = data.select_users(raters)
    first = fit(first_ratings, GROUPS, seed)
    assert isinstance(first, FittedModel)
    forgotten = rng.choice(data.items, int(FORGOTTEN_SHARE * data.items), replace=False)
    cases = {"as they are": data.matrix, "with forgotten items": without_items(data.matrix, forgotten)}
    for case, later in cases.items():
        print_table(
            ["model", "judges", "NDCG@10", "change", "of the ten most asked, in the top ten"],
            compare(first_ratings, first, later[interviewed], later[judges], seed),
            title=f"{len(raters):,} raters and {len(interviewed):,} interviews, {case}",
        )


if __name__ == "__main__":
    typer.run(main)
