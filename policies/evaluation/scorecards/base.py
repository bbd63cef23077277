"""What `compare` measures in an episode. Each task has one scorecard."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Metric:
    """A number for each episode: its column in `results.csv`, heading and format in tables."""

    column: str
    heading: str
    format: str = ",.2f"
    higher_is_better: bool | None = True
    """None for a figure that is neither good nor bad."""


@dataclass(frozen=True)
class Chart:
    """A curve for each episode, which the report averages over a policy's episodes."""

    key: str
    title: str
    x_label: str
    y_label: str
    is_timed: bool = False
    """Whether all episodes span the same x, so that no policy's long tail needs to be cut."""


@dataclass(frozen=True)
class Score:
    """One episode's metrics by column, its (x, y) curves by key, an RGB picture of its end, and
    the name of its plan."""

    metrics: dict[str, float]
    curves: dict[str, tuple[list[float], list[float]]] = field(default_factory=dict)
    picture: NDArray[np.uint8] | None = None
    world: str | None = None


class Scorecard(ABC):
    """Follows one episode, from just after `reset`. Unlike a policy, it may read the truth."""

    metrics: tuple[Metric, ...]
    """The headline metric comes first. The runner adds the return and the number of steps."""
    charts: tuple[Chart, ...] = ()
    note: str = ""
    """What a reader of the table must know to read it right."""
    legend: str = ""
    """What the picture shows."""
    draws: bool = True
    """Whether the score has that picture, which can take longer than a short episode."""

    def __init__(self, env: gym.Env[Any, Any], info: dict[str, Any], policy: Any = None) -> None:
        self.env: Any = env.unwrapped
        self.info, self.policy = info, policy

    def record(self, info: dict[str, Any]) -> None:
        """Take note of one step."""
        self.info = info

    @abstractmethod
    def finish(self) -> Score:
        """The score, once the episode has ended."""
