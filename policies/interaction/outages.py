"""Keeping away for a while from a node at which a visit saw nothing: a shut door, a dead sensor."""

import numpy as np
from numpy.typing import NDArray

from ...envs.interaction.rules import DAY

FIRST_PAUSE = 15
"""Minutes. Each further failure doubles it, up to a day."""


class Outages:
    """Such a visit teaches nothing, so a policy that hopes for much there would keep returning."""

    def __init__(self, nodes: int) -> None:
        self._failures: dict[int, tuple[int, int]] = {}
        """For each node whose last visit failed: that minute, and its pause."""
        self._nodes, self._last_success = nodes, -(2**62)

    def note(self, minute: int, node: int, met: int) -> None:
        """Take note of a visit, which failed if `met` is −1."""
        if met >= 0:
            self._failures.pop(node, None)
            self._last_success = minute
            return
        failed, pause = self._failures.get(node, (2**62, FIRST_PAUSE))
        # While every visit fails, this node is no more to blame than the others.
        self._failures[node] = minute, min(pause * (1 + (self._last_success >= failed)), DAY)

    def closed(self, minute: int, choices: NDArray[np.bool_]) -> list[int]:
        """The nodes to avoid now. None, if that would leave none of the `choices`."""
        nodes = [node for node, (since, pause) in self._failures.items() if minute < since + pause]
        return nodes if nodes and choices[nodes].sum() < choices.sum() else []
