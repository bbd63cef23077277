"""What the sonar wrappers share: checking the env, and observing through a `Lens`."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import AutoresetMode, VectorEnv, VectorWrapper
from gymnasium.vector.utils import batch_space, concatenate, create_empty_array

from ..envs.common.checks import check_keywords
from ..envs.common.kernels import hot_kernel
from ..envs.sonar.belief.scans import as_ring
from ..envs.sonar.geometry import Floats
from ..envs.sonar.mapping import MapSettings, MapView
from ..envs.sonar.observation import Observation, action_space
from ..envs.sonar.planner.pilot import Facts

AnyEnv = gym.Env[Any, Any] | VectorEnv


def check_sonar(env: AnyEnv, *, actions: bool = False, observations: bool = False) -> None:
    """Refuse an env in which a wrapper has replaced the sonar env's `actions` or `observations`."""
    prefix = "single_" if isinstance(env, VectorEnv) else ""
    seen, taken = (getattr(env, f"{prefix}{kind}_space") for kind in ("observation", "action"))
    is_team = getattr(env.unwrapped, "task", None) == "team"
    if is_team and actions and observations:
        raise ValueError("A team's robots step together, so none can take a waypoint's many steps.")
    if is_team and len(taken.shape or ()) > 1:
        raise ValueError("This wrapper is for one robot. Wrap a team's vector env in RobotsAsEnvs.")
    if actions and taken != action_space():
        raise ValueError(f"This wrapper needs the sonar envs' own actions, not {taken}.")
    if observations and not (isinstance(seen, gym.spaces.Dict) and "measured" in seen.spaces):
        raise ValueError(
            "This wrapper needs a sonar env's own observations. Put any that flattens them last."
        )
    if observations and not hasattr(env.unwrapped, "body"):
        raise ValueError(
            "This wrapper needs the native vector env. With another vectorization_mode, "
            "give gym.make_vec the single env's wrapper in wrappers=."
        )


def facts_of_each(env: AnyEnv) -> list[Facts]:
    """What may be known of each robot in a sonar env, single or native."""
    facts = Facts.of(env)
    views = getattr(env.unwrapped, "belief_views", [facts.belief])
    return [facts._replace(belief=view) for view in views]


def refuse_same_step(env: VectorEnv) -> None:
    """In that mode an episode's map is gone before a wrapper sees its last observation."""
    if env.metadata.get("autoreset_mode") == AutoresetMode.SAME_STEP:
        raise ValueError("This wrapper needs the autoreset mode NEXT_STEP or DISABLED.")


def ring_of(observation: Observation, settings: MapSettings) -> tuple[Floats, Floats]:
    """`sonar` and `measured`, of one observation or a batch. A lidar's scan mimics them."""
    ranges, measured = observation[settings.key], observation["measured"]
    if not settings.lidar:
        return ranges, measured
    pairs = zip(np.atleast_2d(ranges), np.atleast_2d(measured), strict=True)
    rings = np.array([as_ring(settings.scan_of(*pair))[:2] for pair in pairs])
    return rings[:, 0].reshape(*ranges.shape[:-1], -1), rings[:, 1].reshape(*ranges.shape[:-1], -1)


def split(observations: Observation) -> list[Observation]:
    """A batch of observations, as one for each env."""
    rows = zip(*observations.values(), strict=True)
    return [dict(zip(observations, row, strict=True)) for row in rows]


def stack(space: gym.Space[Any], observations: list[Any]) -> Any:
    """The inverse of `split`, for any space."""
    return concatenate(space, observations, create_empty_array(space, len(observations), np.empty))


class Lens(ABC):
    """Makes a new observation from the env's and from one robot's map."""

    space: gym.Space[Any]

    def __init__(self, space: gym.spaces.Dict, map: MapView, radius: float) -> None:
        self.map, self.radius = map, float(radius)

    @abstractmethod
    def __call__(self, observation: Observation) -> Any:
        """The new observation, in fresh arrays."""

    @classmethod
    def of_batch(cls, lenses: list[Any], observations: Observation) -> Any:
        """What each env's lens makes of its observation."""
        seen = [lens(one) for lens, one in zip(lenses, split(observations), strict=True)]
        return stack(lenses[0].space, seen)


class LensWrapper(gym.ObservationWrapper[Any, Any, Any], RecordConstructorArgs):
    """Observes a sonar env through a `Lens`, which takes the keywords."""

    Lens: ClassVar[Any]

    def __init__(self, env: gym.Env[Any, Any], **options: Any) -> None:
        RecordConstructorArgs.__init__(self, **options)
        gym.ObservationWrapper.__init__(self, env)
        check_keywords(options, self.Lens)
        check_sonar(env, observations=True)
        view = env.get_wrapper_attr("belief_view")
        self.lens = self.Lens(env.observation_space, view.map, view.body.radius, **options)
        self.observation_space = self.lens.space

    def observation(self, observation: Observation) -> Any:
        """What the lens makes of it."""
        return self.lens(observation)


class VectorLensWrapper(VectorWrapper):
    """`LensWrapper` for the native vector env."""

    Lens: ClassVar[Any]

    def __init__(self, env: VectorEnv, **options: Any) -> None:
        super().__init__(env)
        check_keywords(options, self.Lens)
        refuse_same_step(env)
        check_sonar(env, observations=True)
        space, views = env.single_observation_space, vars(env.unwrapped)["belief_views"]
        self.lenses = [self.Lens(space, view.map, view.body.radius, **options) for view in views]
        self.single_observation_space = self.lenses[0].space
        self.observation_space = batch_space(self.lenses[0].space, self.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> tuple[Any, dict[str, Any]]:
        """Reset, and observe."""
        observations, infos = self.env.reset(seed=seed, options=options)
        return self.observations(observations), infos

    def step(self, actions: Any) -> Any:
        """Step, and observe."""
        observations, *rest = self.env.step(actions)
        return self.observations(observations), *rest

    def observations(self, observations: Observation) -> Any:
        """What each env's lens makes of its observation."""
        return self.Lens.of_batch(self.lenses, observations)


@hot_kernel
def squash(amount: float, middle: float) -> float:
    """Any amount as a feature from 0 to 1, which is a half at `middle`."""
    return max(amount, 0.0) / (max(amount, 0.0) + middle)
