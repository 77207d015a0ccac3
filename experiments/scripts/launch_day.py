"""Measure a fit without ratings, and how ratings and recorded answers improve it, on replayed real users.

    python -m coldstart_gym.experiments.scripts.launch_day screens RATINGS
    python -m coldstart_gym.experiments.scripts.launch_day growth RATINGS

The catalogue is shuffled, since published files list the best-known items first. The defaults were chosen on the first
`DESIGN_SHARE` of the shuffled users, who never judge here.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import typer
from scipy.sparse import csr_array
from sklearn.preprocessing import normalize

from coldstart_gym._util.arrays import Flags, Floats, Ints
from coldstart_gym.agents import Interview
from coldstart_gym.agents.recommend.taste import Taste
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.data.record.answer_records import RecordedAnswer, Revision, write_entries
from coldstart_gym.experiments.backtest.curves import Sample
from coldstart_gym.experiments.backtest.folds import SCREEN_SIZE, SCREEN_TURNS
from coldstart_gym.experiments.backtest.inputs import questions_of
from coldstart_gym.experiments.backtest.item_checks import read_rated_catalogue
from coldstart_gym.experiments.reporting.report import print_table
from coldstart_gym.fitting import fit
from coldstart_gym.fitting.launch.popularity import prior_popularity
from coldstart_gym.fitting.topics.labels import label_topics
from coldstart_gym.fitting.topics.pipeline import likes_in
from coldstart_gym.interfaces import UserModel
from coldstart_gym.metrics import ndcg
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.topics import Source
from coldstart_gym.topics.definitions import membership_matrix
from coldstart_gym.users.taps import topic_shares, topic_taps

DESIGN_SHARE = 0.5
SCORING_SHARE = 0.3  # of the items
TILES = SCREEN_TURNS * SCREEN_SIZE
POPULARITY_POWERS = (0, 0.25, 0.5, 1, 2)
RATING_COUNTS = (100, 1000, 5000, 10_000)
FAVOURITES = 2  # that each recorded user names
OURS = "fit without ratings"

app = typer.Typer()


@dataclass(frozen=True)
class Study:
    """A data set with its items shuffled, and its users divided into `others` and `judges`."""

    data: Ratings
    catalogue: Catalogue
    others: Ints
    judges: Ints

    @classmethod
    def of(cls, data: Ratings, catalogue: Catalogue, judges: int, *, tallies: bool) -> "Study":
        """Without `tallies`, the catalogue has no numbers but years."""
        rng = np.random.default_rng(0)
        order = rng.permutation(data.items)
        catalogue = catalogue.select(order)
        if not tallies:
            years = {name: numbers for name, numbers in catalogue.attributes.numbers.items() if "year" in name}
            catalogue = Catalogue(catalogue.ids, catalogue.titles, replace(catalogue.attributes, numbers=years))
        others, rest = np.split(rng.permutation(data.users), [int(DESIGN_SHARE * data.users)])
        return cls(data.select_items(order), catalogue, others, rest[:judges])

    @cached_property
    def likes(self) -> csr_array:
        """[users, I]"""
        return likes_in(self.data.matrix, questions_of(self.data), self.data.items)

    def taps(self, users: Ints, members: csr_array, evidence: Flags) -> Flags:
        """[users, T] on topics with these `members` [T, I], going by the `evidence` items [I] alone."""
        return topic_taps(
            self.likes[users], members, topic_shares(self.likes[self.others], members, evidence), evidence
        )

    def splits(self, count: int) -> Iterator[Flags]:
        """[I] the scoring items of each split."""
        for split in range(count):
            yield np.random.default_rng([1, split]).random(self.data.items) < SCORING_SHARE

    def judged(self, scores: Floats, is_scoring: Flags) -> Floats:
        """[judges] the NDCG@10 of `scores` [judges, scoring items]. NaN for those who like none of them."""
        relevant = self.likes[self.judges][:, is_scoring].toarray() > 0
        return np.where(relevant.any(axis=1), ndcg(scores, relevant), np.nan)

    def interviews(self, model: UserModel, users: Ints, is_scoring: Flags, favourites: int = 0) -> Iterator[Interview]:
        """Each user names `favourites` and answers two screens, and neither involves a scoring item."""
        positions = model.catalogue.known(self.catalogue.ids)
        tastes = model.part(TasteModel)
        agent = Taste(tastes.replace(askable=np.setdiff1d(model.askable, positions[is_scoring])), SCREEN_TURNS)
        if is_scoring.any():
            agent = agent.aimed_at(np.sort(positions[is_scoring]))
        topics = np.array(list(model.topics), object)
        rng = np.random.default_rng(0)
        for user, taps in zip(users, self.taps(users, model.topics.members[:, positions], ~is_scoring), strict=True):
            liked = self.likes[[user]].indices
            liked_ids = self.catalogue.ids[liked[~is_scoring[liked]]]
            interview = Interview(agent)
            interview.tell_many(rng.permutation(liked_ids)[:favourites].tolist())
            tappable = {*liked_ids, *topics[taps]}
            for _ in range(SCREEN_TURNS):
                shown = interview.ask_many(SCREEN_SIZE, topics=True)
                interview.answer_many(shown, [tile for tile in shown if tile in tappable])
            yield interview

    def scores(self, model: UserModel, interviews: list[Interview], is_scoring: Flags) -> Floats:
        """[judges, scoring items]"""
        scoring = model.catalogue.known(self.catalogue.ids[is_scoring])
        return np.concatenate([interview.beliefs.scores(scoring) for interview in interviews])

    def two_screens(self, model: UserModel, splits: int, favourites: int = 0) -> Sample:
        """The judges' NDCG@10 after their interviews."""
        rounds = []
        for is_scoring in self.splits(splits):
            interviews = list(self.interviews(model, self.judges, is_scoring, favourites))
            rounds.append(self.judged(self.scores(model, interviews, is_scoring), is_scoring))
        return _sample(rounds)


