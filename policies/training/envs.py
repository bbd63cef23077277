"""The envs that an agent trains on, and those on which it is evaluated."""

from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv, VectorWrapper
from numpy.typing import NDArray

from .agent import Agent
from .recipes import Recipe

EVALUATION_SEED = 1_000_000
"""Evaluation's seeds count up from here. Training's lie above 2³², and `compare`'s start at 0."""
_FIGURES = ("interactions", "coverage", "collisions", "is_success", "time")
_SAMPLES = 64


def make_envs(
    env: str, keywords: dict[str, Any], recipe: Recipe, size: int, foresight: Any = None
) -> VectorEnv:
    """The native vector env, with the recipe's observations and actions."""
    envs = gym.make_vec(env, size, **keywords)
    if recipe.actions == "nodes":
        return envs
    from .sonar import wrap

    return wrap(envs, recipe, foresight)


def hold_out(envs: VectorEnv, world: Any, resolution: float | None) -> None:
    """Deal the plans of `world` to the envs, in order."""
    from ...envs.sonar.worlds import PlanSet, members_of

    plans, native = PlanSet(members_of(world, resolution)), cast(Any, envs.unwrapped)
    native.set_attr("world", [plans.dealt(index) for index in range(envs.num_envs)])


class Returns(VectorWrapper):
    """Keeps the return of each episode that ends, in `ended`."""

    def __init__(self, envs: VectorEnv) -> None:
        super().__init__(envs)
        self.ended: list[float] = []
        self._sums = np.zeros(envs.num_envs)

    def reset(self, *, seed: Any = None, options: Any = None) -> Any:
        """Start the sums of the envs that restart."""
        self._sums[(options or {}).get("reset_mask", ...)] = 0
        return self.env.reset(seed=seed, options=options)

    def step(self, actions: Any) -> Any:
        """Add up the rewards."""
        _, rewards, terminated, truncated, _ = outcome = self.env.step(actions)
        self._sums += rewards
        self.ended += self._sums[terminated | truncated].tolist()
        return outcome


def training_seed(recipe: Recipe, steps_done: int) -> int:
    """The first env's seed. A resumed run meets new episodes, not its first ones again."""
    return int(np.random.default_rng([recipe.seed, steps_done]).integers(2**32, 2**62))


def stagger(envs: VectorEnv, steps: int, seed: int) -> NDArray[np.float32]:
    """Take random actions, and restart the envs one by one, so that their episodes differ in age.

    Returns a sample of the observations, as [step, env, feature]. Its last step is the present.
    """
    rng, space = np.random.default_rng(seed), envs.single_action_space
    restarts, sample = rng.integers(steps, size=envs.num_envs), []
    envs.reset(seed=seed)
    for left in reversed(range(steps)):
        if isinstance(space, gym.spaces.Discrete):
            actions = rng.integers(space.n, size=envs.num_envs)
        else:
            actions = rng.uniform(-1, 1, (envs.num_envs, 2))
        observations, _, terminated, truncated, _ = envs.step(actions)
        if (ended := terminated | truncated | (restarts == left)).any():
            observations, _ = envs.reset(options={"reset_mask": ended})
        if left % (steps // _SAMPLES + 1) == 0:
            sample.append(observations)
    return np.array(sample)


def evaluate(agent: Agent, envs: VectorEnv) -> dict[str, float]:
    """The mean return, and the means of the env's own totals, over one episode of each env."""
    rng, masks = np.random.default_rng(EVALUATION_SEED), getattr(envs, "action_masks", None)
    observations, infos = envs.reset(seed=EVALUATION_SEED)
    running = np.ones(envs.num_envs, bool)
    totals = {name: np.zeros(envs.num_envs) for name in _FIGURES if name in infos}
    returns, memory = np.zeros(envs.num_envs), agent.new_memory(envs.num_envs)
    while running.any():
        actions = agent.choose(observations, masks() if masks else None, rng, memory=memory)
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        returns += rewards * running
        if (ended := running & (terminated | truncated)).any():
            for name, total in totals.items():
                total[ended] = infos[name][ended]
            running &= ~ended
    return {
        name: round(float(each.mean()), 3) for name, each in ({"return": returns} | totals).items()
    }
