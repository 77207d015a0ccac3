"""The scripts behind the figures in docs/results/backtest.md."""

import numpy as np
import pandas as pd

from coldstart_gym.catalogue import Catalogue
from coldstart_gym.experiments.backtest import Protocol, item_checks, run_backtest, summary


def test_sequels_are_found_by_their_numbers():
    titles = ["Godfather, The (1972)", "Godfather: Part II, The (1974)", "Dune (Dune, #1)", "Messiah (Dune, #2)"]
    titles += ["Omnibus (Dune, #2-3)", "Apollo 13 (1995)", "Apollo (1990)", "Jaws (1975)", "Jaws 2 (1978)"]
    raters = np.array([50] * 8 + [1])
    assert item_checks.sequel_pairs(Catalogue(range(9), titles), raters).tolist() == [[0, 1], [2, 3]]


def test_the_checks_on_users_who_each_keep_to_one_genre(tmp_path, capsys):
    rng = np.random.default_rng(0)
    in_own_genre = np.arange(300)[:, None] % 3 == np.arange(120) % 3
    stars = rng.choice([1, 2, 3, 4, 5], (300, 120), p=[0.05, 0.05, 0.1, 0.4, 0.4])
    stars[rng.random((300, 120)) > np.where(in_own_genre, 0.4, 0.01)] = 0
    stars[:, 3] = stars[:, 0]  # a sequel
    user, item = stars.nonzero()
    ratings = pd.DataFrame({"user": user, "item": item, "rating": stars[user, item]})
    ratings.to_csv(tmp_path / "ratings.csv", index=False)
    titles = ["Jaws (1975)", "Up (2009)", "It (2017)", "Jaws 2 (1978)", *(f"Film{n} (2000)" for n in range(116))]
    films = pd.DataFrame({"item": range(120), "title": titles, "genres": ["Horror", "Comedy", "Drama"] * 40})
    films.to_csv(tmp_path / "films.csv", index=False)
    item_checks.main(tmp_path / "ratings.csv", tmp_path / "films.csv")
    genres, volunteered, _, new_items = capsys.readouterr().out.splitlines()
    assert genres.startswith("3 genres: 10.0 of the top ten")
    assert volunteered.startswith("1 sequels, low rating volunteered: 0 lifted")
    assert float(new_items.split()[5]) > 0.6  # a random order gets under a half


def test_the_summary_has_the_ratio_of_the_gains(film_ratings, tmp_path, capsys):
    found = run_backtest(
        film_ratings, Protocol(folds=2, item_splits=1, test_users=60), budget=10, methods=["taste"], screens=True
    )
    found.save(tmp_path)
    summary.main([tmp_path])
    ratio = found.gain("taste", 10).mean / found.gain("most-rated", 10).mean
    (line,) = [line for line in capsys.readouterr().out.splitlines() if "ten by `taste`" in line]
    assert line.endswith(f"| {ratio:.2f} ({ratio:.2f}) |")