def _sample(rounds: list[Floats]) -> Sample:
    return Sample(np.ma.masked_invalid(rounds).mean(axis=0).filled(np.nan), np.nanmean(rounds, axis=1))


def compare_with_cosine(study: Study, model: UserModel, splits: int) -> dict[str, Sample]:
    """Our NDCG@10, and that of each baseline at whichever of its settings does best on the judges themselves."""
    popularity = prior_popularity(study.catalogue)
    labels = [draft.members for draft in label_topics(study.catalogue, np.ones(study.data.items), 2000)]
    members = membership_matrix(labels, study.data.items)
    label_topic_items = {topic.id: topic.positions for topic in model.topics.values() if topic.source is Source.LABEL}
    rounds: dict[str, dict[Any, list[Floats]]] = defaultdict(lambda: defaultdict(list))
    for is_scoring in study.splits(splits):
        interviews = list(study.interviews(model, study.judges, is_scoring))
        rounds[OURS][None].append(study.judged(study.scores(model, interviews, is_scoring), is_scoring))
        rounds["no questions"][None].append(
            study.judged(np.tile(model.part(TasteModel).popularity[is_scoring], (len(interviews), 1)), is_scoring)
        )
        taps = study.taps(study.judges, members, ~is_scoring)
        screens = {
            "largest": np.argsort(-members.sum(axis=1), kind="stable")[:TILES],
            "best known": np.argsort(-(members @ popularity.raters), kind="stable")[:TILES],
        }
        profiles: dict[str, dict[str, Any]] = {
            "its own screens": {name: taps * np.isin(np.arange(len(labels)), shown) for name, shown in screens.items()},
            "our screens' taps": _profiles(interviews, model, members, label_topic_items),
        }
        for source, by_name in profiles.items():
            for name, profile in by_name.items():
                for setting, cosines in _cosines(profile, members, is_scoring):
                    for power in POPULARITY_POWERS:
                        scores = (cosines + 1e-3) * popularity.raters[is_scoring] ** power
                        method = f"cosine, {source}" + (", times our guess at popularity" if power else "")
                        rounds[method][name, setting, power].append(study.judged(scores, is_scoring))
    return {
        method: max(map(_sample, tried.values()), key=lambda sample: sample.mean) for method, tried in rounds.items()
    }


