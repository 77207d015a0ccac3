import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from coldstart_gym import GroupModel

KINDS = [
    {"answers": answers, "unseen": unseen}
    for answers in ("ratings", "stars", "likes", "pairs")
    for unseen in (False, True)
]


@pytest.fixture(scope="session")
def shared_data():
    """The folder of real data that COLDSTART_DATA names. Tests that need it are skipped without it."""
    folder = os.environ.get("COLDSTART_DATA")
    if not folder or not Path(folder, "paper").is_dir():
        pytest.skip("needs real data: set COLDSTART_DATA")
    return Path(folder)


@pytest.fixture(scope="session", autouse=True)
def short_openings():
    """A small part of the search for `greedy`'s opening and `fixed`'s list, which tests make by the hundred."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("coldstart_gym.agents.groups.greedy.OPENING_INTERVIEWS", 4000)
        patch.setattr("coldstart_gym.agents.groups.fixed.WORK", 25_000)
        yield


@pytest.fixture(scope="session")
def small():
    """Four unequal groups and 30 items with text ids, of which 24 may be asked."""
    rng = np.random.default_rng(0)
    return GroupModel(
        rng.normal(3.2, 0.5, (4, 30)) + rng.normal(0, 0.5, (4, 30)) * rng.random(30),
        rng.uniform(0.6, 1.4, (4, 30)),
        prior=[4, 3, 2, 1],
        item_ids=[f"{item:03}" for item in range(30)],
        titles=[f"Title {item}" for item in range(30)],
        askable=rng.permutation(30)[:24],
        seen=rng.uniform(0.4, 0.95, (4, 30)),
        contexts={"north": [90, 4, 3, 3], "south": [3, 3, 4, 90]},
        scale=(1, 5),
        name="small",
    )


@pytest.fixture(scope="session", params=KINDS, ids=lambda kind: kind["answers"] + "+unseen" * kind["unseen"])
def any_kind(request, small):
    """The small model, under each kind of answer."""
    return small.replace(**request.param)


@pytest.fixture
def command(monkeypatch, capsys):
    """Runs `coldstart` in this process. Gives its output, or raises SystemExit with the error's line."""
    from coldstart_gym.experiments.cli.main import main

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["coldstart", *map(str, arguments)])
        try:
            main()
        except SystemExit as exit:
            if exit.code:
                raise
        return capsys.readouterr().out

    return run


@pytest.fixture(scope="session")
def fresh_python():
    """Runs code in a new interpreter, and gives what it printed."""

    def run(code, *arguments):
        done = subprocess.run([sys.executable, "-c", code, *map(str, arguments)], capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def film_ratings():
    """Stars by 900 users for 60 films, whose seeing and liking follow three factors of taste. Whoever has seen
    film 0 has seen its sequel, film 1, and nobody else has."""
    from scipy.sparse import csr_array

    rng = np.random.default_rng(0)
    affinity = rng.normal(size=(900, 3)) @ rng.normal(0, 0.6, (3, 60))
    seen = affinity + rng.normal(size=affinity.shape) > np.linspace(0, 1.6, 60)
    seen[:, 0] = seen[:, 1] = rng.random(900) < 0.3
    stars = rng.normal(3.2 + 0.6 * affinity + rng.normal(0, 0.5, (900, 1)), 0.6).round().clip(1, 5)
    return csr_array(stars * seen)


@pytest.fixture(scope="session")
def with_tastes(film_ratings):
    """The default model of those ratings, with four groups."""
    from coldstart_gym import fit

    return fit(film_ratings, 4)


@pytest.fixture(scope="session")
def with_vectors(film_ratings):
    """A model of those ratings and of five singular vectors. Every second film may be asked about."""
    from coldstart_gym import fit_vectors

    vectors = np.linalg.svd(film_ratings.toarray().T, full_matrices=False)[0][:, :5]
    return fit_vectors(film_ratings, vectors, askable=range(0, 60, 2))


@pytest.fixture(
    scope="session", params=[*KINDS, None], ids=lambda kind: "+".join(map(str, (kind or {0: "chosen"}).values()))
)
def any_kind_with_tastes(request, film_ratings, with_tastes):
    """The same under each kind of answer, choices too."""
    from coldstart_gym import fit

    return with_tastes.replace(**request.param) if request.param else fit(film_ratings, 4, chosen=True)


@pytest.fixture(scope="session")
def cinema():
    """Ratings and items, as frames: 800 users and 160 films in four genres. Nearly everybody knows the first 20 films,
    which are dramas. The rest are known mostly to their genre's fans. Film 1 is the sequel of film 0, and people think
    alike of the two. Nobody has rated the last four films, one of each genre."""
    import pandas as pd

    rng = np.random.default_rng(0)
    genres = np.array(["Drama", "Horror", "Children", "Western"])
    genre = np.where(np.arange(160) < 20, 0, np.arange(160) % 4)
    is_fan = rng.choice(4, (800, 1), p=[0.55, 0.15, 0.15, 0.15]) == genre
    seen = rng.random((800, 160)) < np.where(np.arange(160) < 20, 0.6, np.where(is_fan, 0.35, 0.03))
    seen[:, 1] = seen[:, 0] & (rng.random(800) < 0.8)
    seen[:, 156:] = False
    stars = rng.normal(3.4 + 0.8 * is_fan, 0.9).round().clip(1, 5)
    stars[:, 1] = stars[:, 0]
    user, film = np.nonzero(seen)
    ids = np.array([f"{number:04}" for number in range(160)])
    ratings = pd.DataFrame({"user": user, "item": ids[film], "rating": stars[user, film]})
    titles = [f"Film {number} ({1960 + number * 7 % 60})" for number in range(160)]
    return ratings, pd.DataFrame({"item": ids, "title": titles, "genres": genres[genre]})


@pytest.fixture(scope="session")
def cinema_model(cinema):
    """The default model of `cinema`, with four groups."""
    from coldstart_gym import fit

    ratings, items = cinema
    return fit(ratings, 4, items=items)
