"""Running groups of rows, and printing each group as it ends."""

import platform
from collections.abc import Sequence

from joblib import cpu_count
from rich.console import Console
from rich.table import Table
from rich.text import Text

from ... import __version__
from ...envs.common.checks import check_choice, check_number
from .rows import GROUPS, ON_REQUEST
from .timing import Measurement, Row, measure

_WIDTHS = (27, 18, 19, 12)


def benchmark(groups: Sequence[str] = (), only: str = "", seconds: float = 0.4) -> None:
    """Measure and print the `groups`, or those of their rows whose name contains `only`."""
    check_number("seconds", seconds, 0.001, 600)
    for name in groups:
        check_choice("group", name, [*GROUPS, "all"])
    usual = [name for name in GROUPS if name not in ON_REQUEST]
    names = GROUPS if "all" in groups else dict.fromkeys(groups or usual)
    chosen = {name: [row for row in GROUPS[name]() if only in row.name] for name in names}
    if not any(chosen.values()):
        raise ValueError(f"No row's name contains {only!r} in: {', '.join(names)}.")

    console = Console(markup=False, highlight=False, emoji=False)
    console.print(
        f"scoutgym {__version__}, Python {platform.python_version()}, "
        f"{platform.system()} {platform.machine()}, {cpu_count()} cores"
    )
    for name, rows in chosen.items():
        if not rows:
            continue
        console.print(
            Text.assemble("\n", (str(GROUPS[name].__doc__), "bold"), (f" ({name})", "dim"))
        )
        measurements = measure(rows, seconds)
        console.print(_table(measurements))
        for reason in dict.fromkeys(each.skipped for each in measurements if each.skipped):
            console.print(f"Skipped: {reason}", style="yellow", soft_wrap=True)
    if not groups:
        console.print(f"\nSlower groups run on request: {', '.join(sorted(ON_REQUEST))}, or all.")


def _table(measurements: list[Measurement]) -> Table:
    table = Table(box=None, show_header=False, padding=(0, 0, 0, 1))
    for index, width in enumerate(_WIDTHS):
        table.add_column(width=width, justify="right" if index else "left")
    for each in measurements:
        figure = "skipped" if each.skipped else format_figure(each.value, each.row.unit)
        ratio = ""
        if each.yardstick and each.ratio is not None:
            ratio = f"{_rounded(each.ratio)} × {each.yardstick.row.name.rpartition(', ')[2]}"
        mark, style = {True: ("✓", "green"), False: ("✗", "red"), None: (" ", "dim")}[each.met]
        table.add_row(each.row.name, figure, ratio, Text(f"{_target(each.row)} {mark}", style))
    return table


def _target(row: Row) -> str:
    if row.target is None:
        return ""
    if row.yardstick or row.unit == "×":
        return f"≥ {row.target:g} ×"
    return f"≥ {row.target:,g}" if row.is_rate else f"≤ {format_figure(row.target, row.unit)}"


def format_figure(value: float, unit: str) -> str:
    """Three significant digits, and a time in the unit that suits it."""
    if unit == "s" and value < 1:
        value, unit = (value * 1e3, "ms") if value >= 1e-3 else (value * 1e6, "µs")
    return f"{_rounded(value)} {unit}"


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):,.10g}"
