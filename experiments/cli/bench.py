"""`coldstart bench`."""

from typing import Annotated

from typer import Argument, Option

from coldstart_gym._util.errors import whole_number
from coldstart_gym.data.models import load_model
from coldstart_gym.experiments.cli.options import Answers, Json, Unseen


def bench(
    model: Annotated[str, Argument(help="A model's name or file.")] = "netflix-8",
    envs: Annotated[int, Option(help="Environments in the vector benchmark.")] = 1024,
    answers: Answers = None,
    unseen: Unseen = None,
    as_json: Json = False,
) -> None:
    """Time the environments and the agents on one core, each beside a yardstick."""
    from coldstart_gym.experiments.bench.steps import measure_rates
    from coldstart_gym.experiments.reporting.report import print_json, print_table, progress

    loaded, rates = load_model(model, answers=answers, unseen=unseen), []
    with progress("timing", 8) as advance:
        for rate in measure_rates(loaded, whole_number("--envs", envs, 1)):
            rates.append(rate)
            advance(1)
    if as_json:
        print_json([r._asdict() | {"ratio": r.ratio, "model": loaded.name, "origin": loaded.origin} for r in rates])
        return
    rows = [
        [rate.task, f"{rate.per_second:,.0f}"]
        + ([rate.yardstick, f"{rate.yardstick_per_second:,.0f}", f"{rate.ratio:,.2f}x"] if rate.yardstick else [])
        for rate in rates
    ]
    print_table(["task", "a second", "yardstick", "a second", "ratio"], rows, title=f"{loaded.name}: {loaded.origin}")
