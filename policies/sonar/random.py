"""The floor under every other baseline."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..base import Policy


class RandomWalk(Policy):
    """Turns and drives at random, whatever it senses."""

    def act(self, observation: Any) -> NDArray[np.float32]:
        """A uniformly drawn action."""
        return self.rng.uniform(-1, 1, 2).astype(np.float32)
