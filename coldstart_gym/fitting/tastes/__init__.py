"""From ratings to a `TasteModel`. `pipeline.py` has the steps in order."""

from coldstart_gym.fitting.tastes.pipeline import fit_taste_model, fit_tastes, well_known_items

__all__ = ["fit_taste_model", "fit_tastes", "well_known_items"]
