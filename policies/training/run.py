"""A training run: learning, evaluating, logging, and resuming after an interruption."""

import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import replace
from inspect import isfunction
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import VectorEnv
from gymnasium.wrappers.vector import TransformReward

from ...envs.common.checks import check_number, require_extra

require_extra("rl", "stable_baselines3", "sb3_contrib", "tensorboard")

# ruff: noqa: E402
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import Logger, TensorBoardOutputFormat
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm

from ...envs.common.files import locked
from ...wrappers.discount import VectorTimeDiscount
from ...wrappers.sb3 import DiscountByTime, SB3VecEnv
from ..env_registry import simulated_id
from ..provenance import describe, file_digests
from ..registry import task_of
from ..user_modules import module_digests
from .agent import Agent, foresight_in
from .checkpoint import Checkpoint, find_checkpoint
from .curves import draw_curves
from .envs import Returns, evaluate, hold_out, make_envs, stagger, training_seed
from .models import actor_weights, learning_threads, make_model, restore, shared_networks, state_of
from .recipes import make_recipe

CHECKPOINT_SECONDS = 20.0

OnProgress = Callable[[int, int, dict[str, float]], None]
"""Hears the steps done, the steps in all, and the latest evaluation."""


def train(
    env: str,
    out: str | os.PathLike[str],
    *,
    keywords: dict[str, Any] | None = None,
    eval_world: Any = None,
    evaluations: int = 10,
    episodes: int = 8,
    progress: OnProgress | None = None,
    **choices: Any,
) -> Agent:
    """Train an agent in the folder `out`, or resume the same run there.

    Args:
        env, keywords: the env's id and keywords.
        eval_world: held-out plans for the evaluations, in place of the env's own world.
        evaluations, episodes: how often the agent is evaluated as it learns, and on how many.
        choices: fields of `Recipe` or Stable-Baselines3 settings, in place of the tuned ones.
    """
    check_number("evaluations", evaluations, 1, whole=True)
    check_number("episodes", episodes, 1, whole=True)
    env, keywords, folder = simulated_id(env), keywords or {}, Path(out).expanduser()
    recipe = make_recipe(task_of(gym.make(env, **keywords)), **choices)
    described = {name: describe(value) for name, value in keywords.items()}
    agent = Agent(env, described, recipe, {}, [], _inputs(keywords), foresight_in(folder, recipe))
    with learning_threads(recipe), ExitStack() as stack:
        envs, trial = (
            stack.enter_context(closing(make_envs(env, keywords, recipe, size, agent.foresight)))
            for size in (recipe.envs, episodes)
        )
        if eval_world is not None:
            hold_out(trial, eval_world, keywords.get("resolution"))
        run = _Run(agent, folder, envs, trial, evaluations, progress)
        stack.enter_context(locked(folder))
        run.begin(find_checkpoint(folder, agent.description()))
        stack.callback(run.model.logger.close)
        run.finish()
    draw_curves({folder.name: run.agent}, folder / "curve.png")
    return run.agent


def _inputs(keywords: dict[str, Any]) -> dict[str, list[str]]:
    """For each keyword, digests of the files that it names, or of its function's module."""
    modules, inputs = module_digests(), {}
    for name, value in keywords.items():
        module = modules.get(f"module {value.__module__}") if isfunction(value) else None
        if digests := [module] if module else sorted(file_digests({name: value}).values()):
            inputs[name] = digests
    return inputs


