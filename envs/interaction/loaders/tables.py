"""Reading a CSV file as people save it: any usual separator, a title, empty rows, any case."""

import csv
import itertools
import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..sites import fold

MAX_BYTES = 250_000_000
MAX_ROWS = 5_000_000
MAX_CELLS = 100_000_000
MAX_TITLE_LINES = 50
SPARE_CELLS = 4
"""How many empty cells a row may have past the header's."""

COLUMNS = {
    "time": ("time", "timestamp", "datetime", "date time", "last changed"),
    "date": ("date",),
    "half": ("am/pm", "ampm", "am pm"),
    "node": ("node", "room", "place", "location", "node id", "room id", "room name"),
    "person": ("person", "resident", "occupant", "person id", "resident id"),
    "interaction": ("interaction", "interactions", "met"),
    "occupancy": ("occupancy", "occupied", "occupants", "people", "count", "presence", "motion"),
    "sensor": ("entity id", "sensor", "sensor id"),
    "state": ("state",),
}
"""The columns of a log, and the headings that each may have, the surest first."""

Texts = NDArray[np.object_]

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Table:
    """The text in each of `COLUMNS` that a file has, and each row's line in that file."""

    path: Path
    columns: dict[str, Texts]
    lines: NDArray[np.int64]

    def error(self, row: Any, problem: str) -> ValueError:
        """An error to raise about a row."""
        return ValueError(f"{self.path}, line {self.lines[row]}: {problem}")

    def read(self, column: str, convert: Callable[[str], Any]) -> NDArray[Any]:
        """Convert each distinct text of a column once. A ValueError gains the line."""
        codes, texts = pd.factorize(self.columns[column])
        values = []
        try:
            values.extend(map(convert, texts))
        except ValueError as error:
            raise self.error(np.argmax(codes == len(values)), str(error)) from None
        return np.array(values)[codes]


def read_table(path: str | os.PathLike[str]) -> Table:
    """The rows below a log's header. A column for each node becomes a row for each."""
    path = Path(path).expanduser()
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    try:
        with path.open(encoding="utf-8-sig") as file:
            line, separator, headings = _find_header(path, file)
            cells, lines = _rows(path, file, line, separator, len(headings))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    places = _places(headings)
    if wide := not _has_nodes(places):
        places = {name: places[name] for name in ("time", "date", "half") if name in places}
    others = [place for place, name in enumerate(headings) if name and place not in places.values()]
    keys = list(map(_key, headings))
    for place in [*places.values(), *(others if wide else ())]:
        if keys.count(keys[place]) > 1:
            raise ValueError(f"{path}, line {line}: two columns are called {headings[place]!r}.")
    columns, names = {name: cells[:, place] for name, place in places.items()}, headings[others]
    if wide:
        columns = {name: texts.repeat(len(names)) for name, texts in columns.items()}
        columns |= {"node": np.tile(names, len(cells)), "occupancy": cells[:, others].ravel()}
        return Table(path, columns, lines.repeat(len(names)))
    if others:
        expected = "time, node, and person, interaction or occupancy"
        logger.warning("%s: ignoring the columns %s. A log's are %s.", path, [*names], expected)
    return Table(path, columns, lines)


def _find_header(path: Path, file: TextIO) -> tuple[int, str, Texts]:
    """The first line that names the time and the node, or else the fullest that names the time."""
    found = []
    for line, text in enumerate(itertools.islice(file, MAX_TITLE_LINES), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([text[:100_000]], delimiter=separator, skipinitialspace=True))
            headings = np.array([cell.strip("# \t") for cell in cells], object)
            places, filled = _places(headings), np.count_nonzero(headings)
            if "time" in places and _has_nodes(places):
                return line, separator, headings
            if "time" in places and filled > 2 + ("date" in places) and "person" not in places:
                found.append((filled, (line, separator, headings)))
    if not found:
        raise ValueError(
            f"{path} has no header that names the columns time and node. Start it with `time,node` "
            "for a location log, `time,node,interaction` for a visit log, or `time,node,occupancy`."
        )
    return max(found, key=lambda header: header[0])[1]


def _rows(
    path: Path, file: TextIO, line: int, separator: str, width: int
) -> tuple[Any, NDArray[np.int64]]:
    """[row, column]: the cells below the header in `line`, and each row's line."""
    file.seek(0)
    for _ in range(line - 1):
        file.readline()
    most = min(MAX_ROWS, MAX_CELLS // (width + SPARE_CELLS))
    cure = f"Put a cell that holds {separator!r} between a pair of double quotes."
    options: Any = {"na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    options |= {"names": range(width + SPARE_CELLS), "dtype": object, "nrows": most + 2}
    try:
        cells = pd.read_csv(file, sep=separator, **options).to_numpy()
    except pd.errors.ParserError as error:  # it counts rows from 0, and lines from 1
        unit, number = [*re.findall(r"(row|line) (\d+)", str(error)), ("row", 0)][0]
        problem = "a quote is never closed" if unit == "row" else "there are too many cells"
        line += int(number) - (unit == "line")
        raise ValueError(f"{path}, line {line}: {problem}. {cure}") from None
    if len(cells) > most + 1:
        raise ValueError(f"{path} has more than the limit of {most:,} rows.")
    texts = ["".join(row) for row in cells]
    heights = np.array([text.count("\n") + 1 for text in texts])
    table = Table(path, {}, line + heights.cumsum() - heights)
    for row in np.flatnonzero(heights > 1):
        if texts[row].count('"') % 2:  # it would swallow the rows up to the next quote
            raise table.error(row, f"a quote is never closed. {cure}")
    header = fold(texts[0])  # which comes again where files were joined end to end
    kept = np.array([bool(text.strip()) and fold(text) != header for text in texts])
    for row in np.flatnonzero([text.startswith("#") for text in texts]):
        kept[row] &= any(cells[row, 1:])
    for row in np.flatnonzero(kept & (cells[:, width:] != "").any(axis=1)):
        if "".join(cells[row, width:]).strip():
            count = np.flatnonzero(cells[row])[-1] + 1
            raise table.error(row, f"there are {count} cells under {width} headings. {cure}")
    if not kept.any():
        raise ValueError(f"{path} has no rows below its header.")
    return np.frompyfunc(str.strip, 1, 1)(cells[kept, :width]), table.lines[kept]


def _key(heading: str) -> str:
    return fold(heading.replace("_", " "))


def _places(headings: Texts) -> dict[str, int]:
    """Where each of `COLUMNS` is among the headings."""
    keys = list(map(_key, headings))
    return {
        name: keys.index(spelling)
        for name, spellings in COLUMNS.items()
        for spelling in reversed(spellings)
        if spelling in keys
    }


def _has_nodes(places: dict[str, int]) -> bool:
    return "node" in places or places.keys() >= {"sensor", "state"}
