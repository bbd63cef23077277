"""Reading a CSV file as people save it: any usual separator, a title, empty rows, any case."""

import csv
import io
import itertools
import logging
import os
import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..sites import check_node_count, fold

MAX_BYTES = 250_000_000
MAX_ROWS = 5_000_000
MAX_CELLS, MAX_WIDE_CELLS = 100_000_000, 20_000_000
"""The second is for a table with a column for each node, where every cell is read."""
MAX_TITLE_LINES = 50
SPARE_CELLS = 4
"""How many empty cells a row may have past the header's."""

OCCUPANTS = ("occupancy", "occupied", "occupants")
PASSERS_BY = ("passers-by", "passers by", "passersby", "footfall", "pedestrians")
_NO_NODES = {"year", "month", "week", "day", "weekday", "day of week", "hour", "total"}
"""Columns beside those of the nodes, in a table with one for each."""
COLUMNS = {
    "time": ("time", "timestamp", "datetime", "date time", "last changed", "hour"),
    "date": ("date",),
    "half": ("am/pm", "ampm", "am pm"),
    "node": ("node", "room", "place", "location", "node id", "room id", "room name"),
    "person": ("person", "resident", "occupant", "person id", "resident id"),
    "interaction": ("interaction", "interactions", "met"),
    "occupancy": (*OCCUPANTS, *PASSERS_BY, "people", "count", "counts", "presence", "motion"),
    "sensor": ("entity id", "sensor", "sensor id"),
    "state": ("state",),
}
"""The columns of a log, and the headings that each may have, the surest first."""

GAPS = {"na", "n/a", "#n/a", "<na>", "nan", "null", "none", "unavailable", "unknown"}
COUNTS = dict.fromkeys(GAPS, np.nan)
COUNTS |= dict.fromkeys(("true", "yes", "y", "on", "occupied", "detected"), 1.0)
COUNTS |= dict.fromkeys(("false", "no", "n", "off", "unoccupied", "vacant", "clear"), 0.0)
"""The words that may stand for a number of people."""
_TOTALS = ("Total", "total", "TOTAL", "Totals", "Grand Total", "Sum")  # in place of a row's time
_FORMULA = re.compile(r"'*[-=+@]")

Texts = NDArray[np.object_]
Indices = NDArray[np.integer]

logger = logging.getLogger(__name__)


class Header(NamedTuple):
    """A log's header: its line, its separator and its cells."""

    line: int
    separator: str
    headings: Texts

    @property
    def advice(self) -> str:
        """What to do about a row that has too many cells, or an open quote."""
        return f"Put a cell that holds {self.separator!r} between a pair of double quotes."

    @property
    def places(self) -> dict[str, int]:
        """Where each of `COLUMNS` is among the headings."""
        keys = list(map(_key, self.headings))
        places = {
            name: keys.index(spelling)
            for name, spellings in COLUMNS.items()
            for spelling in reversed(spellings)
            if spelling in keys
        }
        if "date" in places and "time" not in places:
            places["time"] = places.pop("date")
        return places


@dataclass(frozen=True)
class LogTable:
    """The text in each of `COLUMNS` that a file has, and each row's line in that file.

    If it `is_wide`, "node" has the names and "occupancy" their cells, row by row.
    """

    path: Path
    header: Header
    columns: dict[str, Any]
    lines: Indices

    @property
    def is_wide(self) -> bool:
        """Whether it has a column for each node."""
        return not _has_nodes(self.header.places)

    def heading(self, column: str) -> str:
        """What the file calls a column. Nothing, where it has one for each node."""
        places = self.header.places if "node" in self.header.places else {}
        return _key(self.header.headings[places[column]]) if column in places else ""

    def error(self, row: Any, problem: str) -> ValueError:
        """An error to raise about a row."""
        return ValueError(f"{self.path}, line {self.lines[row]}: {problem}")

    def first_row(self, cells: NDArray[np.bool_]) -> int:
        """The first in which one of a column's `cells` is true."""
        return int(cells.argmax()) * len(self.lines) // len(cells)

    def read(self, column: str, convert: Callable[[str], Any]) -> NDArray[Any]:
        """Convert each distinct text of a column once. A ValueError gains the line."""
        codes, texts = pd.factorize(self.columns[column])
        values = []
        try:
            values.extend(map(convert, texts))
        except ValueError as error:
            raise self.error(self.first_row(codes == len(values)), str(error)) from None
        return np.array(values)[codes]


