"""Reading a CSV file as people save it: any usual separator, a title, empty rows, any case."""

import csv
import itertools
import logging
import os
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ..sites import fold

MAX_BYTES = 250_000_000
MAX_ROWS = 5_000_000
MAX_TITLE_LINES = 50

COLUMNS = {
    "time": ("time", "timestamp", "datetime"),
    "date": ("date",),
    "node": ("node", "room", "place", "location"),
    "person": ("person", "resident"),
    "interaction": ("interaction", "interactions"),
}
"""The columns of a log, and the headings that each may have, the surest first."""

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """The text in each of `COLUMNS` that a file has, and each row's line in that file."""

    path: Path
    columns: dict[str, list[str]]
    lines: list[int]

    def error(self, row: int, problem: str) -> ValueError:
        """An error to raise about a row."""
        return ValueError(f"{self.path}, line {self.lines[row]}: {problem}")


def read_table(path: str | os.PathLike[str]) -> Table:
    """The rows below the header that names `time` and `node`."""
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            return _read(path, file)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None


def _read(path: Path, file: Iterator[str]) -> Table:
    line, separator, headings = _find_header(path, file)
    places = _places(path, line, headings)
    table = Table(path, {name: [] for name in places}, [])
    wanted = [(table.columns[name], place) for name, place in places.items()]
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True, strict=True)
    header_line, width = line, len(headings)
    try:
        for cells in reader:
            start, line = line + 1, header_line + reader.line_num
            text = "".join(cells).strip()
            if not text or (cells[0].startswith("#") and not any(cells[1:])):
                continue
            if text[0].isalpha() and list(map(fold, cells)) == headings:  # files joined end to end
                continue
            if len(cells) != width:
                if "".join(cells[width:]).strip():
                    raise csv.Error(f"there are {len(cells)} cells under {width} headings")
                cells += [""] * width
            for column, place in wanted:
                column.append(sys.intern(cells[place].strip()))
            table.lines.append(start)
            if len(table.lines) > MAX_ROWS:
                raise ValueError(f"{path} has more than the limit of {MAX_ROWS:,} rows.")
    except csv.Error as error:
        raise ValueError(
            f"{path}, line {header_line + reader.line_num}: {error}. "
            f"Put a cell that holds {separator!r} between a pair of double quotes."
        ) from None
    if not table.lines:
        raise ValueError(f"{path} has no rows below its header.")
    return table


def _find_header(path: Path, file: Iterator[str]) -> tuple[int, str, list[str]]:
    for line, text in enumerate(itertools.islice(file, MAX_TITLE_LINES), 1):
        for separator in ",;\t|":
            cells = csv.reader([text[:10_000]], delimiter=separator, skipinitialspace=True)
            headings = [fold(cell.lstrip("#")) for cell in next(cells, [])]
            if all(set(COLUMNS[name]) & set(headings) for name in ("time", "node")):
                return line, separator, headings
    raise ValueError(
        f"{path} has no header that names the columns time and node. Start it with "
        "`time,node` for a location log, or `time,node,interaction` for a visit log."
    )


def _places(path: Path, line: int, headings: list[str]) -> dict[str, int]:
    """Where each of `COLUMNS` is among the headings."""
    places = {}
    for name, spellings in COLUMNS.items():
        if heading := next((spelling for spelling in spellings if spelling in headings), None):
            if headings.count(heading) > 1:
                raise ValueError(f"{path}, line {line}: two columns are called {heading!r}.")
            places[name] = headings.index(heading)
    used = places.values()
    if others := [name for place, name in enumerate(headings) if name and place not in used]:
        logger.warning(
            "%s: ignoring the columns %s. A log's are time, node, and person or interaction.",
            path,
            ", ".join(others),
        )
    return places
