"""Three things that people expect of the recommendations, measured on a data set with an item file.

python -m coldstart_gym.experiments.backtest.item_checks RATINGS [--items FILE] [--seed 0]
"""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np
import typer
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym._util.errors import InputError
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.items import find_items_file
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.data.ratings import Ratings, read_ratings
from coldstart_gym.experiments.backtest.curves import Sample
from coldstart_gym.experiments.backtest.fold_models import FoldModels
from coldstart_gym.experiments.backtest.inputs import questions_of
from coldstart_gym.experiments.backtest.protocol import ITEMS_STREAM, Fold, Protocol
from coldstart_gym.fitting.training_set import indicator
from coldstart_gym.interfaces import Arrival
from coldstart_gym.metrics import ndcg
from coldstart_gym.models.tastes.model import TasteModel

FAVOURITES = 3
FANS = 100  # of each genre
LEAST_GENRE_ITEMS = 20  # that somebody likes: a smaller genre could hardly fill a list

LEAST_RATERS = 10  # of an item and of its sequel
LOW_RATING = 0.25  # of the scale: two stars of one to five

HIDDEN_SHARE = 0.1
TEST_USERS = 1000  # in each fold

_BOOK_IN_SERIES = re.compile(r"\(([^()]+?),? #(\d+)\)")
_NUMBERED_FILM = re.compile(r"(.+?)(?:[,:]? (?:Part |Vol\. )?(2|3|II|III)\b.*?)?(?:, The)? \(\d{4}\)")
_NUMBERS = {None: 1, "2": 2, "II": 2, "3": 3, "III": 3}


def genre_coherence(model: TasteModel, likes: Ints, rng: np.random.Generator) -> dict[str, float]:
    """For each genre, how many of the top ten have it after three favourites that do, drawn by their `likes` [I]."""
    attribute = next((name for name in model.catalogue.attributes.labels if "genre" in name.lower()), None)
    if attribute is None:
        return {}
    index = model.catalogue.filters.label_index(attribute)
    counts = {}
    for genre in index.counts:
        members = index.positions(genre)
        if np.count_nonzero(likes[members]) >= LEAST_GENRE_ITEMS:
            shares = likes[members] / likes[members].sum()
            favourites = np.array([rng.choice(members, FAVOURITES, replace=False, p=shares) for _ in range(FANS)])
            cells = np.arange(FANS).repeat(FAVOURITES), favourites.ravel()
            histories = csr_array((np.full(favourites.size, model.scale[1]), cells), (FANS, model.items))
            counts[genre] = float(np.isin(model.recommend(histories)[0], members).sum(1).mean())
    return counts


def sequel_pairs(catalogue: Catalogue, raters: Ints) -> Ints:
    """[pairs, 2] the positions of an item and the next in its series, going by the numbers in their titles."""
    series: dict[str, dict[int, int]] = defaultdict(dict)
    for item in np.flatnonzero(raters >= LEAST_RATERS).tolist():
        title = catalogue.title(item)
        if book := _BOOK_IN_SERIES.search(title):
            series[book[1]][int(book[2])] = item
        elif film := _NUMBERED_FILM.fullmatch(title.strip()):
            series[film[1].removesuffix(", The").removeprefix("The ")][_NUMBERS[film[2]]] = item
    pairs = [(parts[number], parts[number + 1]) for parts in series.values() for number in parts if number + 1 in parts]
    return np.array(pairs, np.int64).reshape(-1, 2)


def sequel_ranks(model: TasteModel, pairs: Ints, arrival: Arrival) -> Ints:
    """[2, pairs] each sequel's rank among the other items, before and after a low rating of the first."""
    rows = np.arange(len(pairs))
    beliefs = model.beliefs(len(pairs))
    beliefs.reset(rows)

    def ranks() -> Ints:
        scores = beliefs.scores(np.arange(model.items))
        scores[rows, pairs[:, 0]] = -np.inf
        return np.asarray(1 + (scores > scores[rows, pairs[:, 1], None]).sum(1))

    before = ranks()
    low, high = model.scale
    rating = model.questions.from_ratings(np.full((len(pairs), 1), low + LOW_RATING * (high - low)))
    beliefs.update_items(pairs[:, :1].copy(), rating, arrival)
    return np.stack([before, ranks()])


