"""Run the feed suite's baselines on both splits, and store their results in the package.

    python -m coldstart_gym.experiments.scripts.keep_feed_baselines

Do so whenever a baseline changes. The data is downloaded, unless COLDSTART_DATA holds it.
"""

from coldstart_gym.experiments.suite.entries import SPLITS
from coldstart_gym.experiments.suite.feed import run_feed_suite
from coldstart_gym.experiments.suite.feed_baselines import BASELINES, keep


def main() -> None:
    suites = [run_feed_suite(BASELINES, split=split, baselines=False, progress=True) for split in SPLITS]
    keep(suites)
    for standings in suites:
        standings.print()


if __name__ == "__main__":
    main()
