"""The report on a record in words, tables and plots. The terminal and the HTML file show the same `Page`."""

import math
from functools import partial

from coldstart_gym._util.errors import one_of
from coldstart_gym.experiments.live.analysis import LEAST_USERS, Comparison, Study
from coldstart_gym.experiments.reporting import plots
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.page import Block, Caution, Heading, Page, Paragraph, Plot, Table

TITLE = "Report on the record {}"
PLOTTED_OUTCOMES = 3
MAX_DECIMALS = 4
PLOT_INCHES_AN_ARM = 0.45
PLOT_MARGIN_INCHES = 0.8

_NOTES = {
    "outcomes": "Every user who started counts, even one who left. A visitor can forge what comes from the page.",
    "completion": "The time is that of the users who reached their list, who may differ from arm to arm.",
    "leaving": "Shares of all the arm's users. A step is a question or a screen. Those still answering count too.",
    "answers": "The rates of questions and tiles are shares of all that were submitted. Favourites are volunteered.",
}
_HOW_TO_READ = (
    "Brackets hold 95% intervals. Each user counts once, however often they came. A star marks a difference whose "
    f"interval excludes zero, with at least {LEAST_USERS} users on each side. Chance alone stars one difference in "
    "twenty, and more if you stop at the first star, so choose the outcome and the number of users beforehand."
)


def report_page(record_name: str, studies: list[Study], outcome: str | None = None) -> Page:
    """The headline is about the first study, and about one `outcome`: by default the commonest of the operator's."""
    title = TITLE.format(record_name)
    if not studies:
        return Page(title, "Nobody has started an interview yet.", [])
    blocks = [block for study in studies for block in _blocks(study)]
    return Page(title, _headline(studies[0], outcome), [*blocks, Heading("How to read this"), Paragraph(_HOW_TO_READ)])


def _headline(study: Study, outcome: str | None) -> str:
    """It keeps to one outcome. A search through all of them would often find a difference that is only chance."""
    count = sum(arm.users for arm in study.arms)
    users = f"{count:,} {'simulated ' if study.simulated else ''}{'user' if count == 1 else 'users'}"
    if study.control is None:
        return f"The record has {users} outside any experiment."
    if study.sizes_are_off:
        return f"The arms' sizes are off, so the differences among these {users} cannot be trusted."
    if not study.about("outcomes"):
        return f"No outcome has been reported yet ({users})."
    comparison = _share_with(study, outcome)
    label = comparison.measure.label
    control_size, *other_sizes = (arm.users for arm in study.arms)
    if min(control_size, max(other_sizes, default=0)) < LEAST_USERS:
        return f"{label}: too few users to compare the arms yet ({users})."
    if not comparison.clear:
        return f"{label}: no arm differs clearly from {study.control} ({users})."
    arm = max(comparison.clear, key=lambda arm: comparison.differences[arm].mean)
    own, control = (_value(comparison, comparison.figures[name].estimate.mean) for name in (arm, study.control))
    return f"{label}: {own} in {arm}, against {control} in {study.control} ({users})."


def _share_with(study: Study, outcome: str | None) -> Comparison:
    shares: dict[str, Comparison] = {}
    for comparison in study.about("outcomes"):
        shares.setdefault(comparison.measure.outcome, comparison)
    return shares[next(iter(shares)) if outcome is None else one_of("--outcome", outcome, shares)]


def _blocks(study: Study) -> list[Block]:
    blocks: list[Block] = [Heading(_name(study)), Paragraph(_circumstances(study)), *_cautions(study), _sizes(study)]
    outcomes = study.about("outcomes")
    if outcomes:
        blocks.append(_figures_table(study, "outcomes", "Outcome"))
        shares = [comparison for comparison in outcomes if comparison.measure.unit == "share"]
        blocks += map(_plot, shares[:PLOTTED_OUTCOMES])
    if study.outcomes_left_out:
        blocks.append(Paragraph(f"{study.outcomes_left_out:,} rarer kinds of outcome are left out."))
    if completion := study.about("completion"):
        blocks += [_figures_table(study, "completion", "Completion"), _plot(completion[0])]
    if study.about("leaving"):
        blocks.append(_leaving_table(study))
    return [*blocks, _figures_table(study, "answers", "Answers")]


def _name(study: Study) -> str:
    if study.period is None:
        return "Interviews from before format 2"
    name = "Outside experiments" if study.experiment is None else f"Experiment {study.experiment}"
    return f"{name}, with simulated users" if study.simulated else name


