"""`scoutgym reproduce`."""

import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Exit, Option

from ...envs.common.checks import check_choice, check_number
from ...envs.common.files import atomic
from ..options import Jobs

if TYPE_CHECKING:
    from .claims import Findings

EXPERIMENTS = {
    "thrun": (
        "thrun.position:reproduce",
        "thrun.mappers:reproduce",
        "thrun.ring:reproduce",
    ),
    "kulich": ("kulich.home:reproduce", "kulich.care_site:reproduce"),
}
"""For each paper, functions in this package that take `seeds` and `jobs`, and return `Findings`."""


def reproduce(
    paper: Annotated[
        str | None, Argument(help=f"{' or '.join(EXPERIMENTS)}.  [default: all]")
    ] = None,
    seeds: Annotated[
        int, Option(metavar="N", help="Runs of each policy; for thrun, sets of 8 offices.")
    ] = 5,
    jobs: Jobs = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Where figures go.")] = Path(
        "results/figures"
    ),
    markdown: Annotated[bool, Option("--markdown", help="Print the tables as Markdown.")] = False,
) -> None:
    """Rerun the papers' experiments, and print each claim beside what was measured."""
    if paper is not None:
        check_choice("paper", paper, EXPERIMENTS)
    check_number("--seeds", seeds, 1, 1000)
    if jobs is not None:
        check_number("--jobs", jobs, 1, 1024)
    complete = True
    for name in [paper] if paper else EXPERIMENTS:
        for experiment in EXPERIMENTS[name]:
            try:
                findings = resolve_name(f"{__package__}.{experiment}")(seeds=seeds, jobs=jobs)
            except OSError as error:  # one data set out of reach need not stop the others
                print(f"Error: skipped an experiment. {error}", file=sys.stderr)
                complete = False
            else:
                _print(findings, markdown)
                for file, figure in findings.figures.items():
                    with atomic(out / file) as scratch:
                        figure.save(scratch)
                    print(f"Saved {out / file}", file=sys.stderr)
    if not complete:
        raise Exit(2)


def _print(findings: "Findings", markdown: bool) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(f"\n{'### ' * markdown}{findings.title}\n", style="bold")
    console.print(findings.method, soft_wrap=markdown)
    verdicts = [[*claim[:2], "yes" if claim.holds else "no"] for claim in findings.claims]
    for header, *rows in [*findings.tables, [["The paper says", "Measured", "Holds"], *verdicts]]:
        if not rows:
            continue
        console.print()
        if markdown:
            for row in (header, ["---"] * len(header), *rows):
                print(f"| {' | '.join(row)} |")
            continue
        table = Table(*header, box=box.HORIZONTALS, show_lines=rows == verdicts)
        for column in table.columns:
            column.overflow = "fold"
        for row in rows:
            table.add_row(*row)
        console.print(table)
