"""Compare click-stream agents by replaying a log."""

from coldstart_gym.experiments.browse.replay import compare
from coldstart_gym.experiments.browse.results import Comparison

__all__ = ["Comparison", "compare"]