def read_table(path: str | os.PathLike[str]) -> LogTable:
    """The rows below a log's header."""
    path = Path(path).expanduser()
    table = parse_table(path, read_bytes(path))
    if not len(table.lines):
        raise ValueError(f"{path} has no rows below its header.")
    return table


def read_bytes(path: Path) -> bytes:
    """A log's content, if it is within the limit."""
    if path.stat().st_size > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    return path.read_bytes()


def as_text(name: str) -> str:
    """A name as a cell that no spreadsheet takes for a formula. `parse_table` undoes this."""
    name = " ".join(name.split())
    return f"'{name}" if _FORMULA.match(name) else name


def parse_table(path: Path, content: bytes) -> LogTable:
    """The table in the `content` of `path`."""
    try:
        with io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig") as file:
            line, _, headings = header = _find_header(path, file)
            _check_length(path, content, header)
            cells, texts, lines = _rows(path, header, *_cells(path, file, header))
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as CSV in UTF-8.") from None
    places, keys = header.places, list(map(_key, headings))
    if wide := not _has_nodes(places):
        places = {name: places[name] for name in ("time", "date", "half") if name in places}
    others = [place for place, name in enumerate(headings) if name and place not in places.values()]
    if wide:
        others = [
            n
            for n in others
            if keys[n] not in _NO_NODES and not _is_remark(texts[pd.unique(cells[:, n])])
        ]
    for place in [*places.values(), *(others if wide else ())]:
        if keys.count(keys[place]) > 1:
            raise ValueError(f"{path}, line {line}: two columns are called {headings[place]!r}.")
    names = headings[others]
    columns = {name: texts[cells[:, place]] for name, place in places.items()}
    if wide:
        if not others:
            raise ValueError(f"{path}, line {line}: no column is called node, or holds counts.")
        codes, distinct = pd.factorize(texts)
        counts = pd.Categorical.from_codes(
            codes.astype(np.int32)[cells[:, others]].ravel(), distinct
        )
        columns |= {"node": names, "occupancy": counts}
        return LogTable(path, header, columns, lines)
    if others:
        expected = "time, node, and person, interaction or occupancy"
        logger.warning("%s: ignoring the columns %s. A log's are %s.", path, [*names], expected)
    if "node" in columns:
        escaped = {n: n[1:] for n in set(columns["node"]) if n[:1] == "'" and _FORMULA.match(n)}
        columns["node"] = np.array([escaped.get(name, name) for name in columns["node"]], object)
    return LogTable(path, header, columns, lines)


def _find_header(path: Path, file: TextIO) -> Header:
    """The first line that names the time and the node, or else the fullest that names the time."""
    found = []
    for line, text in enumerate(itertools.islice(file, MAX_TITLE_LINES), 1):
        for separator in ",;\t|":
            cells = next(csv.reader([text[:100_000]], delimiter=separator, skipinitialspace=True))
            headings = np.array([cell.strip("# \t") for cell in cells], object)
            header = Header(line, separator, headings)
            places, filled = header.places, np.count_nonzero(headings)
            if "time" in places and _has_nodes(places):
                return header
            if "time" in places and filled > 2 + ("date" in places) and "person" not in places:
                found.append((filled, header))
    if not found:
        raise ValueError(
            f"{path} has no header that names the columns time and node. Start it with `time,node` "
            "for a location log, `time,node,interaction` for a visit log, or `time,node,occupancy`."
        )
    return max(found, key=lambda each: each[0])[1]


