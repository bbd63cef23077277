"""A scheduler's whole state: a visit log that it appends to, in the spelling that it found."""

import csv
import io
import logging
import os
import re
from datetime import datetime, tzinfo
from pathlib import Path

import numpy as np
from filelock import FileLock, Timeout
from numpy.typing import NDArray

from ....envs.interaction.loaders.logs import node_numbers, read_interactions
from ....envs.interaction.loaders.tables import Header, as_text, parse_table, read_bytes
from ....envs.interaction.loaders.times import read_moments
from ....envs.interaction.sites import Site, fold
from .clock import on_site, to_minute

HEADER = b"time,node,interaction\n"
_UNKNOWN = -9
_ISO_START = re.compile(r"\d{1,4}|\d{4}-\d\d(-\d\d?(T[\d:+-]*)?)?")

logger = logging.getLogger(__name__)


class VisitLog:
    """A visit log that, unless `read_only`, nobody else may open until `close`.

    The file is opened anew for each row, so it may be replaced meanwhile, as a spreadsheet does.
    New rows keep its separator, columns and line ends. A name that a spreadsheet would take for a
    formula follows an apostrophe, and a last line that was cut short becomes a comment.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        site: Site,
        zone: tzinfo | None,
        dayfirst: bool | None,
        read_only: bool,
    ) -> None:
        self.path = path = Path(path).expanduser().resolve()
        self._site, self._zone, self._dayfirst = site, zone, dayfirst
        self._stamp, self._lock = None, None
        if path.is_dir() or (read_only and not path.exists()):
            raise FileNotFoundError(f"There is no file {path}. Give a log, such as visits.csv.")
        if not read_only:
            path.parent.mkdir(parents=True, exist_ok=True)
            self._lock = FileLock(path.with_name(f".{path.name}.lock"), thread_local=False)
            try:
                self._lock.acquire(timeout=0)
            except Timeout:
                raise ValueError(
                    f"Another scheduler has {path} open. Close that one, or choose another log."
                ) from None

    def close(self) -> None:
        """Let others open the log. The end of the process does so too, however it comes."""
        if self._lock:
            self._lock.release()

    @property
    def changed(self) -> bool:
        """Whether the file is not as it was last read or written."""
        return self._stamp is None or self._stamp != self._stat()

    def read(self) -> NDArray[np.int64]:
        """Rows of (minute, node, met) in the order of time. A failed trip's `met` is −1."""
        content = read_bytes(self.path) if self.path.exists() else b""
        if HEADER.startswith(content.strip().removeprefix(b"\xef\xbb\xbf")) and content != HEADER:
            self._write(content := HEADER, keep=0)
        ending = re.search(rb"\r\n?|\n", content)
        self._newline = ending[0] if ending else b"\n"
        end = max(content.rfind(b"\n"), content.rfind(b"\r")) + 1
        try:
            visits = self._parse(content)
        except ValueError:
            if end in (0, len(content)):
                raise
            # Only the last line can be cut short. It stays as a comment, lest it was typed.
            visits = self._parse(content[:end])
            rest = re.sub(r'[,;\t|"\0]+', " ", content[end:].decode(errors="replace"))
            logger.warning("%s: leaving out the last line, which is cut short: %s", self.path, rest)
            self._write(f"# cut short: {rest}".encode() + self._newline, keep=end)
        else:
            if end < len(content):
                self._write(self._newline)
        self._stamp = self._stat()
        return visits

    def append(self, time: datetime, node: int, met: int) -> None:
        """Add a row, which is on the disk when this returns."""
        if not self._lock:
            raise ValueError(f"{self.path} was opened with read_only=True.")
        # Times with and without an offset would not compare, so the log's own kind is kept.
        if self._offsets is None:
            self._offsets = time.tzinfo is not None
        time = (
            (time if time.tzinfo else time.astimezone())
            if self._offsets
            else time.replace(tzinfo=None)
        )
        cells = {
            "time": time.isoformat(timespec="seconds"),  # with its T, spreadsheets leave it alone
            "date": time.date().isoformat(),
            "node": as_text(self._site.names[node]),
            "interaction": "NA" if met < 0 else met,
        }
        columns = {place: cells.get(name, "") for name, place in self._header.places.items()}
        row = [columns.get(place, "") for place in range(len(self._header.headings))]
        writer = csv.writer(line := io.StringIO(), delimiter=self._header.separator)
        writer.writerow(row)
        self._write(line.getvalue().rstrip("\r\n").encode() + self._newline)
        self._stamp = self._stat()

    def _parse(self, content: bytes) -> NDArray[np.int64]:
        table = parse_table(self.path, content)
        if not table.columns.keys() >= {"node", "interaction"}:
            raise ValueError(
                f"{self.path} is no visit log, and a scheduler could not add its visits to it. "
                "Give a log with the columns time, node and interaction, or a new file."
            )
        self._header: Header = table.header
        self._offsets: bool | None = None
        if not len(table.lines):
            return np.zeros((0, 3), np.int64)
        moments, people = read_moments(table, self._zone, self._dayfirst), read_interactions(table)
        numbers = node_numbers(self._site)
        nodes = table.read(
            "node", lambda name: numbers.get(fold(name), _UNKNOWN) if name else _UNKNOWN
        )
        offsets = [moment.tzinfo is not None for moment in moments]
        if not content.endswith((b"\n", b"\r")):  # a part of a cell may pass for a whole one
            name, times = fold(table.columns["node"][-1]), table.columns["time"][-2:]
            in_name = nodes[-1] == _UNKNOWN and any(each.startswith(name) for each in numbers)
            in_time = len(times[-1]) < len(times[0]) or (not offsets[-1] and any(offsets))
            if in_name or (
                in_time and _ISO_START.fullmatch(times[-1]) and content.endswith(times[-1].encode())
            ):
                raise table.error(-1, "the line is cut short.")
        self._offsets = any(offsets)
        if strangers := sorted(set(table.columns["node"][nodes == _UNKNOWN])):
            notice = "%s: ignoring the visits to %s, which the site does not have."
            logger.warning(notice, self.path, ", ".join(map(repr, strangers[:10])))
        minutes = [to_minute(on_site(m, self._zone) if m.tzinfo else m) for m in moments]
        met = np.where(np.isnan(people), -1, people > 0)
        visits = np.c_[minutes, nodes, met].astype(np.int64)[nodes >= 0]
        return visits[visits[:, 0].argsort(kind="stable")]

    def _write(self, content: bytes, keep: int | None = None) -> None:
        """Append durably, to the first `keep` bytes if that is given."""
        if not self._lock:
            return
        is_new = not self.path.exists()
        with self.path.open("ab") as file:
            if keep is not None:
                file.truncate(keep)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if is_new and os.name == "posix":  # the file's name is stored with its folder
            folder = os.open(self.path.parent, os.O_RDONLY)
            try:
                os.fsync(folder)
            finally:
                os.close(folder)

    def _stat(self) -> tuple[int, ...]:
        try:
            found = self.path.stat()
        except FileNotFoundError:
            return ()
        return found.st_ino, found.st_size, found.st_mtime_ns
