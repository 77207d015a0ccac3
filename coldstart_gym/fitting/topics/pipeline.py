"""The steps of finding a model's topics, in order."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from scipy.sparse import csr_array

from coldstart_gym._util.arrays import Floats32, Ints
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.items.topic_edits import TopicEdit
from coldstart_gym.fitting.topics.clusters import by_product, clusters_by_level, item_directions, most_liked
from coldstart_gym.fitting.topics.editing import apply_edits, hidden_labels
from coldstart_gym.fitting.topics.labels import Draft, label_topics
from coldstart_gym.fitting.topics.lifts import factorise_lifts, measure_taps
from coldstart_gym.fitting.topics.names import Namer
from coldstart_gym.fitting.training_set import indicator
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.tastes.model import TasteModel
from coldstart_gym.models.tastes.parameters import Tastes
from coldstart_gym.models.tastes.topic_parameters import TopicParameters
from coldstart_gym.questions import Questions
from coldstart_gym.topics import Definition
from coldstart_gym.topics.definitions import membership_matrix
from coldstart_gym.topics.examples import choose_examples

ModelWithTastes = TypeVar("ModelWithTastes", FittedModel, TasteModel)

MAX_USERS = 100_000  # past either limit, a random sample of the users serves
MAX_LIKES = 3_000_000
MAX_CORE_ITEMS = 20_000  # the most-liked items, which are clustered and measured. The others follow their topics.
MAX_EXEMPLARS = 5000  # the most-liked items of a topic, among which its examples are chosen
TYPICALITY_POWER = 4  # an example's likes are multiplied by its likeness to the topic's centre to this power


def add_topics(
    model: ModelWithTastes,
    ratings: csr_array,
    edits: Sequence[TopicEdit] = (),
    seed: int = 0,
    report: Callable[[str], None] = lambda line: None,
) -> ModelWithTastes:
    """`model` with topics, if any can be found. `ratings` [users, items] are of the first items of its catalogue."""
    if not model.questions.about_single_items:
        return model
    likes = _sampled(likes_in(ratings, model.questions, model.items), np.random.default_rng(seed))
    topics = fit_topics(likes, model.catalogue, model.tastes, edits, seed, report)
    return model.with_tastes(replace(model.tastes, topics=topics))


def fit_topics(
    likes: csr_array,
    catalogue: Catalogue,
    tastes: Tastes,
    edits: Sequence[TopicEdit],
    seed: int,
    report: Callable[[str], None],
) -> TopicParameters | None:
    """Find, name and measure the topics, from `likes` [U, I]. None if there are none."""
    if not likes.nnz:
        return None
    settings = tastes.settings
    counts = likes.sum(axis=0)
    core = most_liked(likes, MAX_CORE_ITEMS)
    product_likes = by_product(likes, catalogue)
    core_products = most_liked(product_likes, MAX_CORE_ITEMS)
    directions = item_directions(product_likes, core_products, settings.topic_rank, seed)[catalogue.products]
    exemplars = _Exemplars(catalogue, counts, directions, tastes.siblings)
    drafts = label_topics(catalogue, counts, settings.label_topics)
    levels = clusters_by_level(directions, product_likes, core_products, catalogue, settings, seed)
    if levels:
        drafts += _named(levels, drafts, exemplars, catalogue, core, counts)
    drafts = apply_edits(drafts, edits, catalogue, report)
    if not drafts:
        return None
    drafts.sort(key=lambda draft: -counts[draft.members].sum())

    members = [draft.members for draft in drafts]
    matrix = membership_matrix(members, len(catalogue))
    moments = measure_taps(likes, matrix, core, settings, np.random.default_rng(seed))
    return TopicParameters(
        definitions=[draft.definition for draft in drafts],
        members=members,
        examples=[exemplars.of(draft.members, draft.definition.labels) for draft in drafts],
        hidden=sorted(hidden_labels(edits)),
        is_edited=bool(edits),
        tap_rates=moments.rates,
        covariances=moments.covariances,
        like_probabilities=moments.like_probabilities,
        own_lifts=moments.own_lifts,
        **factorise_lifts(moments, matrix, core, counts, settings)._asdict(),
    )


def likes_in(ratings: csr_array, questions: Questions, items: int) -> csr_array:
    """[users, items] ones where a rating is a like. The items beyond those of `ratings` have none."""
    likes = indicator(ratings, questions.implicit | (ratings.data >= questions.liked_from))
    return csr_array((likes.data, likes.indices, likes.indptr), shape=(likes.shape[0], items))


def _sampled(likes: csr_array, rng: np.random.Generator) -> csr_array:
    """The users who like something, and as many as the limits allow."""
    lengths = np.diff(likes.indptr).astype(np.int64)
    users = rng.permutation(np.flatnonzero(lengths))[:MAX_USERS]
    return likes[np.sort(users[lengths[users].cumsum() <= MAX_LIKES])]


def _named(
    levels: list[list[Ints]],
    others: list[Draft],
    exemplars: "_Exemplars",
    catalogue: Catalogue,
    core: Ints,
    counts: Floats32,
) -> list[Draft]:
    """The learned topics. One with just the items of an earlier topic is left out."""
    namer = Namer(catalogue, core, counts[core], [draft.definition.name for draft in others])
    known = {draft.members.tobytes() for draft in others}
    drafts = []
    for level, clusters in enumerate(levels, 1):
        for members in sorted(clusters, key=lambda members: -counts[members].sum()):
            if members.tobytes() not in known:
                known.add(members.tobytes())
                examples = exemplars.of(members)
                if name := namer.name(members, examples):
                    drafts.append(Draft(Definition.learned(level, catalogue.ids[examples[0]], name), members))
    return drafts


class _Exemplars:
    """Chooses examples that are well known and typical of a topic. A bestseller alone would stand for every topic."""

    def __init__(self, catalogue: Catalogue, counts: Floats32, directions: Floats32, siblings: Ints) -> None:
        self._catalogue = catalogue
        self._counts = counts
        self._siblings = siblings
        # Measured from the typical liked item, or on dense data all the bestsellers would point the same way.
        self._typical = counts @ directions / counts.sum()
        self._directions = directions

    def of(self, members: Ints, labels: Sequence[tuple[str, str]] = ()) -> Ints:
        """For the topic of these `members`, which may come from `labels`."""
        if len(members) > MAX_EXEMPLARS:
            order = np.lexsort((-self._counts[members], ~self._catalogue.published[members]))
            members = np.sort(members[order[:MAX_EXEMPLARS]])
        counts = self._counts[members]
        directions = self._directions[members] - self._typical
        directions /= np.linalg.norm(directions, axis=1, keepdims=True) + 1e-12
        centre = np.sqrt(counts) @ directions
        cosines = directions @ centre / (np.linalg.norm(centre) + 1e-12)
        merits = np.zeros(len(self._catalogue), np.float32)
        merits[members] = counts * ((1 + cosines) / 2) ** TYPICALITY_POWER
        if labels:  # "Star Wars" is a romance among five genres, and no example of one
            cells = self._catalogue.attributes.labels[labels[0][0]]
            merits[members] /= np.array([max(len(cells[member]), 1) for member in members.tolist()])
        return choose_examples(self._catalogue, members, merits, siblings=self._siblings)