def _check_length(path: Path, content: bytes, header: Header) -> None:
    cells = MAX_CELLS if _has_nodes(header.places) else MAX_WIDE_CELLS
    if cells == MAX_WIDE_CELLS:
        others = {*map(_key, header.headings)} - {"", *_NO_NODES}
        check_node_count(len(others) - len(header.places), str(path), "Use fewer columns.")
    most = min(MAX_ROWS, cells // (len(header.headings) + SPARE_CELLS))
    ends = content.count(b"\n") + content.count(b"\r") - content.count(b"\r\n")
    if ends + (not content.endswith((b"\n", b"\r"))) - header.line > most:
        why = f" of {len(header.headings):,} columns" * (most < MAX_ROWS)
        raise ValueError(f"{path} has more than the limit of {most:,} rows{why}. Use a part of it.")


def _cells(path: Path, file: TextIO, header: Header) -> tuple[Indices, Texts]:
    """[row, column] from the header on: each cell as an index, and the texts that it indexes.

    A table of counts has millions of cells and few texts, so each text is then looked at once.
    """
    line, separator, width = header.line, header.separator, len(header.headings)
    file.seek(0)
    for _ in range(line - 1):
        file.readline()
    options: Any = {"na_filter": False, "skip_blank_lines": False, "skipinitialspace": True}
    options |= {"names": range(width + SPARE_CELLS), "dtype": object}
    options["low_memory"] = _has_nodes(header.places)  # in one piece, equal cells share a string
    try:
        columns = pd.read_csv(file, sep=separator, **options).items()
    except pd.errors.ParserError as error:  # it counts rows from 0, and lines from 1
        unit, number = [*re.findall(r"(row|line) (\d+)", str(error)), ("row", 0)][0]
        problem = "a quote is never closed" if unit == "row" else "there are too many cells"
        line += int(number) - (unit == "line")
        raise ValueError(f"{path}, line {line}: {problem}. {header.advice}") from None
    codes, parts = zip(*(pd.factorize(column.to_numpy()) for _, column in columns), strict=True)
    cells = np.array(codes, np.int32).T + np.cumsum([0, *map(len, parts[:-1])], dtype=np.int32)
    return cells, np.concatenate(parts)


def _rows(path: Path, header: Header, cells: Indices, raw: Texts) -> tuple[Indices, Texts, Indices]:
    """Those of `_cells` that hold data, their texts without spaces around, and each row's line."""
    width, cure = len(header.headings), header.advice
    texts = np.array([text.strip() for text in raw], object)

    def count(mark: str) -> NDArray[np.int64]:
        return np.array([text.count(mark) for text in raw], np.int32)[cells].sum(axis=1)

    heights = count("\n") + 1
    table = LogTable(path, header, {}, header.line + heights.cumsum() - heights)
    if heights.max() > 1 and (unclosed := (heights > 1) & (count('"') % 2 == 1)).any():
        # It would swallow the rows up to the next quote.
        raise table.error(unclosed.argmax(), f"a quote is never closed. {cure}")

    filled, times = (texts != "")[cells], cells[:, header.places.get("date", header.places["time"])]
    kept = filled.any(axis=1) & ~np.isin(texts[times], _TOTALS)
    for row in np.flatnonzero([not text[:1].isdigit() for text in texts[times]]):
        # The header comes again where files were joined end to end.
        kept[row] &= fold("".join(texts[cells[row]])) != fold("".join(texts[cells[0]]))
    for row in np.flatnonzero(~filled[:, 1:].any(axis=1)):
        kept[row] &= texts[cells[row, 0]][:1] != "#"
    for row in np.flatnonzero(kept & filled[:, width:].any(axis=1)):
        found = np.flatnonzero(filled[row])[-1] + 1
        raise table.error(row, f"there are {found} cells under {width} headings. {cure}")
    return cells[kept], texts, table.lines[kept]


def _is_remark(cells: Texts) -> bool:
    """Whether a column holds words, and never a number of people."""
    if any(re.match(r"-?\d", fold(text)) for text in cells):
        return False
    words = set(map(fold, cells)) - GAPS - {""}
    return bool(words) and not words & COUNTS.keys()


def _key(heading: str) -> str:
    return fold(heading.replace("_", " "))


def _has_nodes(places: dict[str, int]) -> bool:
    return "node" in places or places.keys() >= {"sensor", "state"}
