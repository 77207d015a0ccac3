"""From ratings to a `GroupModel`, step by step."""

import logging
import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from inspect import signature
from pathlib import Path
from typing import Any, ParamSpec

import numpy as np

from coldstart_gym._util.archive import PathLike
from coldstart_gym._util.blas import one_blas_thread
from coldstart_gym._util.errors import InputError, one_of, whole_number
from coldstart_gym.catalogue import Catalogue
from coldstart_gym.data.items import ItemTable
from coldstart_gym.data.items.topic_edits import read_topic_edits
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.data.ratings.options import ItemList, ReadingOptions
from coldstart_gym.data.record.answer_records import read_interviews
from coldstart_gym.data.tables.columns import ColumnChoice
from coldstart_gym.fitting.contexts import context_priors
from coldstart_gym.fitting.groups.blc import USERS_PER_GROUP
from coldstart_gym.fitting.groups.distinguishers import distinguishers
from coldstart_gym.fitting.groups.estimates import estimate
from coldstart_gym.fitting.groups.pipeline import MAX_CELLS, group_users
from coldstart_gym.fitting.groups.tallies import Matrix
from coldstart_gym.fitting.item_file import read_ratings_and_items, without_unpublished_questions
from coldstart_gym.fitting.launch.basis import basis_of, on_customary_scale, one_group
from coldstart_gym.fitting.recognition import origin_of, record_users
from coldstart_gym.fitting.result import Fit
from coldstart_gym.fitting.side_inputs import Report, SideInputs
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.models.tastes.settings import TasteSettings
from coldstart_gym.questions import ANSWER_KINDS

MAX_GROUPS = 256
MAX_BUDGET = 1000

Parameters = ParamSpec("Parameters")

_log = logging.getLogger("coldstart_gym")


def fit_in_detail(
    ratings: Any = None,
    groups: int | None = None,
    seed: int = 0,
    *,
    items: Any = None,
    embeddings: Any = None,
    labels: Any = None,
    contexts: Any = None,
    askable: ItemList = None,
    max_budget: int = 25,
    answers: str | None = None,
    recorded: PathLike | None = None,
    topics: Any = None,
    independent: bool = False,
    settings: TasteSettings | Mapping[str, Any] | None = None,
    name: str | None = None,
    report: Report = _log.info,
    user: ColumnChoice = None,
    item: ColumnChoice = None,
    rating: ColumnChoice = None,
    time: ColumnChoice = None,
    quantity: ColumnChoice = None,
    event: ColumnChoice = None,
    events: Collection[str] | None = None,
    chosen: bool = False,
    scale: tuple[float, float] | None = None,
    liked: float | None = None,
    unrated: float | None = None,
    exclude_items: ItemList = None,
    encoding: str = "utf-8",
    date_format: str | None = None,
) -> Fit:
    """Fit a model to a ratings file, a data frame or a sparse matrix.

    Args:
        ratings: A path, a frame or a matrix, as `read_ratings` takes them. With few ratings or none, the model is
            guessed from the `items` and `embeddings`.
        groups: The number of groups of users. By default, the fit chooses from 2 to 32 on held-out users.
        seed: The same ratings and seed give the same model.
        items: The items' titles and other columns, as a path or a frame. A data set's folder brings its own.
        embeddings: Your own vector for each item, as a table, a mapping from id, or an array in the order of `items`.
        labels: Your own group for each user, as a table or a mapping from user id. For a sparse matrix, it may be a
            list in the order of the rows. A user without a label joins the nearest group.
        contexts: What you know about each user, such as a country, in the same forms. The model learns a starting
            belief for each context that at least five users share.
        askable: The ids of the items that may be asked about, or a file of them. By default, these are the
            well-known items and those that best tell the groups apart.
        max_budget: The longest interview for which there must be enough items to ask about.
        answers: The kind of answer to ask for. By default, the kind in the ratings.
        recorded: A record that `coldstart serve --record` wrote, to learn from as well.
        topics: A table or frame of topics to rename, hide or add. With False, the model gets no topics.
        independent: Fit only groups of users, as Rajapakse and Leith do, and no model of individual tastes.
        settings: Changes to the taste model's defaults, such as `{"rank": 16}`, or a whole `TasteSettings`.
        name: The model's name in results. By default, the file's name.
        report: A function that is called with each line of progress. By default, the lines are logged.

    The keywords from `user` on say how to read the ratings. `ReadingOptions` describes them.

    `fit` returns the model. `fit_in_detail` returns a `Fit`, which adds each user's group and the held-out error.
    """
    reading = ReadingOptions.among(locals())
    seed = whole_number("seed", seed, 0)
    max_budget = whole_number("max_budget", max_budget, 1, MAX_BUDGET)
    if groups is not None:
        groups = whole_number("groups", groups, 1, MAX_GROUPS)
    if answers is not None and one_of("answers", answers, ANSWER_KINDS) == "chosen":
        reading = replace(reading, chosen=True)

    # Whatever can be refused is refused before the slow steps.
    if recorded is not None and independent:
        raise InputError("recorded interviews refine the tastes, which an independent model lacks; leave one out")
    if settings and independent:
        raise InputError("the settings are those of the tastes, which an independent model lacks; leave one out")
    has_topics_file = topics is not None and not isinstance(topics, bool)
    if has_topics_file and (independent or answers == "pairs"):
        raise InputError("an independent model has no topics, and nor has one that asks about pairs; leave one out")
    settings = TasteSettings.of(settings)
    topic_edits = read_topic_edits(topics, encoding=encoding) if has_topics_file else []
    interviews = None if recorded is None else read_interviews(recorded)
    if recorded is not None and not interviews:
        raise InputError("the record holds no answers: give the file that the server writes, or fit without it")
    if ratings is None:
        _check_without_ratings(
            items, embeddings, groups=groups, labels=labels, contexts=contexts, independent=independent
        )
    data, items = read_ratings_and_items(ratings, items, reading)
    side = SideInputs.read(
        ratings, items=items, embeddings=embeddings, labels=labels, contexts=contexts, askable=askable, reading=reading
    )
    for note in (*data.notes, *(items.notes() if isinstance(items, ItemTable) else ())):
        report(note)
    if ratings is None and answers not in (None, "chosen"):
        data = replace(data, chosen=False)
    if data.chosen and answers not in (None, "chosen"):
        raise InputError(f"these rows have no ratings, so users cannot answer with {answers}; leave answers unset")
    is_active = np.diff(data.matrix.indptr) > 0
    matrix = data.matrix if is_active.all() else data.matrix[is_active]
    rated_items, all_items = side.catalogues_of(data, report)
    basis = None if independent or side.items is None else basis_of(data, all_items)
    if basis is not None:
        data = on_customary_scale(data)
    listed = side.askable_of(data.item_ids if basis is None else basis.catalogue.ids, report)
    context_names, context_of = side.contexts_of(data, is_active, report)
    given_labels, groups = side.labels_of(data, is_active, groups, report)
    has_groups = basis is None or groups not in (None, 1) or _is_enough_for_groups(data)
    if has_groups:
        _check_size(matrix, groups, clustering=given_labels is None)

    def fit_groups(catalogue: Catalogue) -> Fit:
        members = np.where(is_active, 0, -1)
        if has_groups:
            count, members[is_active], *errors = group_users(matrix, data.chosen, groups, given_labels, seed)
            fields = estimate(data.matrix, members, count, data.chosen, data.scale)
        else:
            assert basis is not None
            count, errors, catalogue, fields = 1, [float("nan")] * 2, basis.catalogue, one_group(data, basis)
        fields["answers"] = answers or fields["answers"]
        distinguishing = distinguishers(fields["mean"], fields["variance"], fields["seen"], max_budget)
        group_model = GroupModel(
            **fields,
            liked_from=data.liked_from,
            fitted_users=record_users(data),
            catalogue=catalogue,
            askable=distinguishing if listed is None or basis is not None else listed,  # `Launch` sets its own
            contexts=dict(zip(context_names, context_priors(context_of, members, count), strict=True)),
            name=name or _default_name(ratings),
            origin=origin_of(data) if basis is None else basis.origin(data),
        )
        return Fit(group_model, members, *errors)

    edits = None if topics is False else topic_edits
    with one_blas_thread():
        if has_groups:
            report("fitting groups" if groups is None else f"fitting {groups} groups")
        if independent:
            result = fit_groups(rated_items)
        elif basis is not None:
            from coldstart_gym.fitting.launch.pipeline import Launch

            result = fit_groups(rated_items)
            report("fitting tastes, with users made up from the catalogue")
            launch = Launch(basis, data.matrix, result.model.part(GroupModel), listed, settings, edits, seed)
            result = replace(result, model=launch.fit(interviews, report))
        else:
            from coldstart_gym.fitting.both_parts import BothParts

            parts = BothParts(data, rated_items, all_items, answers, listed is not None, settings, edits, seed)
            result = parts.fit(fit_groups, interviews, report)
    if has_groups and groups is None:
        report(f"chose {result.model.groups} groups on validation users")
    return replace(result, model=without_unpublished_questions(result.model))


