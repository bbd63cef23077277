"""Recording a real robot's run as it happens, and rebuilding its map without the robot.

A run is a folder. `steps.jsonl` has a line of JSON for the robot and the env's settings, then one
for the first scan and for each step. `map.yaml` and its image are the latest map, for ROS.
`prior.yaml` is a copy of the map that the robot was given, if any.
"""

import json
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ..envs.common.checks import check_flag, check_keywords, checked_numbers
from ..envs.common.files import atomic
from ..envs.sonar.base import Info
from ..envs.sonar.belief.prior.map import Given, PriorMap
from ..envs.sonar.geometry import relative
from ..envs.sonar.observation import Observation
from ..envs.sonar.real import RealRobotEnv
from ..envs.sonar.real.readings import ReadingsEnv, RealSettings, Telemetry
from ..envs.sonar.worlds import save_ros_map
from ..robot.body import Body, SonarLayout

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
        if (path := Path(folder) / name).exists():
            raise FileExistsError(f"{path} exists, and is never overwritten. Choose a new folder.")


class RecordRollout(gym.Wrapper[Observation, Any, Observation, Any]):
    """Writes one episode of `RealRobot-v0` to `folder`. A step is on disk before it returns."""

    def __init__(self, env: gym.Env[Observation, Any], folder: str | os.PathLike[str]) -> None:
        super().__init__(env)
        if not isinstance(real := env.unwrapped, RealRobotEnv):
            raise ValueError(f"RecordRollout records RealRobot-v0, not {type(real).__name__}.")
        self._real, self.folder = real, Path(folder)
        self._check_folder()
        self.folder.mkdir(parents=True, exist_ok=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start the episode. A second needs a wrapper, and a folder, of its own."""
        self._check_folder()
        observation, info = self.env.reset(seed=seed, options=options)
        real = self._real
        settings = asdict(replace(real.settings, prior_map=real.given and PRIOR))
        header = {"format": FORMAT, "version": VERSION, "model": real.robot.model}
        self._begin([header | {"body": asdict(real.body), "settings": settings}, self._row({})])
        return observation, info

    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, Info]:
        """Take a step and record it."""
        outcome = self.env.step(action)
        row = self._row({"action": np.asarray(action, float).tolist(), "reward": outcome[1]})
        return self._record(row) or outcome

    def _check_folder(self) -> None:
        check_unused(self.folder)

    def _row(self, choices: Row) -> Row:
        real, telemetry = self._real, self._real.telemetry
        assert telemetry is not None
        pings = [
            [*place, None if math.isnan(echo) else _NO_ECHO if math.isinf(echo) else echo]
            for *place, echo in telemetry.pings.tolist()
        ]
        row = {"step": real.steps, "clock": datetime.now(UTC).isoformat(timespec="milliseconds")}
        return row | choices | {"pose": real.belief.pose} | asdict(telemetry) | {"pings": pings}

    def _begin(self, rows: list[Row]) -> None:
        if given := self._real.given:
            save_ros_map(given.map.plan, self.folder / PRIOR)
        with atomic(self.folder / STEPS) as scratch:
            _append(scratch, rows)
        self._real.save_map(self.folder / MAP)

    def _record(self, row: Row) -> Any:
        _append(self.folder / STEPS, [row])
        self._real.save_map(self.folder / MAP)


class ResumeRollout(RecordRollout):
    """Carries on with the run in `source`, there or in a copy in `folder`.

    The robot first finds itself in that run's map, with `info["lost"]`. Only then is anything
    written, and from then on the env is as if it had made the whole run. `start` is where in the
    map it probably stands, if not where it stopped.
    """

    def __init__(
        self,
        env: gym.Env[Observation, Any],
        source: str | os.PathLike[str],
        folder: str | os.PathLike[str] | None = None,
        start: Any = None,
    ) -> None:
        self._source, self._old = _steps_file(source), replay(source)
        start = start and checked_numbers("start", start, "x, y, heading")
        self._search: list[Row] | None = None
        super().__init__(env, folder or self._source.parent)
        old, body = self._old, self._real.body
        if (old.body.sonar, old.body.radius) != (body.sonar, body.radius):
            raise ValueError(f"Another robot made {source}. Give its {MAP} as a prior map instead.")
        self._end = old.map_pose or old.belief.pose
        prior = PriorMap(old.belief.floor_plan(), body.radius)
        self._real.given = Given(prior, start or self._end, is_sure=False)

    def _check_folder(self) -> None:
        if self._search is not None or (self.folder / STEPS).resolve() != self._source.resolve():
            check_unused(self.folder)

    def _begin(self, rows: list[Row]) -> None:
        self._search = rows[1:]

    def _record(self, row: Row) -> Any:
        real, search = self._real, self._search
        if not search:
            return super()._record(row)
        search.append(row)
        if (found := real.belief.frame) is None:
            return None
        rows = [row for _, row in _rows(self._source)]
        search[0] |= {"motion": relative(self._end, found), "resumed": True}
        real.given, mode, real.render_mode = self._old.given, real.render_mode, None
        real.settings = replace(real.settings, max_steps=real.settings.max_steps + len(rows) - 1)
        _feed(real, enumerate(rows[1:], 2), self._source)
        outcome = None
        for each in search:
            each["step"] = real.steps + 1
            outcome = real.absorb(_telemetry(each, real.steps + 1))
            each["pose"] = real.belief.pose
        real.render_mode, self._search = mode, []
        super()._begin([rows[0] | {"version": VERSION}, *rows[1:], *search])
        return outcome


def _append(path: Path, rows: list[Row]) -> None:
    with path.open("a", encoding="utf-8") as file:
        file.writelines(json.dumps(row, default=_plain) + "\n" for row in rows)
        file.flush()
        os.fsync(file.fileno())  # A robot's computer can lose power with the robot.


def _plain(value: Any) -> Any:
    """A numpy number or a path, as JSON can hold it."""
    return value.item() if isinstance(value, np.generic) else os.fspath(value)


def replay(
    folder: str | os.PathLike[str], render_mode: str | None = None, **keywords: Any
) -> ReadingsEnv:
    """An env that has sensed all that the run in `folder` did: see its `map`, and `save_map`.

    `keywords` replace those of the run, to try another mapper, say, or no position control.
    """
    check_keywords(keywords, RealSettings)
    (body, settings), path = recorded(folder), _steps_file(folder)
    anew = {"start": None} if "prior_map" in keywords else {}  # it was in the other map
    env = ReadingsEnv(body, replace(settings, **anew | keywords), render_mode)
    _feed(env, islice(_rows(path), 1, None), path)
    return env


def recorded(folder: str | os.PathLike[str]) -> tuple[Body, RealSettings]:
    """The robot that made the run in `folder`, and its env's settings."""
    path = _steps_file(folder)
    _, header = next(_rows(path), (1, {}))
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


def _steps_file(folder: str | os.PathLike[str]) -> Path:
    return Path(folder) if Path(folder).is_file() else Path(folder) / STEPS


def _feed(env: ReadingsEnv, rows: Iterable[tuple[int, Row]], path: Path) -> None:
    step = -1
    for step, (number, row) in enumerate(rows):
        try:
            telemetry = _telemetry(row, step)
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(path, number, repr(error)) from None
        (env.absorb if step else env.begin)(telemetry)
    if step < 0:
        raise ValueError(f"{path} ended before the first scan.")


def _rows(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each line's number and content, but for a last one that a crash cut short."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        for number, line in enumerate(iter(lambda: file.readline(LONGEST_LINE), ""), 1):
            try:
                if line.strip():
                    yield number, {**json.loads(line)}
            except (ValueError, TypeError, RecursionError):
                if line.endswith("\n") or len(line) == LONGEST_LINE:
                    raise _damaged(path, number, "not a JSON object") from None


def _telemetry(row: dict[str, Any], step: int) -> Telemetry:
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
