"""COLUMBUS's own policy."""

from .explorer import Explorer


class DynamicProgramming(Explorer):
    """Section 3: go where confidence is low, by the anytime planner."""
