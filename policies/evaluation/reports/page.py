"""The results as one web page that needs no other file."""

import base64
import io
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from matplotlib import rc_context

from ....envs.common.files import atomic
from ..comparison.results import Results
from ..comparison.section import Section
from .figures import STYLE, colours_of, curves_figure, sizes_figure
from .tables import differences_table, means_table, plans_table, scores_table, sizes_tables


def write_report(results: Results) -> None:
    """Write `report.html`."""
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    scores = results.suite and scores_table(results.suite, results.sections[0])
    parts = [_part(section) for section in results.parts]
    sizes = results.team_sizes and _sizes(results.team_sizes)
    page = templates.get_template("page.jinja").render(parts=parts, scores=scores, sizes=sizes)
    with atomic(results.folder / "report.html") as scratch:
        scratch.write_text(page, encoding="utf-8")


@rc_context(STYLE)
def _svg(figure: Any) -> str:
    figure.savefig(buffer := io.BytesIO(), format="svg", metadata={"Date": None})
    return base64.b64encode(buffer.getvalue()).decode()


def _sizes(sizes: dict[int, Section]) -> dict[str, Any]:
    """What the template shows against the team's size."""
    return {"tables": sizes_tables(sizes).values(), "drawing": _svg(sizes_figure(sizes))}


def _part(section: Section) -> dict[str, Any]:
    """What the template shows of one section."""
    charts = [
        (each, _svg(curves_figure([(section, each)], legend=False))) for each in section.charts
    ]
    pictures = {}
    for policy, by_seed in section.records.items():
        for seed, record in by_seed.items():
            if record["picture"]:
                pictures.setdefault(seed, {})[policy] = record
    return {
        "section": section,
        "means": means_table(section),
        "differences": differences_table(section),
        "plans": plans_table(section),
        "colours": colours_of(section),
        "charts": charts,
        "pictures": pictures,
    }
