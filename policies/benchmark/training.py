"""How much of training is spent in the env."""

import time
from contextlib import closing
from typing import Any

import gymnasium as gym

from ...envs.checks import require_extra
from ..registry import env_id, task_of


def env_share(env: str) -> float:
    """The percentage of PPO's time, with the tuned settings, in the env, wrappers and adapter."""
    require_extra("rl", "torch", "stable_baselines3", "sb3_contrib")
    from ...wrappers.discount import VectorTimeDiscount
    from ...wrappers.sb3 import DiscountByTime, SB3VecEnv
    from ..training.episodes import make_envs
    from ..training.models import make_model
    from ..training.recipes import make_recipe

    class Stopwatch(SB3VecEnv):
        seconds = 0.0

        def step(self, actions: Any) -> Any:
            start = time.perf_counter()
            outcome = super().step(actions)
            self.seconds += time.perf_counter() - start
            return outcome

    recipe = make_recipe(task_of(gym.make(env_id(env))))
    envs = VectorTimeDiscount(make_envs(env_id(env), {}, recipe, recipe.envs), recipe.half_life)
    with closing(Stopwatch(envs)) as timed:
        model = make_model(recipe, timed)
        model.learn(1, DiscountByTime())  # one rollout and its update, to load the kernels
        timed.seconds, start = 0.0, time.perf_counter()
        while time.perf_counter() - start < 5:
            model.learn(1, DiscountByTime(), reset_num_timesteps=False)
        return 100 * timed.seconds / (time.perf_counter() - start)
