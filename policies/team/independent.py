"""A single robot's policy, run by every robot of a team for itself."""

from functools import partial
from types import SimpleNamespace
from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ...envs.sonar.observation import Observation
from ...envs.team.env import robot_action
from ...wrappers.sonar import split
from ..foreign import network_of
from ..registry import POLICIES, make_policy
from .base import TeamPolicy


class Independent(TeamPolicy):
    """The robots share the map, and nothing else. To each, the others are obstacles.

    `explorer` is anything that `make_policy` takes for one robot, and further options are its own.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        seed: int | None = None,
        *,
        explorer: Any = "frontier",
        **options: Any,
    ) -> None:
        super().__init__(env, seed)
        members = env.get_wrapper_attr("members")
        # The first robot keeps the seed, so that a team of one acts as a single robot does.
        seeds = [seed, *self.rng.integers(2**31, size=len(members) - 1).tolist()]
        pairs = zip(members, seeds, strict=True)
        self.policies = [make_policy(explorer, member, own, **options) for member, own in pairs]
        vars(self)["oracle"] = self.policies[0].oracle

    def reset(self) -> None:
        """Reset each robot's policy."""
        for policy in self.policies:
            policy.reset()

    def act(self, observation: Observation) -> NDArray[np.float32]:
        """Each robot's own choice."""
        pairs = enumerate(zip(self.policies, split(observation), strict=True))
        return np.array(
            [robot_action(f"robot {robot}", policy.act(own)) for robot, (policy, own) in pairs]
        )

    def routes(self) -> list[Any]:
        """For pictures: each robot's `route`."""
        return [policy.route() for policy in self.policies]


def each_robot(policy: Any) -> Any:
    """A single robot's policy or model, as one that `compare` and `make_policy` take for a team."""
    return partial(Independent, explorer=network_of(policy))


EXPLORERS = SimpleNamespace(
    **{name.replace("-", "_"): each_robot(name) for name in POLICIES["explore"]}
)
