from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

pytest.importorskip("stable_baselines3")

from sb3_contrib.common.maskable.utils import get_action_masks, is_masking_supported
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.env_checker import check_env
from stable_baselines3.common.vec_env import DummyVecEnv, SubprocVecEnv, VecNormalize

from scoutgym import wrappers
from scoutgym.policies import compare, make_policy
from scoutgym.wrappers.sb3 import DiscountByTime, SB3VecEnv, TimedReplayBuffer

EXPLORE, CARE_SITE = "scoutgym:scoutgym/SonarExplore-v0", "scoutgym/CareSiteInteraction-v0"


@pytest.mark.filterwarnings("ignore:.*multi-threaded.*fork")
@pytest.mark.parametrize("theirs", [DummyVecEnv, partial(SubprocVecEnv, start_method="fork")])
def test_the_adapter_steps_as_sb3s_own_vector_envs_do(theirs):
    keywords = {"max_steps": 9, "coverage_goal": 0.1}
    ours = SB3VecEnv(gym.make_vec(EXPLORE, 3, threads=2, **keywords))
    ours.reset()
    ours.step(np.zeros((3, 2)))
    theirs = theirs([partial(gym.make, EXPLORE, **keywords)] * 3)
    ours.seed(4), theirs.seed(4)
    assert data_equivalence(ours.reset(), dict(theirs.reset()), exact=True)
    time_limits = set()
    for actions in np.random.default_rng(0).uniform(-1, 1, (40, 3, 2)):
        (seen, rewards, ended, infos), expected = ours.step(actions), theirs.step(actions)
        assert data_equivalence(seen, dict(expected[0]), exact=True)
        assert rewards == pytest.approx(expected[1])
        assert ended.tolist() == expected[2].tolist()
        for info, wanted in zip(infos, expected[3], strict=True):
            assert data_equivalence({"TimeLimit.truncated": False} | info, wanted, exact=True)
            time_limits.add(info.get("TimeLimit.truncated"))
    theirs.close()
    assert time_limits == {None, True, False}


def test_masks_reach_maskable_ppo_through_wrappers():
    envs = SB3VecEnv(wrappers.VectorTimeDiscount(gym.make_vec(CARE_SITE, 2), 60))
    envs.reset()
    envs.step(np.array([5, 2]))
    assert np.argwhere(~get_action_masks(envs)).tolist() == [[0, 5], [1, 2]]
    assert not is_masking_supported(SB3VecEnv(gym.make_vec(EXPLORE, 2)))


@pytest.mark.filterwarnings("error")
def test_wrapped_envs_pass_sb3s_checker():
    check_env(wrappers.DiscreteActions(wrappers.CompactObservation(gym.make(EXPLORE))))
    check_env(wrappers.UtilityObservation(wrappers.WholeMapObservation(gym.make(EXPLORE))))
    check_env(wrappers.ViewpointActions(gym.make(EXPLORE)))


def homes(half_life=None):
    envs = gym.make_vec("scoutgym/HomeInteraction-v0", 2, max_episode_steps=7, reward="mixture")
    if half_life:
        return SB3VecEnv(wrappers.VectorTimeDiscount(envs, half_life))
    return SB3VecEnv(gym.wrappers.vector.TransformReward(envs, lambda reward: reward / 2))


def test_with_equal_steps_discounting_by_time_is_sb3s_own_gamma():
    settings = {"n_steps": 16, "batch_size": 32, "n_epochs": 1, "seed": 0}
    timed = PPO("MlpPolicy", homes(60), gamma=1, **settings).learn(32, DiscountByTime())
    plain = PPO("MlpPolicy", homes(), gamma=0.5, **settings).learn(32)
    assert timed.rollout_buffer.returns == pytest.approx(plain.rollout_buffer.returns, abs=1e-5)
    with pytest.raises(ValueError, match="gamma=1"):
        PPO("MlpPolicy", homes(60), **settings).learn(32, DiscountByTime())


def test_the_replay_buffer_does_the_same_for_dqn():
    settings = {"learning_starts": 8, "buffer_size": 100, "train_freq": 1, "seed": 0}
    timed = DQN("MlpPolicy", homes(60), gamma=1, replay_buffer_class=TimedReplayBuffer, **settings)
    timed.learn(40)
    plain = DQN("MlpPolicy", homes(), gamma=0.5, **settings).learn(40)
    assert timed.q_net.parameters_to_vector() == pytest.approx(
        plain.q_net.parameters_to_vector(), abs=1e-6
    )


