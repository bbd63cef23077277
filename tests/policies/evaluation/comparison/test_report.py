import csv
import io
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pytest
from rich.console import Console

from scoutgym.policies.evaluation.comparison.report import write_report
from scoutgym.policies.evaluation.comparison.results import Results
from scoutgym.policies.evaluation.comparison.terminal import print_results
from scoutgym.policies.evaluation.scorecards.base import Chart, Metric

NAMES = ["seer", "<script>alert(1)</script>", "=1+1", "[bold]x[/] :smile: $\\bad$"]


def shares(value):
    return {f"m{index}": value / index for index in range(1, 8)}


@pytest.fixture
def results():
    """Each policy takes 1 s longer than the last, on seeds that differ by far more."""
    metrics = [Metric("time", "Time", ",.0f", False)]
    metrics += [Metric(f"m{index}", f"A long heading {index}", ".1%") for index in range(8)]
    settings = {
        "scoutgym": "0",
        "keywords": {"start": "<script>"},
        "files": {"<script>.csv": "0"},
        "policies": {name: {"oracle": name == "seer"} for name in NAMES},
        "metrics": [asdict(metric) for metric in metrics],
        "charts": [asdict(Chart("curve", "Progress", "x", "y"))],
        "note": "",
    }
    records = [
        {"env": "Toy-v0", "policy": name, "seed": seed, "picture": None}
        | {"metrics": {"time": 1000 * seed + index, "m0": None} | shares(index + seed)}
        | {"curves": {"curve": [[0, 1 + seed], [0, index]]}}
        for index, name in enumerate(NAMES)
        for seed in range(6)
    ]
    return Results.of(Path(), {"Toy-v0": settings}, records)


def test_pairing_finds_a_difference_that_the_separate_intervals_hide(results):
    summary = results.summary().query("metric == 'time'")
    assert summary.low.max() < summary.high.min()
    paired = results.differences().set_index(["policy", "other", "metric"])
    assert list(paired.loc[(NAMES[3], NAMES[1], "time"), ["mean", "low", "high"]]) == [2, 2, 2]
    assert np.isnan(paired.loc[(NAMES[3], NAMES[1], "m0"), "mean"])


def test_an_oracle_is_neither_the_best_nor_the_reference(results):
    (section,) = results.sections
    assert section.reference == NAMES[1]
    assert [row[0].verdict for row in section.mean_cells.values()] == ["", "best", "", ""]
    assert [row[0].verdict for row in section.difference_cells.values()] == [
        "better",
        *["worse"] * 2,
    ]


def test_the_page_needs_no_other_file_and_names_stay_text(results):
    write_report(results)
    page = Path("report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;alert(1)" in page
    assert re.findall(r'src="(.{14})', page) == ["data:image/svg"]
    assert page.count("seer") == page.count('seer <span class="tag">oracle') == 3


def test_a_spreadsheet_finds_no_formula(results):
    results.write_csv()
    rows = list(csv.DictReader(Path("results.csv").read_text(encoding="utf-8").splitlines()))
    assert {row["policy"] for row in rows} == {*NAMES, "'=1+1"} - {"=1+1"}


def test_the_terminal_shows_every_figure_whole_in_80_columns(results):
    screen = io.StringIO()
    print_results(results, Console(file=screen, width=80))
    text = screen.getvalue()
    assert "…" not in text
    assert text.count("seer") == text.count("seer (oracle)") > 1
    assert all(name in text for name in NAMES)
    for row in results.sections[0].mean_cells.values():
        assert all(cell.mean in text and cell.interval in text for cell in row)
