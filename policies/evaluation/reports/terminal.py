"""The results as tables that fit the terminal."""

from collections.abc import Iterator

import rich.table
from rich import box
from rich.console import Console
from rich.text import Text

from ..comparison.results import Results
from ..comparison.section import Section
from .tables import (
    Table,
    TableCell,
    differences_table,
    means_table,
    plans_table,
    scores_table,
    sizes_tables,
)

_STYLES = {"": "", "best": "bold", "better": "green", "worse": "red"}
_GAP = 2
_MOST_PLANS = 30


def print_results(results: Results, console: Console | None = None) -> None:
    """Print a suite's scores, or else each env's means and the differences in its headline."""
    console = console or Console(markup=False, highlight=False, emoji=False)
    if results.suite:
        _print(console, scores := scores_table(results.suite, results.sections[0]))
        console.print(f"\n{scores.note}", style="dim")
    for section in () if results.suite else results.sections:
        console.print()
        console.print(Text.assemble((section.title, "bold"), "  ", section.caption))
        if len(section.plans) > _MOST_PLANS:
            console.print("The report has a row for each plan.")
        else:
            _print(console, plans_table(section))
        shown, common = _choose(section, means := means_table(section))
        _print(console, means.columns(shown))
        if common:
            console.print(f"\nFor every policy: {'; '.join(common)}.")
        differences = differences_table(section)
        rows = {
            policy: [TableCell(mean), TableCell(interval), TableCell(verdict, "", verdict)]
            for policy, ((mean, interval, verdict), *_) in differences.rows.items()
        }
        headings = [differences.headings[0], "95% interval", ""]
        _print(console, differences._replace(headings=headings, rows=rows))
        console.print(f"\n{means.note}", style="dim")
    for table in sizes_tables(results.team_sizes).values() if results.team_sizes else ():
        _print(console, table)
    console.print()
    for name in ("results.csv", "report.html"):
        console.print(f"Wrote {results.folder / name}", soft_wrap=True)


def _choose(section: Section, means: Table) -> tuple[list[int], list[str]]:
    """The metrics that get a column, and as text those that are the same for every policy.

    The steps, and a return that repeats the headline, are left to the report.
    """
    headline, rows = section.metrics[0].column, list(means.rows.values())
    repeats = all(
        record["metrics"].get("return") == record["metrics"][headline]
        for by_seed in section.records.values()
        for record in by_seed.values()
    )
    shown, common = [], []
    for index, metric in enumerate(section.metrics):
        if metric.column == "steps" or (metric.column == "return" and repeats):
            continue
        if index > 0 and len(rows) > 1 and len({row[index] for row in rows}) == 1:
            mean, interval, _ = rows[0][index]
            common.append(f"{metric.heading} {mean}" + (f" ({interval})" if interval else ""))
        else:
            shown.append(index)
    return shown, common


def _print(console: Console, table: Table) -> None:
    if not table.rows:
        return
    console.print(Text(f"\n{table.title}", "italic"))
    labels = {name: Text(name) for name in table.rows}
    for name, label in labels.items():
        if tag := table.tags.get(name):
            label.append(f" ({tag})", "yellow")
    room = console.width - max(len(table.corner), *map(len, labels.values()))
    for columns in _blocks(table, room):
        padding = (0, 0, 0, _GAP - 1)
        grid = rich.table.Table(
            box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=padding
        )
        grid.add_column(Text(table.corner), overflow="fold")
        for index, width in columns.items():
            grid.add_column(Text(table.headings[index]), justify="right", width=width)
        for name, row in table.rows.items():
            grid.add_row(labels[name], *(_stacked(row[index]) for index in columns))
        console.print()
        console.print(grid)


def _blocks(table: Table, room: int) -> Iterator[dict[int, int]]:
    """The columns in groups that fit side by side: the width of each, by its index."""
    block: dict[int, int] = {}
    for index, heading in enumerate(table.headings):
        texts = [text for row in table.rows.values() for text in row[index][:2]]
        needed = max(*map(len, (*texts, *heading.split())), len(heading) // 2 + 2)
        if block and sum(block.values()) + needed + _GAP * (len(block) + 1) > room:
            yield block
            block = {}
        block[index] = needed
    yield block


def _stacked(cell: TableCell) -> Text:
    interval = f"\n{cell.interval}" if cell.interval else ""
    return Text.assemble((cell.mean, _STYLES[cell.verdict]), (interval, "dim"))