@pytest.mark.parametrize("mode", [None, "sync"])
def test_a_curriculum_reaches_the_chosen_envs_at_their_next_reset(mode):
    envs = SB3VecEnv(gym.make_vec("scoutgym:scoutgym/SonarExplore-v0", 3, mode, max_steps=2))
    envs.reset()
    envs.set_attr("world", ["lab"], indices=[0, 2])
    envs.set_attr("people", (2, 2))
    assert envs.get_attr("world") == [["lab"], "office", ["lab"]]
    for name, people in ("office", 0), ("lab", 2):
        envs.step(np.zeros((3, 2)))
        assert [plan.name for plan in envs.get_attr("plan")] == [name, "office", name]
        assert [each.people for each in envs.get_attr("settings")] == [people] * 3
    before = [each.pose[2] for each in envs.get_attr("simulation")]
    envs.env_method("turn_by_hand", 0.1, indices=1)
    turns = np.subtract([each.pose[2] for each in envs.get_attr("simulation")], before)
    assert np.sin(turns) == pytest.approx([0, np.sin(0.1), 0])
    assert envs.env_method("map_accuracy")[2:] == envs.env_method("map_accuracy", indices=2)


def test_normalize_observation_is_refused_at_once_under_any_wrapper():
    envs = gym.wrappers.vector.NormalizeObservation(gym.make_vec(CARE_SITE, 2))
    with pytest.raises(ValueError, match="VecNormalize"):
        SB3VecEnv(wrappers.VectorTimeDiscount(envs, 60))


def test_normalize_reward_keeps_the_returns_of_envs_that_go_on():
    paid = gym.wrappers.vector.TransformReward(gym.make_vec(CARE_SITE, 2, days=0.05), np.ones_like)
    scaler = gym.wrappers.vector.NormalizeReward(paid, gamma=1)
    envs, ages = SB3VecEnv(scaler), np.zeros(2)
    envs.reset()
    for actions in np.random.default_rng(0).integers(12, size=(40, 2)):
        ages = (ages + 1) * ~envs.step(actions)[2]
        assert scaler.accumulated_reward.tolist() == ages.tolist()


@pytest.mark.parametrize(
    ("wrap", "cause"),
    [
        (wrappers.WaypointActions, "under WaypointActions"),
        (wrappers.DiscreteActions, r"with the actions Discrete\(72\)"),
        (lambda env: gym.wrappers.RescaleAction(env, np.float32(0), np.float32(1)), "with the"),
        (lambda env: gym.wrappers.FilterObservation(env, ["sonar"]), "on other observations"),
    ],
)
def test_a_model_is_refused_without_its_wrappers_also_after_saving(tmp_path, wrap, cause):
    PPO("MultiInputPolicy", wrap(gym.make(EXPLORE)), n_steps=64).save(tmp_path / "model")
    model = PPO.load(tmp_path / "model")
    for policy in (model, lambda env: model):
        with pytest.raises(ValueError, match=rf"trained {cause}.*Wrapped\(model, wrap\)"):
            compare("SonarExplore-v0", policy, out=tmp_path / "run", jobs=1, quiet=True)
    assert make_policy(model, wrap(gym.make(EXPLORE)))


def test_the_vector_wrapper_marks_a_model_too_and_so_does_vec_normalize():
    waypoints = SB3VecEnv(wrappers.VectorWaypointActions(gym.make_vec(EXPLORE, 2)))
    with pytest.raises(ValueError, match="under WaypointActions"):
        make_policy(PPO("MultiInputPolicy", waypoints, n_steps=64), gym.make(EXPLORE))
    model = PPO("MlpPolicy", VecNormalize(SB3VecEnv(gym.make_vec(CARE_SITE, 2))), n_steps=64)
    with pytest.raises(ValueError, match="under VecNormalize"):
        compare("CareSiteInteraction-v0", model, quiet=True)


def test_a_model_that_draws_its_actions_draws_them_from_the_episodes_seed(tmp_path):
    network = PPO("MultiInputPolicy", gym.make(EXPLORE), n_steps=64).policy
    drawing = {"mine": lambda env: make_policy(network, env, deterministic=False)}
    short = {"episodes": 1, "max_steps": 5, "jobs": 1, "quiet": True}
    first, second = (compare(EXPLORE, drawing, out=tmp_path / out, **short) for out in "ab")
    assert first.episodes().equals(second.episodes())
