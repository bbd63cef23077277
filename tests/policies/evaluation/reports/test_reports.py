import csv
import io
import re
from dataclasses import asdict
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from rich.console import Console

from scoutgym.policies.evaluation.comparison.results import Results
from scoutgym.policies.evaluation.reports.page import write_report
from scoutgym.policies.evaluation.reports.paper import _latex
from scoutgym.policies.evaluation.reports.tables import (
    Table,
    TableCell,
    differences_table,
    means_table,
)
from scoutgym.policies.evaluation.reports.terminal import print_results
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
    assert [row[0].verdict for row in means_table(section).rows.values()] == ["", "best", "", ""]
    verdicts = [row[0].verdict for row in differences_table(section).rows.values()]
    assert verdicts == ["better", "worse", "worse"]


def test_a_lead_within_the_interval_is_not_bold(results):
    (section,) = results.sections
    for seed, record in section.records[NAMES[2]].items():
        record["metrics"]["time"] += 5 * (-1) ** seed
    assert [row[0].verdict for row in means_table(section).rows.values()] == [""] * 4


def test_curves_are_means_over_episodes_that_keep_their_last_value(results):
    curve = results.curves().query("policy == @NAMES[2]")
    expected = np.mean([np.minimum(2 * curve.x / end, 2) for end in range(1, 7)], axis=0)
    np.testing.assert_allclose(curve["mean"], expected)
    assert (curve.low <= curve["mean"]).all() and (curve["mean"] <= curve.high).all()
    (axes,) = results.plot().axes
    np.testing.assert_allclose(axes.lines[2].get_ydata(), expected)
    with pytest.raises(ValueError, match="Choose from: curve"):
        results.plot("coverage")


def test_a_policy_that_gets_nowhere_does_not_squeeze_the_curves(results):
    for record in results.sections[0].records[NAMES[1]].values():
        record["curves"]["curve"] = [[0, 100], [0, 1]]
    assert 5 < results.plot().axes[0].get_xlim()[1] < 8
    assert results.curves().x.max() == 100


def test_files_for_a_paper_fit_a_column_and_keep_names_as_text(results):
    results.save_figures("paper")
    assert b"/Type3" not in (pdf := Path("paper/Toy-v0-curve.pdf").read_bytes())
    assert b"/MediaBox [ 0 0 244.8 " in pdf
    assert ElementTree.parse("paper/Toy-v0-curve.svg").getroot().get("width") == "244.8pt"
    latex, markdown = (Path(f"paper/Toy-v0.{kind}").read_text("utf-8") for kind in ("tex", "md"))
    assert r"{[}bold]x{[}/] :smile: \$\textbackslash{}bad\$ & 2,503 & -- &" in latex
    assert r"\textbf{2,501}" in latex
    assert r"| \<script\>alert(1)\</script\> | **2,501** (" in markdown


def test_latex_has_no_greek_or_control_character():
    table = Table("Title", "Policy", ["a"], {"ε-greedy,\rγ=1": [TableCell("1")]}, {})
    assert r"\ensuremath{\epsilon}-greedy, \ensuremath{\gamma}=1 & 1 \\" in [*_latex(table)]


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
    for row in means_table(results.sections[0]).rows.values():
        assert all(cell.mean in text and cell.interval in text for cell in row)
