"""Remake the embedded `netflix-G` models: `python -m coldstart_gym.experiments.scripts.embed_synthetic`."""

from coldstart_gym.data.datasets.synthetic import RECIPES, synthetic_netflix
from coldstart_gym.data.models import EMBEDDED_FOLDER

if __name__ == "__main__":
    for groups in RECIPES:
        model = synthetic_netflix(groups)
        model.save(EMBEDDED_FOLDER / f"{model.name}.npz")
        print(model)
