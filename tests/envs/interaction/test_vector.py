import multiprocessing
import pickle

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode

HOME, CARE = (f"scoutgym:scoutgym/{name}Interaction-v0" for name in ("Home", "CareSite"))


def pair(name, mode, threads, count=5, **keywords):
    native = gym.make_vec(name, count, threads=threads, autoreset_mode=mode, **keywords)
    singles = gym.make_vec(name, count, "sync", {"autoreset_mode": mode}, **keywords)
    return native, singles


def assert_same(native, singles):
    """Gymnasium leaves zeros where an info is absent, and we leave whatever was there."""
    for ours, theirs in zip(native[:-1], singles[:-1], strict=True):
        assert data_equivalence(ours, theirs, exact=True)
    assert_same_info(native[-1], singles[-1])


def assert_same_info(ours, theirs):
    assert ours.keys() == theirs.keys()
    for key, value in theirs.items():
        if isinstance(value, dict):
            assert_same_info(ours[key], value)
        else:
            present = theirs.get(f"_{key}", slice(None))
            assert np.array_equal(list(ours[key][present]), list(value[present]))


@pytest.mark.parametrize("mode", list(AutoresetMode))
@pytest.mark.parametrize(
    ("name", "threads", "keywords"),
    [
        (HOME, 1, {"days": 0.3, "reward": "mixture"}),
        (HOME, 5, {"days": 1, "max_episode_steps": 70}),
        (CARE, 2, {"days": 0.8, "order": 4}),
        (CARE, 3, {"days": 0.3, "stochastic": True}),
    ],
)
def test_trajectories_equal_those_of_single_envs(name, threads, keywords, mode):
    native, singles = pair(name, mode, threads, **keywords)
    assert_same(native.reset(seed=7), singles.reset(seed=7))
    episodes = 0
    for actions in np.random.default_rng(0).integers(9, size=(450, 5)):
        result = native.step(actions)
        assert_same(result, singles.step(actions))
        assert (native.action_masks() == result[-1]["action_mask"]).all()
        episodes += (ended := result[3]).sum()
        if mode == AutoresetMode.DISABLED and ended.any():
            assert_same(*(envs.reset(options={"reset_mask": ended}) for envs in (native, singles)))
    assert episodes >= 5


def test_a_batch_of_many_chunks_on_one_log(tmp_path):
    log = tmp_path / "log.csv"
    log.write_text("time,node\n" + "".join(f"{420 * n},{n % 3}\n" for n in range(200)))
    native, singles = pair(HOME, AutoresetMode.NEXT_STEP, 2, 70, presence=log)
    seeds = list(range(70))
    assert_same(native.reset(seed=seeds), singles.reset(seed=seeds))
    for actions in np.random.default_rng(0).integers(3, size=(250, 70)):
        assert_same(native.step(actions), singles.step(actions))


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_survive_a_fork_and_pickling():
    envs, actions = gym.make_vec(CARE, 4, threads=2, days=1), np.arange(4)
    envs.reset(seed=0)
    envs.step(actions + 4)
    twin, context = pickle.loads(pickle.dumps(envs)), multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=lambda: results.put(envs.step(actions)[0]), daemon=True)
    child.start()
    expected = envs.step(actions)[0]
    assert (results.get(timeout=60) == expected).all()
    assert (twin.step(actions)[0] == expected).all()
    child.join()


def test_results_are_fresh_and_each_env_is_drawn():
    envs = gym.make_vec(HOME, 2, days=1, render_mode="rgb_array")
    envs.reset(seed=0)
    first = envs.step([0, 1])
    saved = pickle.dumps(first)
    envs.step([2, 3])
    assert pickle.dumps(first) == saved
    one, other = envs.render()
    assert (one != other).any()


def test_bad_calls():
    with pytest.raises(ValueError, match="65,536"):
        gym.make_vec(HOME, 10**9)
    with pytest.raises(ValueError, match="GiB"):
        gym.make_vec(HOME, 60_000, days=3000)
    envs = gym.make_vec(HOME, 2, days=1, max_episode_steps=1, autoreset_mode="Disabled")
    with pytest.raises(gym.error.ResetNeeded):
        envs.step([0, 0])
    with pytest.raises(ValueError, match="one for each"):
        envs.reset(seed=[1])
    envs.reset()
    for actions in ([0], [0, 9], [-1, 0], [0.5, 1]):
        with pytest.raises(ValueError, match="from 0 to 8"):
            envs.step(actions)
    envs.step([0, 0])
    with pytest.raises(gym.error.ResetNeeded, match="reset_mask"):
        envs.step([0, 0])


def test_more_residents_move_in_at_the_next_reset():
    home = "scoutgym:scoutgym/HomeInteraction-v0"
    envs, single = gym.make_vec(home, 2, days=1), gym.make(home, days=1, residents=3).unwrapped
    envs.set_attr("residents", [1, 3])
    envs.reset(seed=0), single.reset(seed=1)
    assert envs.get_attr("residents") == (1, 3)
    np.testing.assert_array_equal(envs.batch.presence(1).bits, single.presence.bits)
    assert np.shape(envs.call("action_masks")) == (2, single.action_space.n)
    with pytest.raises(ValueError, match="Only residents can change"):
        envs.set_attr("days", 3)
