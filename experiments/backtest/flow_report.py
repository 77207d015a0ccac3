"""The table of flows, their plots, and the page that explains them to somebody who did not run the backtest."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from coldstart_gym.agents.serving.flows import FLOWS
from coldstart_gym.experiments.backtest.contenders import (
    SECONDS_PER_FAVOURITE,
    SECONDS_PER_QUESTION,
    SECONDS_PER_SCREEN,
    TILES,
)
from coldstart_gym.experiments.backtest.flow_rounds import EXAMPLE_USERS
from coldstart_gym.experiments.backtest.protocol import SCORING_SHARE
from coldstart_gym.experiments.backtest.verdict import HEADLINES, NO_FLOW, WORTH_WAITING, FlowFigures
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.page import (
    Block,
    Caution,
    Commands,
    Heading,
    ItemList,
    Lists,
    Page,
    Paragraph,
    Plot,
    Table,
)
from coldstart_gym.experiments.reporting.plots import plot_estimates

if TYPE_CHECKING:
    from matplotlib.axes import Axes

BIAS = (
    "Bias: an item missing from the file counts as not seen, so live users answer more often than these. "
    "Replayed users also never leave early or misread a topic, and they all name their favourites."
)
MEANINGS = {
    "ndcg": "NDCG@10 scores a list of ten. It is 1 if items that the user likes lead the list, and 0 without any.",
    "top5": "The top-5 rating is the mean rating that a user gave to the first five items on their list.",
}
CHOSEN_COLOUR = "#2b5cab"
FLOW_COLOUR = "#9dbbe8"
RIVAL_COLOUR = "#c3c8d0"


def flow_table(figures: FlowFigures) -> Table:
    """A row for each flow, and for the best rival at each kind of effort."""
    rows = [
        [
            name if name in FLOWS else "rival",
            figures.effort(name).in_words(),
            f"{figures.effort(name).seconds} s",
            f"{figures.sample(name, 'hit').mean:.0%}",
            f"{figures.sample(name).mean:.3f}",
            difference(figures.gain(name)),
            difference(figures.gain(name, figures.flow)),
        ]
        for name in (*figures.flows, *figures.rivals)
    ]
    columns = ["flow", "asks for", "time", "hit rate", HEADLINES[figures.headline], "gain", f"against {figures.flow}"]
    note = (
        f"The rivals, from the top: {'; '.join(figures.rivals)}.\n"
        "Hit rate: the share of users with a liked item in their top ten. "
        f"Time assumes {SECONDS_PER_FAVOURITE} s a favourite, {SECONDS_PER_QUESTION} s a question and "
        f"{SECONDS_PER_SCREEN} s a screen of {TILES} tiles."
    )
    return Table(columns, rows, note, text_columns=(0, 1), highlight=figures.flows.index(figures.flow))


def difference(estimate: Estimate) -> str:
    """With its sign and margin. Blank for a figure's difference from itself, or where there is no figure."""
    if np.isnan(estimate.mean) or not any(estimate):
        return ""
    return f"{estimate.mean:+.3f}" if np.isnan(estimate.margin) else f"{estimate:+.3f}"


def plot_gains(figures: FlowFigures, panel: "Axes") -> None:
    """A bar for each flow and for the strongest rival, the greatest gain first."""
    names = sorted([*figures.flows, figures.rival], key=lambda name: -figures.sample(name).mean)
    names.remove(NO_FLOW)
    plot_estimates(
        panel,
        {name if name in FLOWS else "strongest rival": figures.gain(name) for name in names},
        xlabel=_gain_label(figures),
    )
    for name, bar in zip(names, panel.patches, strict=True):
        bar.set_color(CHOSEN_COLOUR if name == figures.flow else FLOW_COLOUR if name in FLOWS else RIVAL_COLOUR)


