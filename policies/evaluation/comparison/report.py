"""The results as one web page that needs no other file."""

import base64
import io
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from ....envs.common.files import atomic
from ..scorecards.base import Chart
from .results import ORACLE_NOTE, Results, Section
from .statistics import mean_curve

# Okabe and Ito's colours, then Tol's: both are told apart with colour blindness.
COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#117733", "#8c564b"),
)
ORACLE_COLOURS = ("#222222", "#8a8a8a")


def write_report(results: Results) -> None:
    """Write `report.html`."""
    from jinja2 import Environment, FileSystemLoader, StrictUndefined

    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    parts = [_part(section) for section in results.sections]
    page = templates.get_template("report.jinja").render(parts=parts, oracle_note=ORACLE_NOTE)
    with atomic(results.folder / "report.html") as scratch:
        scratch.write_text(page, encoding="utf-8")


def _part(section: Section) -> dict[str, Any]:
    """What the template shows of one env, beyond its tables."""
    palettes = {False: cycle(COLOURS), True: cycle(ORACLE_COLOURS)}
    colours = {policy: next(palettes[policy in section.oracles]) for policy in section.records}
    charts = [(chart, _draw(section, chart, colours)) for chart in section.charts]
    pictures: dict[int, dict[str, dict[str, Any]]] = {}
    for policy, by_seed in section.records.items():
        for seed, record in by_seed.items():
            if record["picture"]:
                pictures.setdefault(seed, {})[policy] = record
    return {
        "section": section,
        "colours": colours,
        "charts": [(chart, drawing) for chart, drawing in charts if drawing],
        "pictures": pictures,
    }


def _draw(section: Section, chart: Chart, colours: dict[str, str]) -> str | None:
    """Each policy's mean curve in its 95% band, as SVG in base 64."""
    from matplotlib import rc_context
    from matplotlib.figure import Figure

    curves = {
        policy: [
            each["curves"][chart.key] for each in by_seed.values() if chart.key in each["curves"]
        ]
        for policy, by_seed in section.records.items()
    }
    spans = [(x[0], x[-1]) for episodes in curves.values() for x, _ in episodes]
    if not spans:
        return None
    x = np.linspace(np.min(spans), np.max(spans), 200)
    style: Any = {
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#9aa3ad",
        "axes.grid": True,
        "axes.xmargin": 0,
        "grid.color": "#e8ebee",
        "font.size": 10,
        "svg.hashsalt": "scoutgym",  # the same results give the same file
    }
    with rc_context(style):
        figure = Figure(figsize=(5.2, 3.5))
        axes = figure.add_axes((0.15, 0.14, 0.82, 0.83))
        axes.set(xlabel=chart.x_label, ylabel=chart.y_label, axisbelow=True)
        for policy, episodes in curves.items():
            if episodes:
                mean, low, high = mean_curve(episodes, x)
                dashes = "--" if policy in section.oracles else "-"
                axes.fill_between(x, low, high, color=colours[policy], alpha=0.12, linewidth=0)
                axes.plot(x, mean, dashes, color=colours[policy], linewidth=1.6)
        buffer = io.BytesIO()
        figure.savefig(buffer, format="svg", metadata={"Date": None})
    return base64.b64encode(buffer.getvalue()).decode()
