"""The figures of docs/results/lists.md: what the default list gains and costs against the plain ranking.

    python -m coldstart_gym.experiments.scripts.list_quality RATINGS ITEMS [SEED]

A model is fitted to two thirds of the users, and the others are new users who name three of the items that they like.
"""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

import numpy as np
from sklearn.cluster import KMeans

from coldstart_gym import fit
from coldstart_gym._util.arrays import Flags, Ints
from coldstart_gym.agents import Agent, Interview, make_agent
from coldstart_gym.agents.serving.recommendations import list_maker
from coldstart_gym.data.items.catalogues import read_catalogue
from coldstart_gym.data.ratings import read_ratings
from coldstart_gym.experiments.reporting.intervals import mean_interval
from coldstart_gym.lists import DEFAULT_VARIETY
from coldstart_gym.metrics import LIST_LENGTH, ndcg_of_hits

USERS = 600
FAVOURITES = 3
LEAST_LIKES = 8
FANS = 200
CLUSTERS = 12  # of items by their audiences, which stand for genres where the item file has none
WELL_KNOWN = 1500  # items, and of those so many of a genre, among which a made-up fan has their favourites
WELL_KNOWN_OF_GENRE = 30
NEVER_SOLD_SHARE = 0.3  # of the items, whose ratings are deleted, so that only the item file lists them

User = tuple[Ints, Ints]  # the positions of the named favourites, and of the other items that the user likes


def after(agent: Agent, favourites: Iterable[int], variety: float) -> Interview:
    interview = Interview(agent, variety=variety)
    interview.tell_many(agent.model.item_ids[list(favourites)])
    return interview


def listed(interview: Interview) -> Ints:
    return interview.model.catalogue.known(interview.recommend(LIST_LENGTH))


def ndcg(items: Ints, relevant: Ints) -> float:
    return float(ndcg_of_hits(np.isin(items, relevant)[None], np.array([len(relevant)]))[0])


def compare(name: str, cases: Iterable[object], measure: Callable[..., float]) -> None:
    """Print the mean of `measure(case, variety)` for the plain ranking and the default list, and their difference."""
    values = np.array([[measure(case, variety) for variety in (0, DEFAULT_VARIETY)] for case in cases], np.float64)
    plain, default = values[~np.isnan(values).any(axis=1)].T
    difference = mean_interval(default - plain)
    print(f"{name:42} plain {plain.mean():.3f}  default {default.mean():.3f}  {difference:+.3f}  n={len(plain)}")


def judge_accuracy(agent: Agent, users: list[User]) -> None:
    relations = list_maker(agent.model).relations
    starts, members = relations.families
    families = [set(members[starts[item] : starts[item + 1]].tolist()) for item in range(agent.model.items)]

    def outside(user: User) -> Ints:
        named = set().union(*(families[item] for item in user[0]))
        products = relations.products[user[0]]
        return np.array(
            [item for item in user[1] if not families[item] & named and relations.products[item] not in products]
        )

    def floods(user: User, variety: float) -> float:
        counts = Counter(family for item in listed(after(agent, user[0], variety)) for family in families[item])
        return max(counts.values(), default=0) > 3

    compare("NDCG@10", users, lambda user, variety: ndcg(listed(after(agent, user[0], variety)), user[1]))
    compare(
        "NDCG@10 outside the named series and makers",
        users,
        lambda user, variety: ndcg(listed(after(agent, user[0], variety)), outside(user)),
    )
    compare("over three from one series or maker", users, floods)


