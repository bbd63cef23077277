"""What Gymnasium and Stable-Baselines3 expect, and faults that other suites have shipped."""

import copy
import gc
import os
import pickle
import tracemalloc
import warnings

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env, data_equivalence
from stable_baselines3 import PPO
from stable_baselines3.common.env_checker import check_env as check_sb3_env

import scoutgym  # noqa: F401
from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink

IDS = [name for name, spec in gym.registry.items() if spec.namespace == "scoutgym"]
IDS.remove("scoutgym/RealPatrol-v0")  # its steps take minutes: see envs/patrol/test_real.py
SIMULATED = [name for name in IDS if not gym.spec(name).nondeterministic]
SHORT = {"Sonar": {"max_steps": 40}, "RealRobot": {"max_steps": 6}, "Interaction": {"days": 1}}
SHORT |= {"Lidar": {"max_steps": 40}, "Team": {"max_steps": 40, "robots": 2}}
SHORT |= {"Patrol": {"world": "home", "days": 0.1}}

everywhere = pytest.mark.parametrize("name", IDS)
in_simulation = pytest.mark.parametrize("name", SIMULATED)


@pytest.fixture
def make():
    """Make an env with short episodes. The real one gets an emulated robot."""
    envs = []

    def make(name, **keywords):
        keywords = next(short for kind, short in SHORT.items() if kind in name) | keywords
        if name not in SIMULATED:
            keywords["port"] = LockstepLink(Line(make_emulator("pioneer", "lab", None, 0, None)))
        envs.append(gym.make(name, **keywords))
        envs[-1].action_space.seed(0)
        return envs[-1]

    yield make
    for env in envs:
        env.close()


def test_the_registry_holds_every_id():
    assert len(IDS) == 8
    assert set(IDS) - set(SIMULATED) == {"scoutgym/RealRobot-v0"}


@everywhere
def test_both_checkers_pass_without_a_warning(name, make):
    env = make(name).unwrapped
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        # Gymnasium opens and closes further envs from the spec, and a port takes one at a time.
        alone = name not in SIMULATED
        check_env(env, skip_render_check=alone, skip_close_check=alone)
        if "Team" not in name:  # SB3 wants no axis of robots: it takes them as RobotsAsEnvs
            check_sb3_env(env)


@in_simulation
def test_a_seed_fixes_the_episode(name, make):
    def episode(env, seed):
        env.action_space.seed(0)
        return [env.reset(seed=seed), *(env.step(env.action_space.sample()) for _ in range(30))]

    used = make(name)
    other = episode(used, 1)
    assert data_equivalence(episode(used, 0), episode(make(name), 0), exact=True)
    assert not data_equivalence(episode(used, 0), other)


@everywhere
def test_an_episode_keeps_to_its_spaces_and_leaves_the_callers_data_alone(name, make):
    env = make(name)
    results, done = [env.reset(seed=0)], False
    copies = copy.deepcopy(results)
    while not done:
        action = np.array(env.action_space.sample())
        action.flags.writeable = False
        results.append(env.step(action))
        copies.append(copy.deepcopy(results[-1]))
        _, reward, terminated, truncated, _ = results[-1]
        assert (type(reward), type(terminated), type(truncated)) == (float, bool, bool)
        done = terminated or truncated
    assert (terminated, truncated) == (False, True)  # running out of time is no termination
    env.reset(seed=1)
    assert all(result[0] in env.observation_space for result in results)
    assert data_equivalence(results, copies, exact=True)


@everywhere
@pytest.mark.parametrize("action", [[np.nan, 0], [0, np.inf], [0, 0, 0], [[0, 0]], "left", None])
def test_a_bad_action_is_explained(name, action, make):
    env = make(name).unwrapped
    env.reset(seed=0)
    with pytest.raises((TypeError, ValueError), match="action"):
        env.step(action)


@everywhere
def test_a_mistyped_keyword_is_explained(name, make):
    with pytest.raises(TypeError, match=r"unexpected keyword argument 'colour'.*Choose from"):
        make(name, colour="red")


@in_simulation
def test_masks_come_both_ways(name, make):
    env = make(name)
    _, info = env.reset(seed=0)
    assert ("action_mask" in info) == isinstance(env.action_space, gym.spaces.Discrete)
    if "action_mask" in info:
        assert info["action_mask"].dtype == np.int8
        np.testing.assert_array_equal(env.unwrapped.action_masks(), info["action_mask"])


@everywhere
def test_frames_are_drawn_without_a_display_or_audio(name, make, monkeypatch):
    import pygame

    monkeypatch.setitem(os.environ, "SDL_VIDEODRIVER", "none at all")
    env = make(name, render_mode="rgb_array")
    env.reset(seed=0)
    first = env.render()
    for _ in range(3):
        env.step(env.action_space.sample())
    assert (first.dtype, first.ndim, first.shape[2]) == (np.uint8, 3, 3)
    assert first.std() > 10
    assert (first != env.render()).any()
    assert not pygame.mixer.get_init()


@in_simulation
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_a_rendered_env_carries_on_its_episode(name, clone, make):
    env = make(name, render_mode="rgb_array")
    env.reset(seed=0)
    for _ in range(5):
        env.step(env.action_space.sample())
    env.render()
    twin, actions = clone(env), [env.action_space.sample() for _ in range(25)]
    ours, theirs = ([*map(each.step, actions), each.reset()] for each in (env, twin))
    assert data_equivalence(ours, theirs, exact=True)


@in_simulation
def test_forked_workers_agree_with_a_parent_that_has_stepped(name, make):
    env = make(name)
    env.reset(seed=3)
    action = env.action_space.sample()
    reward = env.step(action)[1]
    workers = gym.make_vec(
        f"scoutgym:{name}", 2, "async", vector_kwargs={"context": "fork"}, **env.spec.kwargs
    )
    workers.reset(seed=3)
    workers.step_async(np.array([action] * 2))
    assert workers.step_wait(timeout=120)[1][0] == reward
    workers.close()


@in_simulation
def test_memory_is_flat_over_resets(name, make):
    def held_after(resets):
        for _ in range(resets):
            env.reset(seed=0)
            env.step(env.action_space.sample())
        env.reset(seed=0)  # what an episode holds depends on where it went
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    env = make(name)
    held_after(1)
    tracemalloc.start()
    try:
        settled = held_after(30 if "Patrol" in name else 6)  # the interpreter's caches fill first
        assert held_after(20) - settled < 50_000
    finally:
        tracemalloc.stop()


@in_simulation
def test_ppo_takes_it_as_it_is(name, make):
    env = make(name)
    kind = "MultiInputPolicy" if isinstance(env.observation_space, gym.spaces.Dict) else "MlpPolicy"
    model = PPO(kind, env, n_steps=16, batch_size=16, n_epochs=1, seed=0).learn(16)
    assert env.action_space.contains(model.predict(env.reset(seed=0)[0])[0])


@pytest.mark.parametrize("name", SIMULATED)
def test_a_refused_first_reset_can_be_repeated(name):
    env = gym.make(name)
    with pytest.raises(ValueError, match="colour"):
        env.reset(options={"colour": "red"})
    with pytest.raises(gym.error.ResetNeeded):
        env.step(env.action_space.sample())
    env.reset(seed=0)
    assert env.step(env.action_space.sample())[0] in env.observation_space
