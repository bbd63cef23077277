"""Gymnasium wrappers. Each has a twin for vector envs, whose name starts with `Vector`.

The Stable-Baselines3 adapter is in `sb3`. Everything is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .compact import CompactObservation, VectorCompactObservation
    from .discount import TimeDiscount, VectorTimeDiscount
    from .discrete import DiscreteActions, VectorDiscreteActions
    from .maps import (
        UtilityObservation,
        VectorUtilityObservation,
        VectorWholeMapObservation,
        WholeMapObservation,
    )
    from .viewpoints import VectorViewpointActions, ViewpointActions
    from .waypoints import VectorWaypointActions, WaypointActions

__all__ = [
    "CompactObservation",
    "DiscreteActions",
    "TimeDiscount",
    "UtilityObservation",
    "VectorCompactObservation",
    "VectorDiscreteActions",
    "VectorTimeDiscount",
    "VectorUtilityObservation",
    "VectorViewpointActions",
    "VectorWaypointActions",
    "VectorWholeMapObservation",
    "ViewpointActions",
    "WaypointActions",
    "WholeMapObservation",
]

_MODULES = {
    "CompactObservation": ".compact",
    "DiscreteActions": ".discrete",
    "TimeDiscount": ".discount",
    "UtilityObservation": ".maps",
    "ViewpointActions": ".viewpoints",
    "WaypointActions": ".waypoints",
    "WholeMapObservation": ".maps",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES[name.removeprefix("Vector")], __name__), name)