class _Run(BaseCallback):
    """Owns the model, and does the bookkeeping between its rollouts."""

    def __init__(
        self,
        agent: Agent,
        folder: Path,
        envs: VectorEnv,
        trial: VectorEnv,
        evaluations: int,
        progress: OnProgress | None,
    ) -> None:
        super().__init__()
        self.agent, self.recipe, self.folder = agent, agent.recipe, folder
        self.trial, self.progress = trial, progress
        self.interval = self.recipe.steps / evaluations
        self.returns, self._logged, self._evaluated = Returns(envs), 0, 0
        scaled = TransformReward(self.returns, lambda rewards: rewards * self.recipe.reward_scale)
        self.envs = VectorTimeDiscount(scaled, self.recipe.half_life)
        try:
            self.model = make_model(self.recipe, SB3VecEnv(self.envs))
        except AssertionError as error:  # how Stable-Baselines3 refuses a setting
            raise ValueError(str(error)) from error
        self._cpu_start, self._saved_at = time.process_time(), time.monotonic()

    def begin(self, checkpoint: Checkpoint | None) -> None:
        """Take up the checkpoint, and bring the envs into mid-episode."""
        model, recipe = self.model, self.recipe
        if checkpoint:
            restore(model, checkpoint.state)
            model.num_timesteps = checkpoint.steps
            self._cpu_start -= checkpoint.cpu_seconds
            self.agent.curve.extend(checkpoint.description["curve"])
            if isinstance(model, OffPolicyAlgorithm):  # its replay buffer has to fill again
                model.learning_starts += checkpoint.steps
        steps = max(min(recipe.stagger, (recipe.steps - model.num_timesteps) // recipe.envs), 1)
        sample = stagger(self.envs, steps, training_seed(recipe, model.num_timesteps))
        self.returns.ended.clear()
        # With these set, `learn` carries on from here and does not reset the envs.
        model._last_obs, model._last_episode_starts = sample[-1], np.zeros(recipe.envs, bool)
        if not checkpoint:
            for network in shared_networks(model):
                network.standardise(sample.reshape(-1, sample.shape[-1]))
        logs = str(self.folder / "tensorboard")
        model.set_logger(Logger(logs, [TensorBoardOutputFormat(logs)]))

    def finish(self) -> None:
        """Learn for the steps that are left. Ctrl-C saves them as far as they got."""
        model = self.model
        try:
            if (left := self.recipe.steps - model.num_timesteps) > 0:
                discounting = [DiscountByTime()] if self.recipe.algorithm == "ppo" else []
                model.learn(left, [self, *discounting], reset_num_timesteps=False)
            if not self.agent.curve or self.agent.curve[-1]["steps"] < model.num_timesteps:
                self._evaluate()
        except KeyboardInterrupt:
            self._save()
            raise
        self._save()

    def _on_rollout_start(self) -> None:
        steps, curve = self.model.num_timesteps, self.agent.curve
        if fresh := self.returns.ended[self._logged :]:
            self.model.logger.record("rollout/ep_rew_mean", float(np.mean(fresh)))
            self.model.logger.dump(steps)
            self._logged += len(fresh)
        if not curve or steps // self.interval > curve[-1]["steps"] // self.interval:
            self._evaluate()
            self._save()
        elif time.monotonic() - self._saved_at > CHECKPOINT_SECONDS:
            self._save()
        self._report()

    def _on_step(self) -> bool:
        return True

    def _evaluate(self) -> None:
        steps = self.model.num_timesteps
        figures = evaluate(replace(self.agent, weights=actor_weights(self.model)), self.trial)
        row = {"steps": steps, "cpu_seconds": self._cpu_seconds} | figures
        if fresh := self.returns.ended[self._evaluated :]:
            row["training_return"] = round(float(np.mean(fresh)), 3)
            self._evaluated += len(fresh)
        self.agent.curve.append(row)
        for name, value in figures.items():
            self.model.logger.record(f"eval/{name}", value)
        self.model.logger.dump(steps)
        self._report()

    def _report(self) -> None:
        if self.progress:
            self.progress(self.model.num_timesteps, self.recipe.steps, self.agent.curve[-1])

    def _save(self) -> None:
        model = self.model
        self.agent = agent = replace(self.agent, weights=actor_weights(model))
        progress = model.num_timesteps, self._cpu_seconds
        Checkpoint(agent.description(), *progress, state_of(model)).save(self.folder)
        agent.save(self.folder)
        self._saved_at = time.monotonic()

    @property
    def _cpu_seconds(self) -> float:
        return round(time.process_time() - self._cpu_start, 1)
