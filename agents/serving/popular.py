"""Which items may be called popular, when no answer accounts for their place in a list."""

import numpy as np

from coldstart_gym.agents.serving.recommendations import list_maker
from coldstart_gym.catalogue import ItemId
from coldstart_gym.interfaces import UserModel

POPULAR_SHARE = 0.1
POPULAR_ITEMS = 100


def popular_items(model: UserModel) -> set[ItemId]:
    """The best-known tenth of the catalogue or, in a small one, a hundred items or half of them. All have ratings."""
    audiences = list_maker(model).audiences
    count = max(int(POPULAR_SHARE * model.items), min(POPULAR_ITEMS, model.items // 2))
    best_known = np.argsort(-audiences.popularity, kind="stable")[:count]
    return set(model.catalogue.ids[best_known[~audiences.unrated[best_known]]])
