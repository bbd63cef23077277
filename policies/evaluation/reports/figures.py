"""Curves and scores as matplotlib figures, at the width of a paper's column."""

from itertools import cycle
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ..comparison.section import Section
from ..comparison.statistics import bootstrap
from ..comparison.suite import OVERALL, Suite
from ..scorecards.base import Chart
from .tables import size_metrics

COLUMN = 3.4
"""Inches."""
STYLE: Any = {
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#9aa3ad",
    "axes.grid": True,
    "axes.axisbelow": True,
    "axes.xmargin": 0,
    "grid.color": "#e8ebee",
    "font.size": 8,
    "legend.frameon": False,
    "text.parse_math": False,  # a policy's name may hold a dollar sign
    "pdf.fonttype": 42,  # publishers refuse the default, Type 3
    "svg.hashsalt": "scoutgym",  # the same results give the same file
}
# Okabe and Ito's colours, then Tol's: both are told apart with colour blindness.
_COLOURS = (
    *("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"),
    *("#332288", "#999933", "#882255", "#44aa99", "#aa4499", "#117733", "#8c564b"),
)
_ORACLE_COLOURS = ("#222222", "#8a8a8a")
_CONTENDER, _SETTLED = 0.97, 0.99  # shares of the best policy's rise, and of a policy's own


def colours_of(section: Section) -> dict[str, str]:
    """Each policy's colour."""
    palettes = {False: cycle(_COLOURS), True: cycle(_ORACLE_COLOURS)}
    return {policy: next(palettes[policy in section.oracles]) for policy in section.records}


@rc_context(STYLE)
def curves_figure(panels: list[tuple[Section, Chart]], *, legend: bool = True) -> Figure:
    """A column of panels, each with the policies' mean curves in their 95% bands."""
    figure = Figure((COLUMN, 2.3 * len(panels)), layout="constrained")
    lines = {}
    for axes, (section, chart) in zip(
        figure.subplots(len(panels), squeeze=False)[:, 0], panels, strict=True
    ):
        lines[section.env_id] = _draw_curves(axes, section, chart)
        if len(panels) > 1:
            axes.set_title(f"{section.title}: {chart.title}", fontsize=8)
        if legend and any(each.env_id != section.env_id for each, _ in panels):
            axes.legend(lines[section.env_id].values(), lines[section.env_id], fontsize=5)
    if legend and len(lines) == 1:
        (named,) = lines.values()
        columns = max(1, min(3, 54 // (6 + max(map(len, named), default=0))))
        figure.set_figheight(figure.get_figheight() + 0.16 * -(-len(named) // columns))
        figure.legend(named.values(), named, loc="outside lower center", ncols=columns)
    return figure


def _draw_curves(axes: Axes, section: Section, chart: Chart) -> dict[str, Any]:
    x, curves = section.curves(chart, _horizon(section, chart))
    colours, lines = colours_of(section), {}
    for policy, values in curves.items():
        mean, low, high = bootstrap(values)
        is_oracle, colour = policy in section.oracles, colours[policy]
        axes.fill_between(x, low, high, color=colour, alpha=0.12, linewidth=0)
        (line,) = axes.plot(x, mean, "--" if is_oracle else "-", color=colour, linewidth=1.2)
        lines[policy + " (oracle)" * (is_oracle and "oracle" not in policy)] = line
    axes.set(xlabel=chart.x_label, ylabel=chart.y_label)
    axes.locator_params(nbins=5)
    return lines


def _horizon(section: Section, chart: Chart) -> float | None:
    """Where the curves of the good policies have settled.

    One that never finishes runs on to the step limit, and would squeeze them into a corner.
    """
    x, curves = section.curves(chart)
    rises = [(values - values[:, :1]).mean(axis=0) for values in curves.values()]
    if chart.is_timed or (best := max((rise[-1] for rise in rises), default=0)) <= 0:
        return None
    good = (rise for rise in rises if rise[-1] >= _CONTENDER * best)
    return min(1.1 * max(x[np.argmax(rise >= _SETTLED * rise[-1])] for rise in good), x[-1])


@rc_context(STYLE)
def sizes_figure(sizes: dict[int, Section]) -> Figure:
    """The headline and the overlap against the team's size, with their 95% intervals."""
    first = next(iter(sizes.values()))
    metrics, colours, lines = size_metrics(first), colours_of(first), {}
    figure = Figure((2 * COLUMN, 2.6), layout="constrained")
    panels = figure.subplots(1, len(metrics), squeeze=False)[0]
    for policy, colour in colours.items():
        run = {size: each.mean(policy) for size, each in sizes.items() if policy in each.records}
        for axes, index in zip(panels, metrics, strict=True):
            mean, low, high = np.array([*run.values()])[..., index].T
            axes.fill_between([*run], low, high, color=colour, alpha=0.12, linewidth=0)
            (lines[policy],) = axes.plot(
                [*run], mean, "o-", color=colour, linewidth=1.2, markersize=3
            )
    for axes, metric in zip(panels, metrics.values(), strict=True):
        axes.set(xlabel="robots", ylabel=metric.heading, xscale="log", xmargin=0.04, ylim=(0, None))
        axes.set_xticks([*sizes], [str(size) for size in sizes])
        axes.minorticks_off()
        axes.yaxis.set_major_formatter(f"{{x:{metric.format}}}")
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4)
    return figure


@rc_context(STYLE)
def scores_figure(suite: Suite, section: Section) -> Figure:
    """Each policy's overall score with its interval, and beside it those of the sets."""
    entries = suite.entries(section)
    scores = {policy: suite.score(entry) for policy, entry in entries.items()}
    order = sorted(scores, key=lambda policy: -scores[policy][OVERALL].mean)
    figure = Figure((COLUMN, 0.9 + 0.3 * len(order)), layout="constrained")
    axes = figure.subplots()
    for number, name in enumerate((OVERALL, *suite.sets)):
        mean, low, high = np.array([scores[policy][name] for policy in order]).T
        y, colour = np.arange(len(order)) + 0.28 - 0.18 * number, ("#222222", *_COLOURS)[number]
        look: Any = {"fmt": "Dos^"[number], "color": colour, "markersize": 2.5, "linewidth": 0.8}
        axes.errorbar(mean, y, xerr=np.abs((mean - low, high - mean)), label=name, **look)
    axes.axvline(1, color="#566270", linewidth=0.6)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_yticks(
        range(len(order)), [each + " (oracle)" * entries[each].oracle for each in order]
    )
    axes.set(xlabel="time to 90%, as a multiple of frontier's", xmargin=0.05)
    axes.grid(False, axis="y")
    figure.legend(loc="outside lower center", ncols=2)
    return figure
