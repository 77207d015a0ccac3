"""A catalogue of invented films and the ratings of invented viewers, for trying things out without any data."""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats, Ints
from coldstart_gym.data.items.table import ItemTable
from coldstart_gym.data.ratings.matrix import Ratings

# A title is one beginning and one ending of its genre.
_TITLE_PARTS = {
    "Sci-Fi": (
        "Signal from|The Last Orbit of|Drifting Past|Echoes of|Nine Days to|The Engines of|Exiles of|Dawn over",
        "Europa|Kepler Station|the Red Meridian|Andromeda|Tau Ceti|the Outer Dark|Vega|the Glass Moon",
    ),
    "Romance": (
        "A Summer in|Letters from|Meet Me in|One More Night in|The Long Way to|Rain over|Two Tickets to|Waltzing in",
        "Lisbon|Málaga|Montréal|Kyoto|São Paulo|Tromsø|Valparaíso|Trieste",
    ),
    "Horror": (
        "Whispers in|It Waits in|Never Enter|The Thing Beneath|Midnight at|No One Leaves|Teeth of|The Guest in",
        "the Cellar|Harrow House|the Marsh|Room Nineteen|the Orchard|Blackwater|the Old Mill|Ward Six",
    ),
    "Comedy": (
        "My Accidental|The World's Worst|Operation:|Nobody's Favourite|The Reluctant|Part-Time|Grandma, the|Wanted:",
        "Best Man|Landlord|Astronaut|Mayor|Dog Sitter|Pastry Chef|Lifeguard|Referee",
    ),
    "Crime": (
        "The Velvet|The Harbour|A Perfect|The Copper|The Sunday|The Fifth|The Marseille|A Quiet",
        "Alibi|Heist|Witness|Ledger|Informant|Verdict|Swindle|Confession",
    ),
    "Animation": (
        "Pip and|Juniper and|Captain Otter and|Momo and|Little Fox and|Biscuit and|Tilda and|Wobble and",
        "the Paper Dragon|the Cloud Whale|the Lost Kite|the Snow Giant|the Moon Bakery|the Tin Forest|the Tiny Sea",
    ),
    "Western": (
        "Dust on|Riders of|Last Train to|The Widow of|Sundown at|Six Graves at|The Marshal of|Thunder over",
        "Coyote Ridge|Dry Creek|the Salt Trail|Fort Mercy|Red Mesa|Vulture Pass|Cinder Flats|Río Seco",
    ),
    "Documentary": (
        "The Secret Life of|A Year Among|In Search of|The Age of|Listening to|A Short History of|Chasing|Saving",
        "Glaciers|Octopuses|Lighthouses|Wild Bees|Volcanoes|Night Trains|Mapmakers|Old Forests",
    ),
}
GENRES = tuple(_TITLE_PARTS)
ORIGIN = "made-up films, rated by made-up viewers"
SECOND_GENRE_SHARE = 0.4  # of the films
MEAN_FILMS_SEEN = 45
TASTE_CONCENTRATION = 0.25  # of the Dirichlet distribution: most viewers care for two or three genres


class MadeUpFilms(NamedTuple):
    """What `fit` takes as `ratings` and as `items`."""

    ratings: Ratings
    items: ItemTable


def made_up_films(films: int = 400, viewers: int = 3000, seed: int = 0) -> MadeUpFilms:
    """Films of eight genres, and whole stars from viewers who each favour a few of those genres."""
    rng = np.random.default_rng(seed)
    main_genres = np.arange(films) % len(GENRES)
    fiction = GENRES.index("Documentary")  # the genres before it can be mixed
    is_mixed = (rng.random(films) < SECOND_GENRE_SHARE) & (main_genres < fiction)
    second_genres = np.where(is_mixed, rng.integers(fiction, size=films), main_genres)
    mixture = 0.7 * np.eye(len(GENRES))[main_genres] + 0.3 * np.eye(len(GENRES))[second_genres]
    years = rng.integers(1975, 2025, films)
    pairs = zip(main_genres, second_genres, strict=True)
    items = ItemTable(
        ids=[str(number) for number in range(1, films + 1)],
        titles=[f"{title} ({year})" for title, year in zip(_titles(main_genres, rng), years, strict=True)],
        labels={"genres": [tuple(dict.fromkeys((GENRES[main], GENRES[second]))) for main, second in pairs]},
    )
    ratings = Ratings(
        _stars(mixture, viewers, rng), np.arange(viewers).astype(object), np.array(items.ids, dtype=object)
    )
    return MadeUpFilms(ratings, items)


def _titles(genres: Ints, rng: np.random.Generator) -> list[str]:
    """A different title for each film. When a genre's titles run out, they get sequels."""
    titles = [""] * len(genres)
    for genre, (beginnings, endings) in enumerate(_TITLE_PARTS.values()):
        choices = [" ".join(parts) for parts in product(beginnings.split("|"), endings.split("|"))]
        rng.shuffle(choices)
        for number, film in enumerate(np.flatnonzero(genres == genre)):
            sequel, choice = divmod(number, len(choices))
            titles[film] = f"{choices[choice]} {sequel + 1}" if sequel else choices[choice]
    return titles


def _stars(mixture: Floats, viewers: int, rng: np.random.Generator) -> "csr_array[np.float32]":
    """[viewers, films], given each film's `mixture` [films, genres]."""
    films = len(mixture)
    fame = rng.lognormal(0, 1, films)
    quality = rng.normal(3.0, 0.35, films) + 0.15 * np.log(fame)
    seen = []
    stars = []
    for taste in rng.dirichlet(np.full(len(GENRES), TASTE_CONCENTRATION), viewers):
        affinity = mixture @ taste
        weights = fame * (affinity + 0.02)
        chosen = np.unique(rng.choice(films, 5 + rng.geometric(1 / MEAN_FILMS_SEEN), p=weights / weights.sum()))
        seen.append(chosen)
        stars.append(rng.normal(quality[chosen] + 2 * affinity[chosen], 0.7).round().clip(1, 5))
    # Files are read with 32-bit positions too, so one compiled kernel serves both.
    starts = np.cumsum([0, *map(len, seen)], dtype=np.int32)
    positions = np.concatenate(seen, dtype=np.int32)
    return csr_array((np.concatenate(stars), positions, starts), (viewers, films), dtype=np.float32)
