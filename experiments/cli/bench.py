"""`coldstart bench`."""

from typing import Annotated

from typer import Argument, Option

from coldstart_gym._util.errors import whole_number
from coldstart_gym.experiments.cli.options import Answers, Json, Unseen

BENCHMARKS = 11  # with the `train` extra; two need it


def bench(
    model: Annotated[str, Argument(help="A model's name or file.")] = "netflix-8",
    envs: Annotated[int, Option(help="How many environments the vector benchmark steps at once.")] = 1024,
    answers: Answers = None,
    unseen: Unseen = None,
    as_json: Json = False,
) -> None:
    """Measure the speed of the environments and the agents, each beside a baseline such as CartPole."""
    from coldstart_gym.data.models import load_model
    from coldstart_gym.experiments.bench.steps import measure_rates
    from coldstart_gym.experiments.reporting.report import print_json, print_table, progress
    from coldstart_gym.models.groups.model import GroupModel

    loaded = load_model(model, answers=answers, unseen=unseen).part(GroupModel)
    rates = []
    with progress("timing", BENCHMARKS) as advance:
        for rate in measure_rates(loaded, whole_number("--envs", envs, 1)):
            rates.append(rate)
            advance(1)

    if as_json:
        source = {"model": loaded.name, "origin": loaded.origin}
        print_json([rate._asdict() | {"ratio": rate.ratio} | source for rate in rates])
        return
    rows = []
    for rate in rates:
        row = [rate.task, f"{rate.per_second:,.0f}"]
        if rate.baseline:
            row += [rate.baseline, f"{rate.baseline_per_second:,.0f}", f"{rate.ratio:,.2f}x"]
        rows.append(row)
    print_table(["task", "a second", "baseline", "a second", "ratio"], rows, title=f"{loaded.name}: {loaded.origin}")
