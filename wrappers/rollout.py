"""Recording a real robot's run as it happens, and rebuilding its map without the robot."""

import os
from dataclasses import asdict, replace
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np

from ..envs.common.checks import check_keywords, checked_numbers
from ..envs.common.files import atomic
from ..envs.sonar.base import Info
from ..envs.sonar.belief.prior.map import Given, PriorMap
from ..envs.sonar.geometry import relative
from ..envs.sonar.observation import Observation
from ..envs.sonar.real import RealRobotEnv, recordings
from ..envs.sonar.real.readings import ReadingsEnv, RealSettings
from ..envs.sonar.real.recordings import MAP, PRIOR, STEPS, Row
from ..envs.sonar.worlds import save_ros_map


class RecordRollout(gym.Wrapper[Observation, Any, Observation, Any]):
    """Writes one episode of `RealRobot-v0` to `folder`. A step is on disk before it returns."""

    def __init__(self, env: gym.Env[Observation, Any], folder: str | os.PathLike[str]) -> None:
        super().__init__(env)
        if not isinstance(real := env.unwrapped, RealRobotEnv):
            raise ValueError(f"RecordRollout records RealRobot-v0, not {type(real).__name__}.")
        self._real, self.folder = real, Path(folder).expanduser()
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
        header = {
            "format": recordings.FORMAT,
            "version": recordings.VERSION,
            "model": real.robot.model,
        }
        self._begin([header | {"body": asdict(real.body), "settings": settings}, self._row({})])
        return observation, info

    def step(self, action: Any) -> tuple[Observation, Any, bool, bool, Info]:
        """Take a step and record it."""
        outcome = self.env.step(action)
        row = self._row({"action": np.asarray(action, float).tolist(), "reward": outcome[1]})
        return self._record(row) or outcome

    def _check_folder(self) -> None:
        recordings.check_unused(self.folder)

    def _row(self, choices: Row) -> Row:
        real, telemetry = self._real, self._real.telemetry
        assert telemetry is not None
        row = {"step": real.steps, "clock": datetime.now(UTC).isoformat(timespec="milliseconds")}
        return row | choices | {"pose": real.belief.pose} | recordings.row_of(telemetry)

    def _begin(self, rows: list[Row]) -> None:
        if given := self._real.given:
            save_ros_map(given.map.plan, self.folder / PRIOR)
        with atomic(self.folder / STEPS) as scratch:
            recordings.append_rows(scratch, rows)
        self._real.save_map(self.folder / MAP)

    def _record(self, row: Row) -> Any:
        recordings.append_rows(self.folder / STEPS, [row])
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
        self._source, self._old = recordings.steps_file(source), replay(source)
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
            recordings.check_unused(self.folder)

    def _begin(self, rows: list[Row]) -> None:
        self._search = rows[1:]

    def _record(self, row: Row) -> Any:
        real, search = self._real, self._search
        if not search:
            return super()._record(row)
        search.append(row)
        if (found := real.belief.frame) is None:
            return None
        rows = [row for _, row in recordings.read_rows(self._source)]
        search[0] |= {"motion": relative(self._end, found), "resumed": True}
        real.given, mode, real.render_mode = self._old.given, real.render_mode, None
        real.settings = replace(real.settings, max_steps=real.settings.max_steps + len(rows) - 1)
        recordings.feed(real, enumerate(rows[1:], 2), self._source)
        outcome = None
        for each in search:
            each["step"] = real.steps + 1
            outcome = real.absorb(recordings.telemetry_of(each, real.steps + 1))
            each["pose"] = real.belief.pose
        real.render_mode, self._search = mode, []
        super()._begin([rows[0] | {"version": recordings.VERSION}, *rows[1:], *search])
        return outcome


def replay(
    folder: str | os.PathLike[str], render_mode: str | None = None, **keywords: Any
) -> ReadingsEnv:
    """An env that has sensed all that the run in `folder` did: see its `map`, and `save_map`.

    `keywords` replace those of the run, to try another mapper, say, or no position control.
    """
    check_keywords(keywords, RealSettings)
    (body, settings), path = recordings.recorded(folder), recordings.steps_file(folder)
    anew = {"start": None} if "prior_map" in keywords else {}  # it was in the other map
    env = ReadingsEnv(body, replace(settings, **anew | keywords), render_mode)
    recordings.feed(env, islice(recordings.read_rows(path), 1, None), path)
    return env