def plot_gain_by_time(figures: FlowFigures, panel: "Axes") -> None:
    """A line for each flow, with a point after each question or screen."""
    for name in figures.flows:
        if name == NO_FLOW:
            continue
        effort = figures.effort(name)
        turns = range(effort.turns + 1)
        seconds = [effort.after(turn).seconds for turn in turns]
        mean, low, high = np.transpose([figures.gain(name, turns=turn) for turn in turns])
        # A flow without turns is one point, which must show above the line that begins there.
        style = {"marker": "o", "markersize": 4} if effort.turns else {"marker": "D", "linestyle": "", "zorder": 3}
        (line,) = panel.plot(seconds, mean, label=name, **style)  # type: ignore[arg-type]
        panel.fill_between(seconds, low, high, color=line.get_color(), alpha=0.12, linewidth=0)
    panel.set(xlabel="the user's time, in seconds (assumed)", ylabel=_gain_label(figures))
    panel.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))


def flow_page(figures: FlowFigures, title: str, conditions: str, commands: Sequence[str], interrupted: bool) -> Page:
    """The verdict first, and the method last."""
    blocks: list[Block] = []
    if interrupted:
        blocks.append(Caution("This backtest was interrupted. The page shows what had been measured by then."))
    if figures.flow != NO_FLOW:
        before, after = (figures.sample(name, "hit").mean for name in (NO_FLOW, figures.flow))
        blocks.append(
            Paragraph(
                f"After about {figures.effort(figures.flow).seconds} seconds of this flow, {after:.0%} of new users "
                f"find an item that they like among their ten recommendations. With no questions, {before:.0%} do."
            )
        )
    blocks += [
        Paragraph(" ".join(figures.reasons())),
        Commands(commands),
        Heading("The flows"),
        _descriptions(figures),
        Heading("What each flow gains"),
        Paragraph(f"{MEANINGS[figures.headline]} A gain is how much better the lists are than with no questions."),
        Plot(
            partial(plot_gains, figures),
            "Each black line is a 95% interval. The table's last column compares flows more exactly, user by user.",
            3,
        ),
        flow_table(figures),
        Heading("What it costs the user"),
        Plot(
            partial(plot_gain_by_time, figures),
            "Each point is one more question or screen. Higher and sooner is better.",
        ),
        Heading("Example lists"),
        Paragraph(
            "These are the first users who were tested, however well it went. A tick marks an item that they really "
            "liked. They may never have met the others."
        ),
        *_examples(figures),
        Heading("How this was measured"),
        Paragraph(
            "A model was fitted to some of the users in the ratings file. Others then played new users, and answered "
            f"from their own ratings. Their lists were made from {SCORING_SHARE:.0%} of the items, which were never "
            f"asked about. {conditions}"
        ),
        Paragraph(
            f"The verdict is the quickest flow that comes within {WORTH_WAITING:.0%} of the best gain. A rival shows "
            "everybody the same form, or gives the favourites to a standard recommender. Its brackets name the method."
        ),
        Caution(f"{BIAS} A live experiment settles what a replay cannot."),
    ]
    return Page(f"Backtest of {title}" if title else "Backtest", figures.advice(), blocks)


def _descriptions(figures: FlowFigures) -> Table:
    rows = [
        [name, FLOWS[name].description, f"{figures.sample(name, 'likes_told').mean:.1f}"]
        for name in figures.flows
        if name != NO_FLOW
    ]
    note = "Likes told: the favourites, good ratings and taps of an average user. Few mean that the flow feels empty."
    return Table(["flow", "what the page does", "likes told"], rows, note, text_columns=(0, 1))


def _examples(figures: FlowFigures) -> Iterator[Lists]:
    """With no questions, and after the chosen flow and the best other one."""
    ranked = sorted(figures.flows, key=lambda name: (name != figures.flow, -figures.sample(name).mean))
    shown = [NO_FLOW, *[name for name in ranked if name != NO_FLOW][:2]]
    for example in figures.examples[:EXAMPLE_USERS]:
        lists = []
        for name in shown:
            title = "With no questions" if name == NO_FLOW else f'After "{name}"'
            lists.append(ItemList(title, example["lists"][name]["items"], example["lists"][name]["liked"]))
        favourites = "; ".join(example["favourites"])
        yield Lists(lists, f"A user who likes {favourites}" if favourites else "A user without favourites")


def _gain_label(figures: FlowFigures) -> str:
    return f"gain in {HEADLINES[figures.headline]}"