def _model_only(detailed: Callable[Parameters, Fit]) -> Callable[Parameters, FittedModel | GroupModel]:
    def fit(*args: Parameters.args, **kwargs: Parameters.kwargs) -> FittedModel | GroupModel:
        return detailed(*args, **kwargs).model

    # What help() and pickle look at.
    fit.__doc__, fit.__qualname__ = detailed.__doc__, "fit"
    vars(fit)["__signature__"] = signature(detailed).replace(return_annotation=FittedModel | GroupModel)
    return fit


fit = _model_only(fit_in_detail)


def _check_without_ratings(items: Any, embeddings: Any, **needing_users: Any) -> None:
    if items is None and embeddings is None:
        raise InputError("there is nothing to fit to: give ratings, or an item file with --items")
    for name, value in needing_users.items():
        if value is not None and value is not False:
            raise InputError(f"{name} needs ratings, and there are none yet; leave it out")


def _is_enough_for_groups(data: Ratings) -> bool:
    has_several = np.diff(data.matrix.indptr) > 1
    return bool(has_several.sum() >= 2 * USERS_PER_GROUP and (data.chosen or np.ptp(data.matrix.data) > 0))


def _check_size(matrix: Matrix, groups: int | None, *, clustering: bool) -> None:
    users, items = matrix.shape
    least = groups or 2
    fewest_users = USERS_PER_GROUP * least if clustering else 1
    if users < fewest_users:
        raise InputError(
            f"{users:,} users with ratings are too few for {least} groups, which need {USERS_PER_GROUP} each; "
            "ask for fewer groups, bring more users, or give an item file with labels or descriptions"
        )
    if groups is None and matrix.nnz == users:
        raise InputError(
            "no user has more than one item, so there are no groups to find; check that the users' column holds "
            "people, and not orders or rows"
        )
    if least > MAX_GROUPS:
        raise InputError(f"{least:,} groups is past the limit of {MAX_GROUPS}; check the labels' column")
    if least * items > MAX_CELLS:
        raise InputError(
            f"{least} groups x {items:,} items is past the limit of {MAX_CELLS:,}; "
            "ask for fewer groups or leave out the rarest items"
        )


def _default_name(source: Any) -> str:
    if isinstance(source, str | os.PathLike):
        return Path(source).resolve().name.partition(".")[0] or "fitted"
    return "fitted"
