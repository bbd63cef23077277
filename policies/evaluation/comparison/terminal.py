"""The results as tables that fit the terminal."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from .results import ORACLE_NOTE, Results, Section, TableCell

_STYLES = {"": "", "best": "bold", "better": "green", "worse": "red"}
_LABEL_WIDTH = 26
_GAP = 2


def print_results(results: Results, console: Console | None = None) -> None:
    """Print each env's means, and the paired differences in its headline metric."""
    console = console or Console(markup=False, highlight=False, emoji=False)
    for section in results.sections:
        console.print()
        console.print(Text.assemble((section.title, "bold"), "  ", section.caption))
        console.print("Means, over their 95% bootstrap intervals", style="dim")
        shown, common = _choose(section)
        for columns in _blocks(section, shown, console.width):
            console.print()
            console.print(_means(section, columns))
        if common:
            console.print(f"\nFor every policy: {'; '.join(common)}.")
        if section.difference_cells:
            console.print()
            console.print(_differences(section))
        notes = [section.settings["note"], ORACLE_NOTE if section.oracles else ""]
        if any(notes):
            console.print()
            console.print(" ".join(filter(None, notes)), style="dim")
    console.print()
    for name in ("results.csv", "report.html"):
        console.print(f"Wrote {results.folder / name}", soft_wrap=True)


def _choose(section: Section) -> tuple[list[int], list[str]]:
    """The metrics that get a column, and as text those that are the same for every policy.

    The steps, and a return that repeats the headline, are left to the report.
    """
    headline, rows = section.metrics[0].column, list(section.mean_cells.values())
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


def _blocks(section: Section, shown: list[int], width: int) -> Iterator[dict[int, int]]:
    """The metrics in groups that fit side by side: the width of each, by its index."""
    labels = (_label(section, policy).plain.splitlines() for policy in section.records)
    room = width - max(len("Policy"), *(len(line) for lines in labels for line in lines))
    block: dict[int, int] = {}
    for index in shown:
        metric = section.metrics[index]
        texts = [text for row in section.mean_cells.values() for text in row[index][:2]]
        needed = max(len(text) for text in (*texts, *metric.heading.split()))
        needed = max(needed, len(metric.heading) // 2 + 2)
        if block and sum(block.values()) + needed + _GAP * (len(block) + 1) > room:
            yield block
            block = {}
        block[index] = needed
    yield block


def _means(section: Section, columns: dict[int, int]) -> Table:
    table = _table("Policy")
    for index, width in columns.items():
        table.add_column(Text(section.metrics[index].heading), justify="right", width=width)
    for policy, row in section.mean_cells.items():
        table.add_row(_label(section, policy), *(_stacked(row[index]) for index in columns))
    return table


def _differences(section: Section) -> Table:
    table = _table(f"{section.metrics[0].heading}, less that of {section.reference}")
    for heading in ("Paired mean", "95% interval", ""):
        table.add_column(heading, justify="right", no_wrap=True)
    for policy, (cell, *_) in section.difference_cells.items():
        name = Text.assemble(policy, _mark(section, policy))
        table.add_row(name, cell.mean, cell.interval, Text(cell.verdict, _STYLES[cell.verdict]))
    return table


def _table(corner: str) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, _GAP - 1))
    table.add_column(Text(corner), overflow="fold")
    return table


def _label(section: Section, policy: str) -> Text:
    """A policy's name above its options, since each row has two lines."""
    name, *options = policy.split(",")
    lines = [name[start : start + _LABEL_WIDTH] for start in range(0, len(name), _LABEL_WIDTH)]
    label = Text.assemble("\n".join(lines), _mark(section, policy))
    for option in options:
        label.append(f"\n {option}", style="italic")
    return label


def _mark(section: Section, policy: str) -> tuple[str, str]:
    return " (oracle)" if policy in section.oracles else "", "yellow"


def _stacked(cell: TableCell) -> Text:
    interval = f"\n{cell.interval}" if cell.interval else ""
    return Text.assemble((cell.mean, _STYLES[cell.verdict]), (interval, "dim"))
