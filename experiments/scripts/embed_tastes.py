"""Remake the embedded `books` and `shop` models, of `ColdStart-Books-v0` and `ColdStart-Shop-v0`.

    python -m coldstart_gym.experiments.scripts.embed_tastes

The ratings are downloaded, unless COLDSTART_DATA holds them. Other models need new ids, and new policies.
"""

from dataclasses import replace

import numpy as np

from coldstart_gym.data.datasets.public_ratings import DATA_SETS, load_data_set
from coldstart_gym.data.models import EMBEDDED_FOLDER
from coldstart_gym.data.ratings import Ratings
from coldstart_gym.fitting.benchmark import fit_to_half, is_fitted, with_items_held_back
from coldstart_gym.models.tastes.model import TasteModel

ITEMS = 2000  # the best known. Each of the others has too few raters among the fitted users to be ranked well.


def embedded_model(name: str, ratings: Ratings) -> TasteModel:
    """The model of one of `DATA_SETS`. It holds the items' ids, and no title."""
    raters = np.bincount(ratings.select_users(is_fitted(ratings)).matrix.indices, minlength=ratings.items)
    # Postage, bank charges and the like have codes without a number, and are not for recommending.
    raters[[not str(item)[0].isdigit() for item in ratings.item_ids]] = 0
    best_known = ratings.select_items(np.argsort(-raters, kind="stable")[:ITEMS])
    model = with_items_held_back(fit_to_half(replace(best_known, titles=None))).part(TasteModel)
    return model.replace(name=name, origin=f"fitted by this package to half of {DATA_SETS[name].credit}")


def main() -> None:
    for name in DATA_SETS:
        model = embedded_model(name, load_data_set(name))
        model.save(EMBEDDED_FOLDER / f"{name}.npz")
        print(model, model.fingerprint)


if __name__ == "__main__":
    main()