def judge_tastes(agent: Agent, rng: np.random.Generator) -> None:
    maker = list_maker(agent.model)
    well_known = np.argsort(-maker.audiences.popularity)[:WELL_KNOWN]
    genres: Flags = maker.genres > 0
    if not genres.shape[1]:
        clusters = KMeans(CLUSTERS, random_state=0).fit(maker.audiences.directions[well_known])
        genres = np.eye(CLUSTERS, dtype=np.bool_)[clusters.predict(maker.audiences.directions)]

    def fans(tastes: int, each: int) -> Iterator[tuple[Ints, Flags]]:
        """Made-up users' favourites, each of just one of their genres, and [I, tastes] those genres' items."""
        found = 0
        while found < FANS:
            own = genres[:, rng.choice(genres.shape[1], tastes, replace=False)]
            only = own & (own.sum(axis=1, keepdims=True) == 1)
            pools = [well_known[is_own[well_known]][:WELL_KNOWN_OF_GENRE] for is_own in only.T]
            if min(map(len, pools)) == WELL_KNOWN_OF_GENRE:
                found += 1
                yield np.concatenate([rng.choice(pool, each, replace=False) for pool in pools]), own

    def has_both(fan: tuple[Ints, Flags], variety: float, screens: int = 0) -> float:
        favourites, own = fan
        interview = after(agent, favourites, variety)
        for _ in range(screens):
            shown = interview.ask_many(12)
            is_liked = own[agent.model.catalogue.known(shown)].any(axis=1)
            interview.answer_many(shown, np.array(shown, object)[is_liked])
        return bool(own[listed(interview)].any(axis=0).all())

    mixed = list(fans(2, 2))
    compare("both of two tastes", mixed, has_both)
    compare("both, after two screens", mixed, lambda fan, variety: has_both(fan, variety, 2))
    compare(
        "five of ten for one genre's fan",
        fans(1, FAVOURITES),
        lambda fan, variety: fan[1][listed(after(agent, fan[0], variety))].sum() >= 5,
    )


def main(ratings_file: str, items_file: str, seed: str = "1") -> None:
    rng = np.random.default_rng(int(seed))
    ratings = read_ratings(ratings_file)
    catalogue = read_catalogue(items_file)
    order = rng.permutation(ratings.users)
    fitted, new = (ratings.select_users(np.sort(rows)) for rows in np.split(order, [2 * len(order) // 3]))

    def prepare(is_sold: Flags, *, lists_all: bool) -> Agent:
        sold = fitted.select_items(np.flatnonzero(is_sold)).without_empty()
        items = catalogue if lists_all else catalogue.select(catalogue.known(sold.item_ids))
        return make_agent("taste", fit(sold, 2, items=items), 10)

    def users_of(agent: Agent) -> list[User]:
        matrix = new.align_items(agent.model.item_ids).matrix.astype(np.float64)
        rows = [matrix[[row]] for row in range(matrix.shape[0])]
        likes = [rng.permutation(row.indices[agent.model.questions.is_liking(row.data)]) for row in rows]
        return [(own[:FAVOURITES], own[FAVOURITES:]) for own in likes if len(own) >= LEAST_LIKES][:USERS]

    agent = prepare(np.ones(ratings.items, np.bool_), lists_all=True)
    judge_accuracy(agent, users_of(agent))
    judge_tastes(agent, rng)

    is_sold = rng.random(ratings.items) > NEVER_SOLD_SHARE
    lean, padded = (prepare(is_sold, lists_all=lists_all) for lists_all in (False, True))

    def loss(user: User, variety: float) -> float:
        favourites, liked = (padded.model.catalogue.known(lean.model.item_ids[items]) for items in user)
        return ndcg(listed(after(lean, user[0], variety)), user[1]) - ndcg(
            listed(after(padded, favourites, variety)), liked
        )

    compare("NDCG@10 lost to never-sold items", users_of(lean), loss)

    # The deleted ratings show how well the same items are ranked among themselves, as new arrivals would be.
    unrated = np.flatnonzero(list_maker(padded.model).audiences.unrated)

    def among_new(user: User, variety: float) -> float:
        interview = after(padded, np.setdiff1d(user[0], unrated), variety)
        interview.restrict(among=padded.model.item_ids[unrated])
        return ndcg(listed(interview), np.intersect1d(user[1], unrated))

    compare("NDCG@10 among new items", users_of(padded), among_new)


if __name__ == "__main__":
    main(*sys.argv[1:])
