"""The tables of the full study."""

import numpy as np

from coldstart_gym.experiments.backtest.figures import LABELS, USUAL_LENGTH, Figures
from coldstart_gym.experiments.backtest.flow_report import BIAS, difference
from coldstart_gym.experiments.backtest.folds import AFTER_FAVOURITES, HISTORIES, SCREEN_SIZE, SCREEN_TURNS, SCREENS
from coldstart_gym.experiments.backtest.histories import CASES, FAVOURITES
from coldstart_gym.experiments.backtest.methods import NOTHING
from coldstart_gym.experiments.reporting.page import Table

SHOWN_LENGTHS = (5, 10, 25)  # questions
DIVERSITY = ("niche", "coverage")
KEY = (
    "worth: the questions that the best fixed list needs to do as well. niche: the NDCG@10 of the least mainstream "
    "quarter of the users. coverage: the share of the items that are in somebody's top ten."
)


def study_tables(found: Figures) -> dict[str, Table]:
    """By title. The questions come last, and end with their verdict."""
    tables = {}
    if found.history_cases():
        tables["known histories, ranking the whole catalogue"] = _histories(found)
    if found.studies.get(SCREENS):
        tables[f"favourites, and screens of {SCREEN_SIZE} tiles"] = _screens(found)
    return tables | {"questions": _questions(found)}


def _histories(found: Figures) -> Table:
    rows = []
    for case in found.history_cases():
        for name in found.studies[HISTORIES]:
            ndcg = found.sample(name, case, "ndcg", HISTORIES)
            lead = found.gain(name, case, found.best_baseline(case), "ndcg", HISTORIES)
            diversity = [_number(found.sample(name, case, figure, HISTORIES).mean) for figure in DIVERSITY]
            rows.append([name, CASES[case].label, f"{ndcg.users:,}", _number(ndcg.mean), difference(lead), *diversity])
    return Table(["recommender", "told", "users", LABELS["ndcg"], "against best baseline", *DIVERSITY], rows)


def _screens(found: Figures) -> Table:
    rows = []
    for study, favourites in ((SCREENS, 0), (AFTER_FAVOURITES, FAVOURITES.size)):
        for turns in range(0 if favourites else 1, SCREEN_TURNS + 1):
            for name in found.studies.get(study, ()):
                level = _number(found.sample(name, turns, study=study).mean)
                gain = difference(found.gain(name, turns, study=study))
                diversity = [_number(found.sample(name, turns, figure, study).mean) for figure in DIVERSITY]
                rows.append(
                    [name, favourites, turns, level, gain, _worth(found, found.worth(name, turns, study)), *diversity]
                )
    return Table(["method", "favourites", "screens", LABELS[found.headline], "gain", "worth", *DIVERSITY], rows)


def _questions(found: Figures) -> Table:
    lengths = sorted({min(turns, found.budget) for turns in SHOWN_LENGTHS} | {found.budget})
    shown = [(NOTHING, 0)] + [(method.name, turns) for turns in lengths for method in found.methods]
    others = {
        figure: [_number(found.mean(name, turns, figure).mean) for name, turns in shown]
        for figure in found.figures
        if figure != found.headline
    }
    columns = {
        "method": [name for name, _ in shown],
        "asked": [str(turns) for _, turns in shown],
        LABELS[found.headline]: [_number(found.sample(name, turns).mean) for name, turns in shown],
        "gain": [difference(found.gain(name, turns)) for name, turns in shown],
        "against best": [difference(found.gain(name, turns, found.leaders[turns])) for name, turns in shown],
        "worth": [_worth(found, found.worth(name, turns)) if turns else "" for name, turns in shown],
    } | {LABELS[figure]: cells for figure, cells in others.items() if any(cells)}
    notes = [KEY, _conditions(found), BIAS, *_worth_of_ours(found), found.verdict_on_questions()]
    return Table(list(columns), list(zip(*columns.values(), strict=True)), note="\n".join(notes))


def _conditions(found: Figures) -> str:
    protocol = found.protocol
    tested = f"the newest 1/{protocol.folds} of the users" if protocol.split == "time" else f"{protocol.folds} folds"
    parts = [f"{found.users:,} test users", tested, f"{protocol.draws} item splits", f"seed {protocol.seed}"]
    if found.groups:
        parts.append(f"{' or '.join(map(str, found.groups))} groups")
    if found.interrupted:
        parts.insert(0, "interrupted before the end")
    return f"{', '.join(parts)}; paired 95% intervals, which include the luck of the splits"


def _worth_of_ours(found: Figures) -> list[str]:
    if "taste" not in found.curves or found.budget < USUAL_LENGTH or not found.users:
        return []
    worth = found.worth("taste")
    count = f"more than {found.budget}" if np.isinf(worth) else f"{worth:.0f}"
    return [f"{USUAL_LENGTH} questions by taste are worth {count} of the best fixed list."]


def _worth(found: Figures, questions: float) -> str:
    return f">{found.budget}" if np.isinf(questions) else _number(questions, ".0f")


def _number(value: float, spec: str = ".3f") -> str:
    return "" if np.isnan(value) else format(value, spec)
