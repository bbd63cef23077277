"""The files of a real robot's run.

A run is a folder. `steps.jsonl` has a line of JSON for the robot and the env's settings, then one
for the first scan and for each step. `map.yaml` and its image are the latest map, for ROS.
`prior.yaml` is a copy of the map that the robot was given, if any.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from ....robot.body import Body, SonarLayout
from ...common.checks import check_flag
from .readings import ReadingsEnv, RealSettings, Telemetry

FORMAT, VERSION = "scoutgym-rollout", 2
STEPS, MAP, PRIOR = "steps.jsonl", "map.yaml", "prior.yaml"
LONGEST_LINE = 4_000_000
FARTHEST = 50.0
"""Metres: the most that a step's odometry, or a transducer's offset, can come to."""
_NO_ECHO = "no echo"

Row = dict[str, Any]


def check_unused(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder in which recording would overwrite a run or a map."""
    for name in (STEPS, MAP, "map.pgm", PRIOR, "prior.pgm"):
        if (path := Path(folder).expanduser() / name).exists():
            raise FileExistsError(f"{path} exists, and is never overwritten. Choose a new folder.")


def append_rows(path: Path, rows: list[Row]) -> None:
    """Add lines, which are on the disk when this returns."""
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(row, default=_plain) + "\n" for row in rows)
        file.flush()
        os.fsync(file.fileno())  # A robot's computer can lose power with the robot.


def _plain(value: Any) -> Any:
    """A numpy number or a path, as JSON can hold it."""
    return value.item() if isinstance(value, np.generic) else os.fspath(value)


def recorded(folder: str | os.PathLike[str]) -> tuple[Body, RealSettings]:
    """The robot that made the run in `folder`, and its env's settings."""
    path = steps_file(folder)
    _, header = next(read_rows(path), (1, {}))
    if header.get("format") != FORMAT or not isinstance(header.get("version"), int):
        raise ValueError(f"{path} is not a rollout's recording, or it ended before the first scan.")
    if header["version"] > VERSION:
        raise ValueError(
            f"{path} has format version {header['version']}, and this scoutgym reads up to "
            f"{VERSION}. Upgrade scoutgym."
        )
    try:
        body = Body(**header["body"] | {"sonar": SonarLayout(**header["body"]["sonar"])})
        settings = RealSettings(**header["settings"])
    except (KeyError, TypeError, ValueError) as error:
        raise ValueError(f"{path}, line 1: the robot's description is damaged: {error}") from None
    return body, replace(settings, prior_map=settings.prior_map and path.with_name(PRIOR))


def steps_file(folder: str | os.PathLike[str]) -> Path:
    """That of the run in `folder`, which may also be the file itself."""
    path = Path(folder).expanduser()
    return path if path.is_file() else path / STEPS


def feed(env: ReadingsEnv, rows: Iterable[tuple[int, Row]], path: Path) -> None:
    """Take `env` through the rows that follow the header of `path`."""
    step = -1
    for step, (number, row) in enumerate(rows):
        try:
            telemetry = telemetry_of(row, step)
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(path, number, repr(error)) from None
        (env.absorb if step else env.begin)(telemetry)
    if step < 0:
        raise ValueError(f"{path} ended before the first scan.")


def read_rows(path: Path) -> Iterator[tuple[int, Row]]:
    """Each line's number and content, but for a last one that a crash cut short."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            try:
                if line.strip():
                    yield number, {**json.loads(line)}
            except (ValueError, TypeError, RecursionError):
                if line.endswith("\n") or len(line) == LONGEST_LINE:
                    raise _damaged(path, number, "not a JSON object") from None


def row_of(telemetry: Telemetry) -> Row:
    """`telemetry` as JSON, which has neither NaN nor infinity."""
    pings = [
        [*place, None if math.isnan(echo) else _NO_ECHO if math.isinf(echo) else echo]
        for *place, echo in telemetry.pings.tolist()
    ]
    return asdict(telemetry) | {"pings": pings}


def telemetry_of(row: Row, step: int) -> Telemetry:
    """The telemetry in the row of a step."""
    if row["step"] != step:
        raise ValueError(f"step {step} is missing")
    check_flag("collided", row["collided"])
    special = {None: math.nan, _NO_ECHO: math.inf}
    rows = [(x, y, bearing, special.get(echo, echo)) for x, y, bearing, echo in row["pings"]]
    pings = np.array(rows, float).reshape(-1, 4)
    forward, left, turn = map(float, row["motion"])
    scale = 100 if row.get("resumed") else 1  # the robot may have been carried across the building
    places = np.abs([forward / scale, left / scale, turn, *pings[:, :3].flat])
    if not np.all(places <= FARTHEST) or np.any(pings[:, 3] < 0):
        raise ValueError("a distance is out of range")
    return Telemetry((forward, left, turn), pings, row["collided"], row["battery"])


def _damaged(path: Path, number: int, problem: str) -> ValueError:
    return ValueError(
        f"{path}, line {number} is damaged ({problem}). To replay the steps before it, remove it "
        "and the rest from a copy."
    )
