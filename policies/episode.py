"""Running a policy for an episode."""

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

import gymnasium as gym

from .base import Policy, PolicyError, no_exit
from .evaluation.scorecards.base import Score, Scorecard
from .registry import make_policy, scorecard_class, task_of


class Step(NamedTuple):
    """An action, and what `env.step` returned for it."""

    action: Any
    observation: Any
    reward: float
    terminated: bool
    truncated: bool
    info: dict[str, Any]


def play_out(
    env: gym.Env[Any, Any], policy: Policy, observation: Any, info: dict[str, Any] | None = None
) -> Iterator[Step]:
    """The steps of an episode, from what `env.reset` gave until its end."""
    with no_exit():
        policy.reset()
    done, reward, hear = False, 0.0, getattr(policy, "hear", None)
    while not done:
        try:
            if hear:  # the wrappers of a Wrapped model may read these
                hear(reward, info)
            action = policy.act(observation)
        except (Exception, SystemExit) as error:
            raise PolicyError(f"The policy failed with {error!r}") from error
        observation, reward, terminated, truncated, info = env.step(action)
        done = terminated or truncated
        yield Step(action, observation, float(reward), terminated, truncated, info)


def run_episode(env: gym.Env[Any, Any], policy: Any, seed: int | None = None) -> Score:
    """Reset `env`, run `policy` to the end, and give the score that `compare` would record."""
    made = policy if hasattr(policy, "act") else make_policy(policy, env, seed)
    return keep_score(env, made, seed)[1]


def keep_score(
    env: gym.Env[Any, Any],
    policy: Policy,
    seed: int | None,
    max_steps: int | None = None,
    draws: bool = True,
) -> tuple[Scorecard, Score]:
    """Like `run_episode`, for at most `max_steps`, and with the scorecard that was kept."""
    observation, info = env.reset(seed=seed)
    scorecard = scorecard_class(task_of(env))(env, info, policy)
    scorecard.draws, total, steps = draws, 0.0, 0
    for step in islice(play_out(env, policy, observation, info), max_steps):
        scorecard.record(step.info)
        total += step.reward
        steps += 1
    score = scorecard.finish()
    score.metrics.update({"return": total, "steps": steps})
    return scorecard, score
