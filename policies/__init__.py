"""Baseline agents, and running and comparing them."""

from .base import Policy
from .registry import make_policy

__all__ = ["Policy", "make_policy"]