def new_item_ndcgs(data: Ratings, catalogue: Catalogue, protocol: Protocol, fold: Fold) -> dict[str, Floats]:
    """[test users] the NDCG over items that were hidden from all ratings, for users who tell all their other ones."""
    is_hidden = protocol.generator(ITEMS_STREAM, fold, 0).random(len(fold.items)) < HIDDEN_SHARE
    kept = np.flatnonzero(~is_hidden)
    order = np.concatenate([kept, np.flatnonzero(is_hidden)])
    hidden = np.arange(len(kept), len(order))
    rated = FoldModels(fold.train.select_items(kept), catalogue.select(fold.items[kept]), questions_of(data), None, 0)
    model = rated.tastes.with_catalogue(catalogue.select(fold.items[order]))

    known = fold.test.matrix[:, kept]
    told = csr_array((known.data, known.indices, known.indptr), (fold.test.users, len(order)))
    liked_from = model.questions.liked_from
    relevant = indicator(fold.test.matrix, fold.test.matrix.data >= liked_from)[:, is_hidden].toarray() > 0
    scores = {"taste": model.beliefs_from(told).scores(hidden)}
    features = model.catalogue.features  # its rows have unit length
    if features is None:
        raise InputError("the items have no features to rank new ones by: give --items")
    for name, least in (("cosine to the liked items", liked_from), ("cosine to the rated items", -np.inf)):
        scores[name] = (indicator(told, told.data >= least) @ features @ features[hidden].T).toarray()
    return {name: ndcg(values, relevant) for name, values in scores.items()}


def read_rated_catalogue(ratings: Path, items: Path | None) -> tuple[Ratings, Catalogue]:
    """The ratings, and what they and the item file say about the rated items."""
    data = read_ratings(ratings)
    titles = [data.titles.get(str(item)) for item in data.item_ids] if data.titles else None
    catalogue = Catalogue(data.item_ids, titles)
    if items := items or find_items_file(ratings):
        catalogue = catalogue.merged(read_catalogue(items)).select(np.arange(data.items))
    return data, catalogue


def main(ratings: Path, items: Path | None = None, seed: int = 0) -> None:
    """Print how genres, sequels and new items fare."""
    data, catalogue = read_rated_catalogue(ratings, items)
    model = FoldModels(data, catalogue, questions_of(data), None, seed).tastes

    _print_genres(model, data, seed)
    _print_sequels(model, data)
    _print_new_items(data, catalogue, seed)


def _print_genres(model: TasteModel, data: Ratings, seed: int) -> None:
    likes = np.bincount(data.matrix.indices[data.matrix.data >= model.questions.liked_from], minlength=data.items)
    if counts := genre_coherence(model, likes, np.random.default_rng(seed)):
        mean = np.mean(list(counts.values()))
        least = min(counts, key=lambda genre: counts[genre])
        print(f"{len(counts)} genres: {mean:.1f} of the top ten; fewest for {least}, {counts[least]:.1f}")


def _print_sequels(model: TasteModel, data: Ratings) -> None:
    pairs = sequel_pairs(model.catalogue, np.bincount(data.matrix.indices, minlength=data.items))
    if data.chosen or not len(pairs):
        return
    for arrival in (Arrival.VOLUNTEERED, Arrival.ASKED):
        before, after = sequel_ranks(model, pairs, arrival)
        print(
            f"{len(pairs)} sequels, low rating {arrival}: {np.count_nonzero(after < before)} lifted, "
            f"median rank from {np.median(before):.0f} to {np.median(after):.0f}"
        )


def _print_new_items(data: Ratings, catalogue: Catalogue, seed: int) -> None:
    protocol = Protocol(seed=seed, test_users=TEST_USERS)
    folds = [new_item_ndcgs(data, catalogue, protocol, fold) for fold in protocol.divide(data)]
    samples = {}
    for name in folds[0]:
        by_fold = [fold[name] for fold in folds]
        samples[name] = Sample(np.concatenate(by_fold), np.array([np.nanmean(values) for values in by_fold]))
    ours = samples.pop("taste")
    name = max(samples, key=lambda name: samples[name].mean)
    print(
        f"new items, {ours.users:,} users: NDCG@10 {ours.mean:.3f} against {samples[name].mean:.3f} by {name}, "
        f"{ours.mean / samples[name].mean:.2f} times, lead {(ours - samples[name]).estimate():+.3f}"
    )


if __name__ == "__main__":
    typer.run(main)
