"""What is measured in a sonar episode."""

import math
from typing import Any

import gymnasium as gym
import numpy as np

from ....envs.sonar.belief.scans import scan_duration
from ....envs.sonar.episodes.accuracy import aligned_error
from ....envs.sonar.geometry import STRIDE
from .base import Chart, Metric, Score, Scorecard
from .portrait import LEGEND, portrait

MARK = 0.9
"""The coverage to which explorers are timed."""

_SHARED = (
    Metric("collisions", "Collisions", ",.1f", higher_is_better=False),
    Metric("collisions_per_100m", "Collisions per 100 m", ",.2f", higher_is_better=False),
    Metric("map_accuracy", "Map accuracy", ".3f"),
    Metric("pose_error", "RMS pose error (m)", ".2f", higher_is_better=False),
    Metric("aligned_error", "Aligned path error (m)", ".2f", higher_is_better=False),
)
_COVERAGE = Chart("coverage", "Coverage over time", "simulated seconds", "% of the floor seen")
_FAILURES = "counts as the longest that the step limit allows, so failing never improves a mean."


class SonarScorecard(Scorecard):
    """Keeps each step's `info`, and scores what both sonar tasks share."""

    legend = LEGEND

    def __init__(self, env: gym.Env[Any, Any], info: dict[str, Any], policy: Any = None) -> None:
        super().__init__(env, info, policy)
        self.infos = [info]
        body, steps = self.env.body, self.env.simulation.rules.max_steps
        longest_step = math.pi / body.turn_rate + STRIDE / body.speed + scan_duration(body)
        # Not the episode's own totals: standing still would use up the steps cheaply.
        self.worst = {
            "time": steps * longest_step,
            "distance": steps * STRIDE * len(self.env.simulation.robots),
        }

    def record(self, info: dict[str, Any]) -> None:
        """Take note of one step."""
        self.info = info
        self.infos.append(info)

    def series(self, key: str, factor: float = 1) -> list[float]:
        """One entry of `info`, step by step."""
        return [factor * info[key] for info in self.infos]

    def score(self, metrics: dict[str, float], **curves: tuple[list[float], list[float]]) -> Score:
        """A task's own metrics and curves, and the shared ones."""
        info, path = self.info, np.reshape([each["true_pose"] for each in self.infos], (-1, 3))
        metrics = metrics | {
            "collisions": info["collisions"],
            "collisions_per_100m": 100 * info["collisions"] / max(info["distance"], 1),
            "map_accuracy": self.env.map_accuracy(),
            "pose_error": round(math.sqrt(np.mean(np.square(self.series("pose_error")))), 6),
            "aligned_error": round(aligned_error(self.env.trajectory.reshape(-1, 3), path), 6),
            "time": info["time"],
            "distance": info["distance"],
        }
        curves["coverage"] = self.series("time"), self.series("coverage", 100)
        counts = self.series("robot_collisions" if "robot_collisions" in info else "collisions")
        bumps = np.flatnonzero(np.diff(counts, axis=0, prepend=0))
        picture = portrait(self.env.simulation, path.tolist(), bumps) if self.draws else None
        return Score(metrics, curves, picture, self.infos[0].get("world"))


class ExploreScorecard(SonarScorecard):
    """Times the way to 90% coverage, or to the env's goal if the episode ends before that."""

    charts = (
        _COVERAGE,
        Chart(
            "coverage_by_distance", "Coverage over distance", "metres driven", "% of the floor seen"
        ),
    )

    def __init__(self, env: gym.Env[Any, Any], info: dict[str, Any], policy: Any = None) -> None:
        super().__init__(env, info, policy)
        self.mark = min(MARK, self.env.settings.coverage_goal)
        percent = f"{100 * self.mark:g}"
        self.metrics = (
            Metric(f"time_to_{percent}", f"Time to {percent}% (s)", ",.0f", False),
            Metric(f"distance_to_{percent}", f"Distance to {percent}% (m)", ",.0f", False),
            Metric(f"reached_{percent}", f"Reached {percent}%", ".0%"),
            Metric("coverage", "Coverage", ".1%"),
            *_SHARED,
        )
        self.note = f"An episode that never reaches {percent}% {_FAILURES}"

    def finish(self) -> Score:
        """The score, once the episode has ended."""
        there = next((info for info in self.infos if info["coverage"] >= self.mark), self.worst)
        figures = there["time"], there["distance"], there is not self.worst, self.info["coverage"]
        return self.score(
            {metric.column: figure for metric, figure in zip(self.metrics, figures, strict=False)},
            coverage_by_distance=(self.series("distance"), self.series("coverage", 100)),
        )


class NavigateScorecard(SonarScorecard):
    """Success, and the path's length against the shortest."""

    metrics = (
        Metric("spl", "SPL", ".3f"),
        Metric("success", "Success", ".0%"),
        Metric("path_ratio", "Path as a multiple of the shortest", ".2f", higher_is_better=False),
        Metric("time_to_goal", "Time to goal (s)", ",.0f", higher_is_better=False),
        *_SHARED,
    )
    charts = (
        Chart("arrived", "Arrivals over time", "simulated seconds", "% of episodes"),
        _COVERAGE,
    )
    note = (
        "SPL is success weighted by path length: shortest over driven, and 0 for a failure. "
        "The multiple of the shortest path counts arrivals only. "
        f"In the time to goal, a failure {_FAILURES}"
    )

    def finish(self) -> Score:
        """The score, once the episode has ended."""
        info, success = self.info, bool(self.info["is_success"])
        # At least a centimetre each, for a start that is already at the goal.
        ratio = max(info["distance"], 0.01) / max(info["shortest_path"], 0.01)
        metrics = {
            "spl": success / max(ratio, 1),
            "success": success,
            "path_ratio": ratio if success else math.nan,
            "time_to_goal": (info if success else self.worst)["time"],
        }
        return self.score(metrics, arrived=(self.series("time"), self.series("is_success", 100)))
