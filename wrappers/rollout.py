"""Recording a real robot's run as it happens, and rebuilding its map without the robot.

A run is a folder. `steps.jsonl` has a line of JSON for the robot and the env's settings, then one
for the first scan and for each step. `map.yaml` and its image are the latest map, for ROS.
"""

import json
import math
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ..envs.common.checks import check_flag, check_keywords
from ..envs.sonar.base import Info
from ..envs.sonar.observation import Observation
from ..envs.sonar.real import RealRobotEnv
from ..envs.sonar.real.readings import ReadingsEnv, RealSettings, Telemetry
from ..robot.body import Body, SonarLayout

FORMAT, VERSION = "scoutgym-rollout", 1
STEPS, MAP = "steps.jsonl", "map.yaml"
LONGEST_LINE = 4_000_000
FARTHEST = 50.0
"""Metres: the most that a step's odometry, or a transducer's offset, can come to."""
_NO_ECHO = "no echo"


def check_unused(folder: str | os.PathLike[str]) -> None:
    """Refuse a folder in which recording would overwrite a run or a map."""
    for name in (STEPS, MAP, Path(MAP).with_suffix(".pgm")):
        if (path := Path(folder) / name).exists():
            raise FileExistsError(f"{path} exists, and is never overwritten. Choose a new folder.")


class RecordRollout(gym.Wrapper[Observation, Any, Observation, Any]):
    """Writes one episode of `RealRobot-v0` to `folder`. A step is on disk before it returns."""

    def __init__(self, env: gym.Env[Observation, Any], folder: str | os.PathLike[str]) -> None:
        super().__init__(env)
        if not isinstance(real := env.unwrapped, RealRobotEnv):
            raise ValueError(f"RecordRollout records RealRobot-v0, not {type(real).__name__}.")
        self._real, self.folder = real, Path(folder)
        check_unused(folder)
        self.folder.mkdir(parents=True, exist_ok=True)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        """Start the episode. A second needs a wrapper, and a folder, of its own."""
        check_unused(self.folder)
        observation, info = self.env.reset(seed=seed, options=options)
        real = self._real
        header = {"format": FORMAT, "version": VERSION, "model": real.robot.model}
        self._write(header | {"body": asdict(real.body), "settings": asdict(real.settings)})
        self._record({})
        return observation, info

    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, Info]:
        """Take a step and record it."""
        outcome = self.env.step(action)
        self._record({"action": np.asarray(action, float).tolist(), "reward": outcome[1]})
        return outcome

    def _record(self, choices: dict[str, Any]) -> None:
        real, telemetry = self._real, self._real.telemetry
        assert telemetry is not None
        pings = [
            [*place, None if math.isnan(echo) else _NO_ECHO if math.isinf(echo) else echo]
            for *place, echo in telemetry.pings.tolist()
        ]
        row = {"step": real.steps, "clock": datetime.now(UTC).isoformat(timespec="milliseconds")}
        self._write(
            row | choices | {"pose": real.belief.pose} | asdict(telemetry) | {"pings": pings}
        )
        real.save_map(self.folder / MAP)

    def _write(self, row: dict[str, Any]) -> None:
        with (self.folder / STEPS).open("a", encoding="utf-8") as file:
            file.write(json.dumps(row, default=_plain) + "\n")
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
    path = Path(folder) if Path(folder).is_file() else Path(folder) / STEPS
    rows = _rows(path)
    _, header = next(rows, (1, {}))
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
    env = ReadingsEnv(body, replace(settings, **keywords), render_mode)
    for number, row in rows:
        try:
            telemetry = _telemetry(row, 0 if env.telemetry is None else env.steps + 1)
        except (KeyError, TypeError, ValueError) as error:
            raise _damaged(path, number, repr(error)) from None
        if env.telemetry is None:
            env.begin(telemetry)
        else:
            env.absorb(telemetry)
    if env.telemetry is None:
        raise ValueError(f"{path} ended before the first scan.")
    return env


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
    places = np.abs([forward, left, turn, *pings[:, :3].flat])
    if not np.all(places <= FARTHEST) or np.any(pings[:, 3] < 0):
        raise ValueError("a distance is out of range")
    return Telemetry((forward, left, turn), pings, row["collided"], row["battery"])


def _damaged(path: Path, number: int, problem: str) -> ValueError:
    return ValueError(
        f"{path}, line {number} is damaged ({problem}). To replay the steps before it, remove it "
        "and the rest from a copy."
    )
