"""What a team's policies share."""

from abc import abstractmethod
from typing import Any

from ..base import Policy


class TeamPolicy(Policy):
    """Takes a team's observation, and gives an action for each robot."""

    @abstractmethod
    def routes(self) -> list[Any]:
        """For pictures: each robot's `route`."""

    def _twin(self) -> Any:
        raise ValueError("A team's policy reads its env's shared map: make one for each env.")
