"""How much of training is spent in the env."""

import time
from contextlib import closing
from typing import Any

from ...envs.common.checks import require_extra
from ...policies.env_registry import env_id, make_env
from ...policies.registry import task_of


def env_share(env: str, tuned: bool = True) -> float:
    """The percentage of PPO's time that goes to the env, its wrappers and the adapter.

    PPO has the `tuned` settings of `scoutgym train`, or Stable-Baselines3's own MLP and settings.
    """
    require_extra("rl", "torch", "stable_baselines3", "sb3_contrib")
    from stable_baselines3 import PPO

    from ...policies.training.envs import make_envs
    from ...policies.training.models import learning_threads, make_model
    from ...policies.training.recipes import make_recipe
    from ...wrappers.discount import VectorTimeDiscount
    from ...wrappers.sb3 import DiscountByTime, SB3VecEnv

    class Stopwatch(SB3VecEnv):
        seconds = 0.0

        def step(self, actions: Any) -> Any:
            start = time.perf_counter()
            outcome = super().step(actions)
            self.seconds += time.perf_counter() - start
            return outcome

    recipe = make_recipe(task_of(make_env(env)))
    envs = VectorTimeDiscount(make_envs(env_id(env), {}, recipe, recipe.envs), recipe.half_life)
    with learning_threads(recipe), closing(Stopwatch(envs)) as timed:
        # Shorter rollouts than the default's change only how long the measurement takes.
        model = make_model(recipe, timed) if tuned else PPO("MlpPolicy", timed, n_steps=64)
        callback = DiscountByTime() if tuned else None
        model.learn(1, callback)  # one rollout and its update, to load the kernels
        timed.seconds, start = 0.0, time.perf_counter()
        while time.perf_counter() - start < 5:
            model.learn(1, callback, reset_num_timesteps=False)
        return 100 * timed.seconds / (time.perf_counter() - start)
