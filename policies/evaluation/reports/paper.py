"""Files for a paper: figures as PDF and SVG, and tables as LaTeX and Markdown."""

import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from matplotlib import rc_context
from matplotlib.figure import Figure

from ....envs.common.files import atomic
from ..comparison.section import Section
from ..comparison.suite import Suite
from .figures import STYLE, curves_figure, scores_figure, sizes_figure
from .tables import Table, means_table, plans_table, scores_table, sizes_tables

_LATEX = {each: f"\\{each}" for each in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # after a line break, these two would start its options
    "*": "{*}",
    "`": r"\textasciigrave{}",
    "–": "--",
}
_GREEK = "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau"
_GREEK += " upsilon phi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
_LATEX |= {  # pdflatex has no Greek in text, and policies are often called ε-greedy or γ=0.9
    letter: rf"\ensuremath{{\{name}}}"
    for letter, name in zip("αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", _GREEK.split(), strict=True)
}
_ONE_LINE = dict.fromkeys(range(32), " ")
_IN_A_COLUMN = 3  # metrics


def write_figures(folder: Path, sections: list[Section]) -> None:
    """Write each section's curves, its table of means, and that by plan."""
    for section in sections:
        name = re.sub(r"[^\w-]+", "-", section.title)
        for chart in section.charts:
            _save_figure(curves_figure([(section, chart)]), folder / f"{name}-{chart.key}")
        means = means_table(section)
        _save_table(means.columns([*range(_IN_A_COLUMN)]), folder / name)
        _save_table(means, folder / f"{name}-all-metrics")
        _save_table(plans_table(section), folder / f"{name}-by-plan")


def write_sizes(folder: Path, sizes: dict[int, Section]) -> None:
    """Write the figure and the tables against the team's size."""
    _save_figure(sizes_figure(sizes), folder / "team-size")
    for column, table in sizes_tables(sizes).items():
        _save_table(table, folder / f"team-size-{column}")


def write_scores(folder: Path, suite: Suite, section: Section) -> None:
    """Write a suite's figure and table."""
    _save_figure(scores_figure(suite, section), folder / "scores")
    _save_table(scores_table(suite, section), folder / "scores")


@rc_context(STYLE)
def _save_figure(figure: Figure, stem: Path) -> None:
    for suffix, date in (".pdf", "CreationDate"), (".svg", "Date"):
        with atomic(f"{stem}{suffix}") as scratch:
            figure.savefig(scratch, metadata={date: None})


def _save_table(table: Table, stem: Path) -> None:
    for suffix, lines in ((".tex", _latex), (".md", _markdown)) if table.rows else ():
        with atomic(f"{stem}{suffix}") as scratch:
            scratch.write_text("\n".join(lines(table)) + "\n", encoding="utf-8")


def _latex(table: Table) -> Iterator[str]:
    """A tabular for booktabs, with intervals and tags on a second line, so that it stays narrow."""

    def text(plain: str) -> str:
        return plain.translate(str.maketrans(_LATEX) | _ONE_LINE)

    def line(*cells: str) -> str:
        return " & ".join(cells) + r" \\"

    def stacked(heading: str) -> str:
        parts = textwrap.wrap(heading, 12, break_long_words=False, break_on_hyphens=False)
        return r"\shortstack[r]{" + r" \\ ".join(map(text, parts)) + "}"

    yield f"% {text(table.title)}. {table.note} It needs the package booktabs."
    yield r"{\scriptsize\setlength{\tabcolsep}{3pt}%"
    yield rf"\begin{{tabular}}{{@{{}}l{'r' * len(table.headings)}@{{}}}}"
    yield from (r"\toprule", line(table.corner, *map(stacked, table.headings)), r"\midrule")
    for name, row in table.rows.items():
        means = (
            rf"\textbf{{{text(c.mean)}}}" if c.verdict == "best" else text(c.mean) for c in row
        )
        below = table.tags.get(name) or "", *(cell.interval for cell in row)
        yield line(text(name), *means) + "[-2pt]" * any(below)
        if any(below):
            yield line(*(rf"{{\tiny {text(each)}}}" for each in below)) + "[1pt]"
    yield from (r"\bottomrule", r"\end{tabular}}")


def _markdown(table: Table) -> Iterator[str]:
    def text(plain: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$&~]", r"\\\g<0>", plain).translate(_ONE_LINE)

    def line(*cells: str) -> str:
        return f"| {' | '.join(cells)} |"

    yield from (text(table.title), "", line(table.corner, *map(text, table.headings)))
    yield line("---", *["---:"] * len(table.headings))
    for name, row in table.rows.items():
        means = (f"**{cell.mean}**" if cell.verdict == "best" else cell.mean for cell in row)
        intervals = (f" ({cell.interval})" if cell.interval else "" for cell in row)
        label = f"{name} ({tag})" if (tag := table.tags.get(name)) else name
        yield line(text(label), *map(str.__add__, means, intervals))
    yield from ("", table.note) if table.note else ()
