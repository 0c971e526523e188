import base64
import json
from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sklearn

from asdkit.report import Report

MARKUP = '"><script>alert(1)</script>{{ 6 * 7 }} & é'


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, data):
        if data.strip():
            self.texts.append(data.strip())


def test_text_stays_text_and_the_page_loads_nothing(tmp_path):
    report = Report(MARKUP)
    report.section(MARKUP)
    report.text(MARKUP)
    report.note(MARKUP)
    report.table("names", pd.DataFrame({MARKUP: [MARKUP]}), MARKUP)
    report.figure("line", MARKUP, size=(1, 1)).plot([0, 1])
    report.settings({MARKUP: MARKUP})
    page = Page(report.write(tmp_path))

    assert page.texts.count(MARKUP) == 12
    assert "script" not in dict(page.tags)
    image = dict(page.tags)["img"]
    assert image["alt"] == MARKUP
    png = base64.b64decode(image["src"].removeprefix("data:image/png;base64,"))
    assert png == (tmp_path / "figures" / "line.png").read_bytes()
    links = [a[key] for _, a in page.tags for key in ("href", "src") if key in a]
    assert all(link.startswith(("#", "data:")) for link in links)


def test_the_page_rounds_and_the_file_does_not(tmp_path):
    table = pd.DataFrame({"n": [7, 8], "auc": [2 / 3, np.nan], "p": [1e-6, 0.5]})
    report = Report("Scores")
    report.table("shown", table)
    report.table("hidden", pd.DataFrame({"name": ["file only"]}), show=False)
    texts = Page(report.write(tmp_path)).texts
    first = texts.index("7")
    assert texts[first:][:6] == ["7", "0.667", "1.0e-06", "8", "\N{EN DASH}", "0.500"]
    assert "file only" not in texts
    assert "file only" in (tmp_path / "hidden.csv").read_text()
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "shown.csv"), table)


def test_the_page_joins_intervals_and_suits_decimals_to_the_column(tmp_path):
    row = {"auc": 0.7, "auc_low": 0.6, "auc_high": 0.8, "age": 17.26, "score": 0.00873}
    report = Report("Scores")
    report.table("t", pd.DataFrame([row | {"more": 1}]), show=list(row))
    cells = Page(report.write(tmp_path)).texts[-7:-1]
    assert cells == ["auc", "age", "score", "0.700 [0.600, 0.800]", "17.3", "0.00873"]
    assert list(pd.read_csv(tmp_path / "t.csv")) == [*row, "more"]


def test_settings_are_saved_with_versions(tmp_path):
    report = Report("Run")
    report.settings({"seed": 3, "data": Path("study")})
    report.write(tmp_path)
    saved = json.loads((tmp_path / "settings.json").read_text())
    assert (saved["seed"], saved["data"]) == (3, "study")
    assert saved["versions"]["scikit-learn"] == sklearn.__version__


def test_a_second_report_leaves_the_first(tmp_path):
    first, second = (Report(title).write(tmp_path) for title in ["one", "two"])
    assert (Page(first).texts[0], Page(second).texts[0]) == ("one", "two")


@pytest.mark.parametrize("name", ["../up", "", "Taken"])
def test_file_names_are_plain_and_distinct(name):
    report = Report("Run")
    report.table("taken", pd.DataFrame({"a": [1]}))
    with pytest.raises(ValueError, match=r"must consist|already has"):
        report.table(name, pd.DataFrame({"a": [1]}))
