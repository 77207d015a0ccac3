import pytest

from coldstart_gym.data.datasets.made_up_films import made_up_films
from coldstart_gym.data.items import read_items
from coldstart_gym.data.ratings import read_ratings


def test_the_files_read_back_as_the_made_up_films(command, tmp_path):
    command("example-data", tmp_path / "new")
    ratings, films = made_up_films()
    read = read_ratings(tmp_path / "new" / "ratings.csv")
    assert (read.users, read.matrix.nnz, read.matrix.sum()) == (ratings.users, ratings.matrix.nnz, ratings.matrix.sum())
    items = read_items(tmp_path / "new" / "movies.csv")
    assert (list(items.titles), list(items.labels["genres"])) == (films.titles, films.labels["genres"])


def test_it_overwrites_nothing(command, tmp_path):
    (tmp_path / "movies.csv").write_text("mine")
    with pytest.raises(SystemExit, match=r"movies\.csv exists"):
        command("example-data", tmp_path)
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("movies.csv", "mine")]