def _circumstances(study: Study) -> str:
    if study.period is None:
        return "The record then kept no times, and nobody who answered nothing."
    first, last = (f"{time:%Y-%m-%d %H:%M}" for time in study.period)
    period = f"Interviews began from {first} to {last} UTC."
    if study.control is None:
        return f"{period} Users were not dealt out at random, so flows are listed and not compared."
    return f"{period} The control arm is {study.control}."


def _cautions(study: Study) -> list[Block]:
    cautions: list[Block] = []
    if study.simulated:
        cautions.append(Caution("A program played these users. They show that the set-up works, not what people do."))
    if study.sizes_are_off:
        cautions.append(
            Caution(
                f"The arms' sizes are further from their shares than chance explains (p = {study.sample_ratio_p:.1g}). "
                "Check that the users of every arm start an interview, even if it asks nothing, and that no arm fails. "
                "Until then, do not trust the differences."
            )
        )
    if study.control is not None and min(arm.users for arm in study.arms) < LEAST_USERS:
        cautions.append(Caution(f"An arm has fewer than {LEAST_USERS} users, so its intervals are rough."))
    return cautions


def _sizes(study: Study) -> Table:
    if study.control is None:
        rows = [[_arm(arm.name), f"{arm.users:,}", f"{arm.interviews:,}"] for arm in study.arms]
        return Table(["Flow", "Users", "Interviews"], rows)
    total = sum(arm.users for arm in study.arms)
    rows = [
        [arm.name, f"{arm.users:,}", f"{arm.users / total:.1%}", f"{arm.share:.1%}" if arm.share else "", arm.setup]
        for arm in study.arms
    ]
    return Table(["Arm", "Users", "Share", "Planned", "Set-up"], rows, text_columns=(0, 4))


def _figures_table(study: Study, topic: str, heading: str) -> Table:
    rows = []
    for comparison in study.about(topic):
        for place, (arm, figure) in enumerate(comparison.figures.items()):
            row = ["" if place else comparison.measure.label, _arm(arm), _with_interval(comparison, figure.estimate)]
            rows.append(row if study.control is None else [*row, _difference(comparison, arm)])
    columns = (
        [heading, "Flow", "Result"] if study.control is None else [heading, "Arm", "Result", "Difference from control"]
    )
    return Table(columns, rows, _NOTES[topic], text_columns=(0, 1))


def _leaving_table(study: Study) -> Table:
    arms = [arm.name for arm in study.arms if arm.users]
    rows = []
    for comparison in study.about("leaving"):
        estimates = [comparison.figures[arm].estimate for arm in arms]
        cells = [_with_interval(comparison, estimate) if estimate.mean else "none" for estimate in estimates]
        rows.append([comparison.measure.label, *cells])
    return Table(["Where users left", *arms], rows, _NOTES["leaving"])


def _plot(comparison: Comparison) -> Plot:
    estimates = {_arm(arm): figure.estimate for arm, figure in comparison.figures.items()}
    draw = partial(plots.plot_estimates, estimates=estimates, xlabel="share of users", percent=True)
    height = PLOT_MARGIN_INCHES + PLOT_INCHES_AN_ARM * len(estimates)
    return Plot(draw, f"{comparison.measure.label}, with 95% intervals.", height)


def _arm(name: str) -> str:
    return name or "unknown"


def _difference(comparison: Comparison, arm: str) -> str:
    if arm not in comparison.differences:
        return ""
    star = "* " if arm in comparison.clear else ""
    return star + _with_interval(comparison, comparison.differences[arm], is_difference=True)


def _with_interval(comparison: Comparison, estimate: Estimate, *, is_difference: bool = False) -> str:
    value = _value(comparison, estimate.mean, is_difference=is_difference)
    if math.isnan(estimate.low):
        return value
    low, high = (_number(comparison, end, is_difference=is_difference) for end in (estimate.low, estimate.high))
    return f"{value} ({low} to {high})"


def _value(comparison: Comparison, number: float, *, is_difference: bool = False) -> str:
    units = {"share": " points" if is_difference else "%", "seconds": " s", "number": ""}
    return _number(comparison, number, is_difference=is_difference) + units[comparison.measure.unit]


def _number(comparison: Comparison, number: float, *, is_difference: bool) -> str:
    """A measure's numbers all have the same decimals: enough to show a few digits of its largest."""
    scale, digits = (100, 2) if comparison.measure.unit == "share" else (1, 3)
    largest = scale * max(abs(figure.estimate.mean) for figure in comparison.figures.values())
    decimals = min(max(digits - 1 - math.floor(math.log10(largest)), 1), MAX_DECIMALS) if largest else 1
    return f"{scale * number:{'+' if is_difference else ''}z,.{decimals}f}"