def _profiles(
    interviews: list[Interview], model: UserModel, members: csr_array, label_topics: dict[str, Ints]
) -> dict[str, Floats]:
    """[judges, labels] the tapped labels alone; and with them the mean labels of each other tile that was tapped."""
    number_of = {
        own.tobytes(): number
        for number, own in enumerate(np.split(members.indices.astype(np.int64), members.indptr[1:-1]))
    }
    of_topics = normalize(model.topics.members @ members.T).toarray()
    means = dict(zip(model.topics, of_topics, strict=True))
    of_items = normalize(members.T.tocsr())
    labels, others = np.zeros((2, len(interviews), members.shape[0]))
    for row, interview in enumerate(interviews):
        for tile in [answer.item for answer in interview.answers if answer.value]:
            if tile in label_topics and label_topics[tile].tobytes() in number_of:
                labels[row, number_of[label_topics[tile].tobytes()]] = 1
            else:
                others[row] += means[tile] if tile in means else of_items[[model.catalogue.position(tile)]].toarray()[0]
    return {"labels": labels, "all tiles": labels + others}


def _cosines(profiles: Floats, members: csr_array, is_scoring: Flags) -> Iterator[tuple[str, Floats]]:
    """[judges, scoring items] with plain labels and with their idf. The shuffled order of the items breaks ties."""
    idf = np.log(members.shape[1] / members.sum(axis=1))
    for name, weights in {"plain": np.ones(len(idf)), "idf": idf}.items():
        items = normalize(csr_array(members[:, is_scoring].T * weights))
        yield name, normalize(profiles * weights) @ items.T


def record_interviews(study: Study, model: UserModel, users: Ints, path: Path, favourites: int) -> None:
    """Write what the server would of these users' interviews."""
    revisions = []
    for user, interview in zip(
        users, study.interviews(model, users, np.zeros(model.items, bool), favourites), strict=True
    ):
        turns = [
            [RecordedAnswer(str(answer.item), "", answer.arrival, float(answer.value)) for answer in step]
            for step in interview.answers_by_step
        ]
        revisions.append(Revision(str(user), model.fingerprint, model.answers, turns, []))
    write_entries(path, revisions)


def first_ratings(study: Study, count: int) -> Ratings:
    """The ratings of the first of the other users, `count` in all."""
    data = study.data.select_users(study.others)
    return data.select_ratings(np.arange(data.matrix.nnz) < count).without_empty()


def _print(title: str, samples: dict[str, Sample], column: str, difference: Callable[[Sample], Sample]) -> None:
    rows = [(name, f"{own.mean:.4f}", f"{difference(own).estimate():+.4f}") for name, own in samples.items()]
    print_table(["method", "NDCG@10", column], rows, title=f"{title}: {samples[OURS].users:,} users")


@app.command()
def screens(ratings: Path, judges: int = 400, splits: int = 8, tallies: bool = False) -> None:
    """Two screens of a fit without ratings, against ranking by the cosine of the tapped labels."""
    study = Study.of(*read_rated_catalogue(ratings, None), judges, tallies=tallies)
    samples = compare_with_cosine(study, fit(items=study.catalogue), splits)
    _print(ratings.name, samples, "our lead", lambda other: samples[OURS] - other)


@app.command()
def growth(ratings: Path, judges: int = 150, splits: int = 4, interviews: int = 450, tallies: bool = False) -> None:
    """Two screens after a refit with recorded interviews, and with more and more ratings."""
    study = Study.of(*read_rated_catalogue(ratings, None), judges, tallies=tallies)
    first = fit(items=study.catalogue)
    samples = {OURS: study.two_screens(first, splits)}
    users = study.others[:interviews]
    for favourites in (0, FAVOURITES):
        with TemporaryDirectory() as folder:
            record_interviews(study, first, users, Path(folder, "answers.sqlite"), favourites)
            model = fit(items=study.catalogue, recorded=Path(folder, "answers.sqlite"))
        samples[f"{len(users):,} interviews, {favourites} favourites each"] = study.two_screens(model, splits)
    for count in RATING_COUNTS:
        model = fit(first_ratings(study, count), items=study.catalogue)
        samples[f"{count:,} ratings"] = study.two_screens(model, splits)
    _print(ratings.name, samples, "gain", lambda other: other - samples[OURS])


if __name__ == "__main__":
    app()
