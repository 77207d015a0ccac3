"""The HTML page that the backtest and the experiment's report share."""

import importlib.util
from functools import partial
from html.parser import HTMLParser

import pytest

from coldstart_gym.experiments.reporting import plots
from coldstart_gym.experiments.reporting.intervals import Estimate
from coldstart_gym.experiments.reporting.page import (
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

TITLE = '<script>"&$x^$'
ESTIMATE = Estimate(0.2, 0.1, 0.3)


class Parsed(HTMLParser):
    def __init__(self, document):
        super().__init__()
        self.tags, self.texts, self.links = [], [], []
        self.feed(document)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data)


def test_a_users_text_stays_text_in_every_block_and_nothing_is_loaded():
    pytest.importorskip("matplotlib")
    blocks = [
        Heading(TITLE),
        Paragraph(TITLE),
        Caution(TITLE),
        Table([TITLE, "gain"], [[TITLE, ESTIMATE]], note=TITLE),
        Plot(partial(plots.plot_estimates, estimates={TITLE: ESTIMATE}, xlabel="gain"), TITLE),
        Plot(partial(plots.plot_curves, x=[0, 1], curves={TITLE: [ESTIMATE] * 2}, xlabel="x", ylabel="y"), TITLE),
        Lists([ItemList(TITLE, [TITLE], marked=[0])], TITLE),
        Commands([TITLE]),
    ]
    page = Parsed(Page(TITLE, TITLE, blocks).html())
    assert page.texts.count(TITLE) == 17
    assert "0.200 ± 0.100" in page.texts
    assert "script" not in page.tags
    assert page.tags.count("svg") == 2
    assert all(link.startswith("#") for link in page.links)


def test_without_matplotlib_the_page_has_everything_but_the_plots(monkeypatch, capsys, tmp_path):
    find_spec = importlib.util.find_spec
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None if name == "matplotlib" else find_spec(name))
    Page("report", "found", [Plot(print, "a plot"), Paragraph("words")]).write(tmp_path / "report.html")
    page = Parsed((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert "words" in page.texts
    assert "a plot" not in page.texts
    assert "the plots are left out" in capsys.readouterr().err
