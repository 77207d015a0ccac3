"""What `coldstart fit` prints when it is done: the broadest topics, and what sets each group apart."""

import math
from collections import Counter
from pathlib import Path

import numpy as np
import typer
from scipy.optimize import linear_sum_assignment
from scipy.special import rel_entr

from coldstart_gym._util.arrays import Floats
from coldstart_gym._util.text import printable
from coldstart_gym.experiments.reporting.report import print_json, print_table
from coldstart_gym.fitting import Fit
from coldstart_gym.interfaces import UserModel
from coldstart_gym.models.fitted import FittedModel
from coldstart_gym.models.groups.model import GroupModel
from coldstart_gym.topics import Source, Topic
from coldstart_gym.topics.examples import choose_examples
from coldstart_gym.topics.titles import short_title

SHOWN_TOPICS = {Source.OPERATOR: 6, Source.LABEL: 6, Source.LEARNED: 12}  # the broadest of each source
SHOWN_EXAMPLES = 2
LONGEST_TITLE = 60  # characters that fit a table
LAUNCH_DAY = (
    "There are too few ratings, so this model is {extent} a guess: that people like items that are alike. "
    "It improves as you refit with more ratings, or with --answers from `coldstart serve --record`."
)


def print_summary(result: Fit, out: Path, json: bool) -> None:
    """Of a fit whose model was written to `out`."""
    model = result.model
    sizes = np.bincount(result.labels[result.labels >= 0], minlength=model.groups)
    measure = "perplexity" if model.questions.implicit else "RMSE"
    has_groups = not math.isnan(result.error)
    prior_share = model.tastes.prior_share if model.tastes else 0.0
    if json:
        figures = {
            "out": str(out),
            "origin": model.origin,
            "answers": model.answers,
            "groups": model.groups,
            "items": model.items,
            "askable": len(model.askable),
            "topics": {topic.id: topic.name for topic in model.topics.values()},
            "contexts": len(model.contexts),
            "group_sizes": sizes,
            f"held_out_{measure.lower()}": result.error if has_groups else None,
            f"one_group_{measure.lower()}": result.one_group_error if has_groups else None,
            "prior_share": prior_share,
        }
        print_json(figures)
        return
    if model.topics:
        print_topics(model, out)
    contexts = f", priors for {len(model.contexts):,} contexts" if model.contexts else ""
    closing = [f"{len(model.askable):,} of {model.items:,} items askable, answers: {model.answers}{contexts}"]
    if prior_share:
        closing.append(LAUNCH_DAY.format(extent="wholly" if prior_share == 1 else "partly"))
    closing.append(f"wrote {out}")
    if not has_groups:
        for line in (f"{model.name}: {model.origin}", *closing):
            typer.echo(printable(line))
        return
    rows = [
        (group, f"{size:,}", f"{size / sizes.sum():.1%}", liking)
        for group, (size, liking) in enumerate(zip(sizes, _likings(model), strict=True))
    ]
    error = f"held-out {measure} {result.error:.3f} ({result.one_group_error:.3f} with one group)"
    print_table(
        ["group", "users", "share", "likes more than the others do"],
        rows,
        title=f"{model.name}: {model.origin}",
        note="\n".join([error, *closing]),
        text_columns=(0, 3),
    )


def print_topics(model: UserModel, out: Path) -> None:
    """The broadest topics of each source."""
    rows = []
    for source, count in SHOWN_TOPICS.items():
        for topic in [topic for topic in model.topics.values() if topic.source is source][:count]:
            rows.append((topic.name, source, f"{len(topic.positions):,}", _further_examples(model, topic)))
    sources = Counter(topic.source for topic in model.topics.values())
    print_table(
        ["topic", "source", "items", "such as"],
        rows,
        title=f"{len(model.topics):,} topics ({', '.join(f'{source}: {count}' for source, count in sources.items())})",
        note=f"`coldstart topics {out}` lists them all, as a table in which to rename, hide or add topics\n ",
        text_columns=(0, 1, 3),
    )


def _further_examples(model: UserModel, topic: Topic) -> str:
    titles = [short_title(model.catalogue.label(position)) for position in topic.example_positions.tolist()]
    return "; ".join([title for title in titles if title not in topic.name][:SHOWN_EXAMPLES])


def _likings(model: FittedModel | GroupModel) -> list[str]:
    """For each group, a topic that takes more of its likes than of the others', or else an item. None is named twice.

    Shares are compared, and not rates: a group of heavy users likes every bestseller more often than the others do.
    """
    groups = model.fitted_groups if isinstance(model, FittedModel) else model
    low, high = groups.scale
    likes = ((groups.mean - low) / (high - low)).clip(0, 1) * (1 if groups.seen is None else groups.seen)
    shares = likes / (likes.sum(axis=1, keepdims=True) + 1e-12)
    topics = list(model.topics.values())
    if len(topics) >= groups.groups:
        by_topic = shares @ model.topics.members[:, : groups.items].T
        chosen = linear_sum_assignment(_excess(by_topic, groups.prior), maximize=True)[1]
        return [topics[number].name for number in chosen]

    is_left = np.ones(groups.items, np.bool_)
    titles = []
    for excess in _excess(shares, groups.prior):
        best = choose_examples(model.catalogue, np.flatnonzero(is_left), excess.astype(np.float32), 1)
        is_left[best] = False
        titles.append(model.catalogue.title(best[0])[:LONGEST_TITLE] if len(best) else "")
    return titles


def _excess(shares: Floats, prior: Floats) -> Floats:
    """[G, N] what each of the `shares` [G, N] adds to its group's divergence from the population."""
    return np.asarray(rel_entr(shares, prior @ shares + 1e-12))
