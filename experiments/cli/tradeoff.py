"""`coldstart tradeoff`."""

from typing import Annotated

from typer import Argument, Option

from coldstart_gym._util.errors import whole_number
from coldstart_gym.experiments.cli.options import ForceReport, Json, OutFolder, Seed, Workers
from coldstart_gym.experiments.cli.out_file import ReportFolder


def tradeoff(
    model: Annotated[str, Argument(help="A model's name or file.")] = "netflix-8",
    agents: Annotated[str, Option(help="The agents to set beside UCT, with commas between.")] = "greedy",
    users: Annotated[
        int, Option(help="How many users the slowest search meets. Faster agents meet up to 40 times as many.")
    ] = 400,
    seed: Seed = 0,
    workers: Workers = None,
    out: OutFolder = None,
    as_json: Json = False,
    force: ForceReport = False,
) -> None:
    """Measure error against time per question, for tree search (UCT) at rising effort and for other agents."""
    from coldstart_gym.data.models import load_model
    from coldstart_gym.experiments.paper.tradeoff import measure_tradeoff, plot_tradeoff
    from coldstart_gym.experiments.reporting import report
    from coldstart_gym.models.groups.model import GroupModel

    folder = ReportFolder(out, ["tradeoff.json"], [model], force)
    loaded = load_model(model).part(GroupModel)
    names = [name.strip() for name in agents.split(",") if name.strip()]
    users = whole_number("--users", users, 1)
    points = measure_tradeoff(loaded, names, users=users, seed=seed, workers=workers, show=True)

    title = f"{loaded.name}: {loaded.origin}"
    records = [point._asdict() | {"model": loaded.name, "origin": loaded.origin, "seed": seed} for point in points]
    if as_json:
        report.print_json(records)
    else:
        rows = []
        for point in points:
            times = (point.seconds_alone, point.seconds_batched, point.preparation_seconds)
            rows.append([point.agent, f"{point.users:,}", point.error, *map(report.duration, times)])
        columns = ["agent", "users", "error", "question, alone", "question, batched", "prepare"]
        note = f"Five questions, seed {seed}, 95% intervals. Times are one core's processor time."
        report.print_table(columns, rows, title=title, note=note)
    if out is not None:
        report.write_json(out / "tradeoff.json", records)
        folder.record()
        if report.can_plot():
            plot_tradeoff(points, out / "tradeoff.png", title)
