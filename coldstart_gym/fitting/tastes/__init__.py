"""From ratings to a `TasteModel`. `pipeline.py` has the steps in order."""

from coldstart_gym.fitting.tastes.pipeline import add_tastes, fit_taste_model, fit_tastes, well_known_items

__all__ = ["add_tastes", "fit_taste_model", "fit_tastes", "well_known_items"]
