"""Turning keys into actions."""

from typing import Any, ClassVar

import gymnasium as gym
import numpy as np

from ...policies.registry import SONAR_TASKS, task_of


class Steering:
    """The arrow keys drive a sonar robot."""

    hint = "Up: drive    Left, Right: turn    Down: turn around"
    _ACTIONS: ClassVar = {
        "up": (0, 0),
        "left": (1 / 12, -1),
        "right": (-1 / 12, -1),
        "down": (1, -1),
    }

    def action(self, key: str) -> Any:
        """The action that `key` asks for, or None."""
        return np.array(self._ACTIONS[key], np.float32) if key in self._ACTIONS else None


class TeamSteering(Steering):
    """They drive one robot of a team, while the others wait."""

    def __init__(self, robots: int) -> None:
        self._robots, self._chosen = robots, 0

    @property
    def hint(self) -> str:  # pyright: ignore
        """The keys, and the chosen robot."""
        return f"{Steering.hint}    Tab: next robot (now {self._chosen})"

    def action(self, key: str) -> Any:
        """The action that `key` asks for, or None."""
        self._chosen = (self._chosen + (key == "tab")) % self._robots
        if (move := super().action(key)) is None:
            return None
        actions = np.tile(np.array([0, -1], np.float32), (self._robots, 1))
        actions[self._chosen] = move
        return actions


class NodeChoice:
    """The arrow keys choose a node, and Enter goes there."""

    _MOVES: ClassVar = {"up": -1, "left": -1, "down": 1, "right": 1}

    def __init__(self, names: tuple[str, ...]) -> None:
        self._names, self._chosen = names, 0

    @property
    def hint(self) -> str:
        """The keys, and the chosen node."""
        return f"Arrows: choose    Enter: go to {self._names[self._chosen]}"

    def action(self, key: str) -> Any:
        """The action that `key` asks for, or None."""
        self._chosen = (self._chosen + self._MOVES.get(key, 0)) % len(self._names)
        return self._chosen if key in ("return", "enter") else None


def keyboard_for(env: gym.Env[Any, Any]) -> Steering | NodeChoice:
    """The controls that suit `env`."""
    if task_of(env) == "team":
        return TeamSteering(env.get_wrapper_attr("robots"))
    if task_of(env) in SONAR_TASKS:
        return Steering()
    return NodeChoice(env.get_wrapper_attr("site").names)
