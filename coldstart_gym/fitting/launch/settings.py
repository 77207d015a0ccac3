"""The settings of the taste model that suit pseudo-users."""

from dataclasses import replace
from typing import Any

import numpy as np

from coldstart_gym.catalogue import Catalogue
from coldstart_gym.fitting.launch.basis import Basis
from coldstart_gym.fitting.topics.labels import label_topics
from coldstart_gym.models.tastes.settings import DEFAULT_SETTINGS, TasteSettings

WITHOUT_RATINGS = {
    # What is measured on pseudo-users is only a random sample of the features, so lean on the features themselves.
    "feature_raters": 50.0,
    "link_threshold": 3.5,
    "topic_prior_likers": 50.0,
    # Real people follow the features less than pseudo-users do, so a tap says less than it seems to.
    "topic_noise": 0.02,
    "topic_misfit_noise": 2.0,
    # No few items are known to be the best, so a screen must tell something about many.
    "topic_opening_targets": 2048,
    "topic_targets": 2048,
}
# The noise of an answer about an item, over the variance of the average item. Few people know an item that was picked
# by a guess, so screens favour topics, and those items that are known to be popular.
ITEM_NOISE = 8
MAX_SAMPLING_NOISE = 10_000

ENOUGH_LABEL_TOPICS = 24  # two screens
MOSTLY_REAL = 0.1  # below this share of the catalogue, real users decide the learned topics


def launch_settings(settings: TasteSettings, basis: Basis, mean_raters: float) -> TasteSettings:
    """Each setting that the user has left alone goes `basis.share` of the way to its value without ratings.

    Args:
        mean_raters: of an item, among real users and pseudo-users.
    """
    without_ratings = WITHOUT_RATINGS | {"sampling_noise": min(ITEM_NOISE * mean_raters, MAX_SAMPLING_NOISE)}
    changes: dict[str, Any] = {"validation_folds": 0}  # pseudo-users cannot tell how much a real history says
    for name, value in without_ratings.items():
        default = getattr(DEFAULT_SETTINGS, name)
        changes[name] = type(default)(default + basis.share * (value - default))
    if basis.share > MOSTLY_REAL and _labels_say_it_all(basis.core):
        changes["topic_levels"] = 0
    is_default = {name for name in changes if getattr(settings, name) == getattr(DEFAULT_SETTINGS, name)}
    return replace(settings, **{name: changes[name] for name in is_default})


def _labels_say_it_all(catalogue: Catalogue) -> bool:
    """Nothing but words in titles would tie a thousand authors together, and such clusters mean nothing to anybody."""
    attributes = catalogue.attributes
    if attributes.vectors or any("title" not in name.casefold() for name in attributes.texts):
        return False
    return len(label_topics(catalogue, np.ones(len(catalogue)), ENOUGH_LABEL_TOPICS)) == ENOUGH_LABEL_TOPICS
