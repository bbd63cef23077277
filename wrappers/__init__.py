"""Gymnasium wrappers. Each has a twin for vector envs, whose name starts with `Vector`.

The Stable-Baselines3 adapter is in `sb3`.
"""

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
