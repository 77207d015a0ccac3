"""The model that `coldstart serve` shows when it is given none."""

from coldstart_gym.data.datasets.made_up_films import GENRES, ORIGIN, made_up_films
from coldstart_gym.fitting.pipeline import fit
from coldstart_gym.models.stored import StoredModel


def fit_made_up_films(films: int = 400, viewers: int = 3000, seed: int = 0) -> StoredModel:
    """The default model of invented viewers' ratings. Its origin says so, and the page repeats it."""
    ratings, items = made_up_films(films, viewers, seed)
    return fit(ratings, len(GENRES), seed, items=items, name="made-up films").replace(origin=ORIGIN)
