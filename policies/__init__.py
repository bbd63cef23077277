"""Baseline agents, and running and comparing them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .base import Policy
from .episode import run_episode
from .registry import make_policy

if TYPE_CHECKING:
    from .evaluation.comparison.results import load_results
    from .evaluation.comparison.run import compare
    from .evaluation.demonstrations import record_dataset
    from .interaction.live.scheduler import Scheduler
    from .team.independent import each_robot
    from .wrapped import Wrapped

__all__ = [
    "Policy",
    "Scheduler",
    "Wrapped",
    "compare",
    "each_robot",
    "load_results",
    "make_policy",
    "record_dataset",
    "run_episode",
]

_HEAVY = {
    "Scheduler": ".interaction.live.scheduler",
    "Wrapped": ".wrapped",
    "compare": ".evaluation.comparison.run",
    "each_robot": ".team.independent",
    "load_results": ".evaluation.comparison.results",
    "record_dataset": ".evaluation.demonstrations",
}


def __getattr__(name: str) -> Any:
    if name not in _HEAVY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HEAVY[name], __name__), name)
