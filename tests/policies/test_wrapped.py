import gc
import weakref
from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.wrappers import FlattenObservation, FrameStackObservation, TimeLimit

from scoutgym import wrappers
from scoutgym.policies import Wrapped, compare, make_policy, run_episode
from scoutgym.policies.base import PolicyError
from scoutgym.policies.episode import play_out

sb3 = pytest.importorskip("stable_baselines3")
from sb3_contrib import MaskablePPO, RecurrentPPO  # noqa: E402
from stable_baselines3.common.vec_env import DummyVecEnv, VecFrameStack, VecNormalize  # noqa: E402


def plain():
    return gym.make("scoutgym/SonarExplore-v0", world="lab", max_steps=25)


def compact(env):
    return wrappers.DiscreteActions(wrappers.CompactObservation(env, utility=False))


def stacked(env):
    return FlattenObservation(FrameStackObservation(compact(wrappers.TimeDiscount(env, 60)), 3))


def waypoints(env):
    return wrappers.CompactObservation(wrappers.WaypointActions(env, moves=3))


def normalised(env):
    return VecNormalize(VecFrameStack(DummyVecEnv([lambda: compact(env)]), 2))


def path_by_hand(model, wrap, statistics=None):
    """The true path of an episode that is run in the usual way, with the wrappers on top."""
    env, path = plain(), []
    noting = gym.wrappers.TransformReward(env, lambda r: path.append(env.unwrapped.true_path) or r)
    envs = wrap(noting)
    envs = DummyVecEnv([lambda: envs]) if isinstance(envs, gym.Env) else envs
    if statistics:
        envs.obs_rms, envs.training = statistics, False
    envs.seed(3)
    observations, state, ended = envs.reset(), None, [False]
    while not ended[0]:
        masks = (
            {"action_masks": np.array(envs.env_method("action_masks"))}
            if isinstance(model, MaskablePPO)
            else {}
        )
        actions, state = model.predict(observations, state, deterministic=True, **masks)
        observations, _, ended, _ = envs.step(actions)
    return path[-1]


@pytest.mark.parametrize(
    ("algorithm", "network", "wrap"),
    [
        (sb3.PPO, "MlpPolicy", stacked),
        (sb3.PPO, "MlpPolicy", waypoints),
        (sb3.PPO, "MlpPolicy", normalised),
        (RecurrentPPO, "MlpLstmPolicy", compact),
        (MaskablePPO, "MlpPolicy", wrappers.ViewpointActions),
    ],
)
def test_a_model_drives_as_under_its_wrappers_and_is_scored_on_raw_steps(algorithm, network, wrap):
    model = algorithm(network, wrap(plain()), n_steps=8, batch_size=8, n_epochs=1, seed=0).learn(8)
    normaliser = model.get_vec_normalize_env()
    expected = path_by_hand(model, wrap, normaliser and normaliser.obs_rms)
    policy = make_policy(Wrapped(model, wrap), env := plain())
    for _ in range(2):
        assert run_episode(env, policy, 3).metrics["steps"] == len(expected) - 1
        np.testing.assert_array_equal(env.unwrapped.true_path, expected)
    with pytest.raises(ValueError, match=r"Wrapped\(model, wrap\)"):
        make_policy(model, env)
    with pytest.raises(ValueError, match="all the wrappers of its training"):
        make_policy(Wrapped(model, FlattenObservation), env)


def test_vec_normalize_is_applied_from_the_model_or_asked_for(tmp_path):
    def wrap(env):
        return VecNormalize(DummyVecEnv([lambda: compact(env)]))

    model = sb3.PPO("MlpPolicy", wrap(plain()), n_steps=8, batch_size=8, seed=0).learn(8)
    model.save(tmp_path / "model")
    model.get_vec_normalize_env().save(tmp_path / "statistics")
    loaded = sb3.PPO.load(tmp_path / "model")
    policies = {
        "own": Wrapped(model, compact),
        "loaded": lambda: Wrapped(
            loaded, lambda env: VecNormalize.load(tmp_path / "statistics", wrap(env).venv)
        ),
    }
    run = {"world": "lab", "max_steps": 25, "episodes": 1, "seed": 3, "jobs": 1, "quiet": True}
    rows = compare(policies=policies, out=tmp_path / "out", **run).episodes()
    path = path_by_hand(model, wrap, model.get_vec_normalize_env().obs_rms)
    assert list(rows.distance) == pytest.approx([np.abs(np.diff(path[:, :2] @ (1, 1j))).sum()] * 2)
    with pytest.raises(ValueError, match=r"use VecNormalize\.load"):
        make_policy(Wrapped(loaded, wrap), plain())


class Echo(gym.Wrapper):
    """Observes the reward and the info."""

    def reset(self, **options):
        return (0.0, self.env.reset(**options)[1]["coverage"]), {}

    def step(self, action):
        _, reward, *ends, info = self.env.step(action)
        return (reward, info["coverage"]), reward, *ends, info


def test_wrappers_hear_rewards_and_info_and_may_end_early_without_resetting_the_env():
    heard, env = [], plain()
    wrapped = Wrapped(
        lambda obs: heard.append(obs) or np.ones(2, np.float32) / 3,
        lambda env: TimeLimit(Echo(env), 4),
        oracle=True,
    )
    policy, (observation, info) = make_policy(wrapped, env), env.reset(seed=0)
    steps = list(islice(play_out(env, policy, observation, info), 7))
    expected = [(0.0, info["coverage"]), *((step.reward, step.info["coverage"]) for step in steps)]
    expected[4] = 0.0, expected[4][1]
    assert heard == expected[:7]
    assert policy.oracle
    assert len(env.unwrapped.trajectory) == 8


def test_a_policy_in_mid_episode_frees_its_env():
    env = plain()
    run_episode(env, Wrapped(lambda obs: 0, compact), 0)
    alive = weakref.ref(env.unwrapped)
    del env
    gc.collect()
    assert alive() is None


def test_mistakes_name_their_cure():
    with pytest.raises(TypeError, match="must be a function"):
        Wrapped(print, compact(plain()))
    with pytest.raises(TypeError, match="must return the one env"):
        make_policy(Wrapped(lambda obs: 0, lambda env: None), plain())
    with pytest.raises(PolicyError, match="ZeroDivisionError"):
        run_episode(plain(), Wrapped(lambda obs: 1 / 0, compact))
