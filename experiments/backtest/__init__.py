"""How many questions are worth asking, and by which method? Measured on the user's own ratings."""

from coldstart_gym.experiments.backtest.findings import Findings
from coldstart_gym.experiments.backtest.methods import METHODS
from coldstart_gym.experiments.backtest.protocol import Protocol
from coldstart_gym.experiments.backtest.rounds import run_backtest

__all__ = ["METHODS", "Findings", "Protocol", "run_backtest"]
