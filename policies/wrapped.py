"""A model with the wrappers of its training, as a policy for the plain env.

A wrapper calls the env beneath it, but a policy is called. So the wrappers run in a greenlet,
above an env whose `step` hands the action to our caller and waits for the next observation.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import gymnasium as gym
import numpy as np
from greenlet import getcurrent, greenlet

from .base import Policy
from .foreign import build, network_of

Env = gym.Env[Any, Any]
Info = dict[str, Any]


class Wrapped:
    """A model, and the function that wraps an env as in its training. Give it wherever a policy is
    taken: it is scored on the steps of the env beneath.

    Args:
        model: anything that `make_policy` takes from Python, such as a Stable-Baselines3 model.
        wrap: a function from one plain env to the wrapped env, or to a Stable-Baselines3 `VecEnv`
            of that one env. It is called for each policy that is made.
        oracle: whether a wrapper shows the model the truth, for example from `info`.
    """

    def __init__(
        self, model: Any, wrap: Callable[[Env], Any] = lambda env: env, *, oracle: bool = False
    ) -> None:
        if isinstance(wrap, gym.Env | gym.vector.VectorEnv) or not callable(wrap):
            raise TypeError(
                f"wrap must be a function, such as lambda env: DiscreteActions(env), not {wrap!r}."
            )
        self.model, self.wrap, self.oracle = network_of(model), wrap, oracle
        self.normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()

    def __call__(self, env: Env, seed: int | None = None, **options: Any) -> Policy:
        """The policy for `env`. The options are the model's, such as `deterministic`."""
        relay = _Relay(env)
        outer = _with_statistics(self.wrap(relay), self.normaliser)
        if not isinstance(outer, gym.Env):
            raise TypeError(
                f"wrap must return the one env that it was given, wrapped, not {outer!r}. Use the "
                "wrappers for a single env: DiscreteActions for VectorDiscreteActions, and so on."
            )
        policy = _WrappedPolicy(relay, outer, build(self.model, outer, seed, options))
        vars(policy)["oracle"] = self.oracle
        return policy


class _Relay(gym.Wrapper[Any, Any, Any, Any]):
    """The env as the wrappers meet it. It neither resets, steps nor closes the real one."""

    latest: tuple[Any, float, Info]

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        return self.latest[0], self.latest[2]

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        getcurrent().parent.switch(action)  # pyright: ignore
        observation, reward, info = self.latest
        return observation, reward, False, False, info

    def close(self) -> None:
        pass


class _WrappedPolicy(Policy):
    def __init__(self, relay: _Relay, outer: Env, inner: Policy) -> None:
        super().__init__(relay)
        self._relay, self._outer, self._inner = relay, outer, inner
        self.reset()

    def reset(self) -> None:
        self._episode: greenlet | None = None
        self.hear(0.0, {})

    def hear(self, reward: float, info: Info) -> None:
        """Note what came with the next observation. Without it, wrappers find zeros there."""
        self._heard = reward, defaultdict(float) if not info else dict(info)

    def act(self, observation: Any) -> Any:
        self._relay.latest = observation, *self._heard
        self.hear(0.0, {})
        if self._episode is None:
            self._episode = greenlet(_run)
            return self._episode.switch(self._outer, self._inner)
        if self._episode.dead:
            raise gym.error.ResetNeeded("This policy has failed. Call its reset().")
        self._episode.parent = getcurrent()
        return self._episode.switch()

    @property
    def pilot(self) -> Any:
        """That of a waypoint wrapper, if there is one."""
        has_driver = self._outer.has_wrapper_attr("driver")
        return has_driver and getattr(self._outer.get_wrapper_attr("driver"), "pilot", None)

    def _twin(self) -> Any:
        raise ValueError("Wrappers belong to one env: make a policy for each env.")


def _run(env: Env, policy: Policy) -> None:
    """Where a wrapper ends its episode before the env's, the model begins a new one on the spot."""
    while True:
        (observation, _), ended = env.reset(), [False]
        policy.reset()
        while not any(ended):
            observation, _, *ended, _ = env.step(policy.act(observation))


def _with_statistics(env: Any, trained: Any) -> Any:
    """`env` as a Gymnasium env that normalises as the model's `VecNormalize` has learnt to."""
    if not (hasattr(env, "step_async") or (trained and isinstance(env, gym.Env))):
        return env
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize, unwrap_vec_normalize

    envs = DummyVecEnv([lambda: env]) if isinstance(env, gym.Env) else env
    if not isinstance(envs.unwrapped, DummyVecEnv) or envs.num_envs != 1:
        raise TypeError("A VecEnv from wrap must be built on DummyVecEnv([lambda: env]).")
    normaliser = unwrap_vec_normalize(envs)
    if trained and trained.norm_obs and not normaliser:
        envs = normaliser = VecNormalize(
            envs,
            clip_obs=trained.clip_obs,
            epsilon=trained.epsilon,
            norm_obs_keys=trained.norm_obs_keys,
        )
    if normaliser and normaliser.norm_obs:
        normaliser.training = False
        if _is_blank(normaliser.obs_rms):
            if not (trained and trained.norm_obs):
                raise ValueError(
                    "This VecNormalize has no statistics, and the model holds none. In wrap, use "
                    "VecNormalize.load(path, envs) with the file that you saved after training."
                )
            normaliser.obs_rms = trained.obs_rms
    return _OnlyEnv(envs)


def _is_blank(statistics: Any) -> bool:
    parts = statistics.values() if isinstance(statistics, dict) else [statistics]
    return all(part.count < 1 for part in parts)


class _OnlyEnv(gym.Wrapper[Any, Any, Any, Any]):
    """A Stable-Baselines3 `VecEnv` of one env, as a Gymnasium env."""

    def __init__(self, envs: Any) -> None:
        super().__init__(envs.unwrapped.envs[0])
        self._envs = envs
        self.observation_space, self.action_space = envs.observation_space, envs.action_space

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Info]:
        return _first(self._envs.reset()), {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        observations, rewards, ended, infos = self._envs.step(np.asarray(action)[None])
        return _first(observations), rewards[0], False, ended[0], infos[0]


def _first(batch: Any) -> Any:
    return {key: part[0] for key, part in batch.items()} if isinstance(batch, dict) else batch[0]
