"""What holds for every wrapper."""

import pickle
from functools import partial

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

from scoutgym import wrappers

EXPLORE, NAVIGATE = "scoutgym/SonarExplore-v0", "scoutgym/SonarNavigate-v0"
SHORT = {"max_steps": 12}
CASES = [
    ("CompactObservation", EXPLORE, SHORT, {}),
    ("CompactObservation", NAVIGATE, SHORT, {"utility": False}),
    ("DiscreteActions", EXPLORE, SHORT, {"turns": 8, "distances": [0.5, 1]}),
    ("TimeDiscount", EXPLORE, SHORT, {"half_life": 10}),
    ("TimeDiscount", "scoutgym/CareSiteInteraction-v0", {"days": 0.05}, {"half_life": 600}),
    ("UtilityObservation", EXPLORE, SHORT, {}),
    ("ViewpointActions", EXPLORE, SHORT, {}),
    ("WaypointActions", NAVIGATE, SHORT | {"max_episode_steps": 9}, {"reach": 2, "moves": 4}),
    ("WholeMapObservation", EXPLORE, SHORT, {"size": 40}),
]
every_case = pytest.mark.parametrize(("name", "env", "keywords", "options"), CASES)


def single(name, env, keywords, options):
    return getattr(wrappers, name)(gym.make(env, **keywords), **options)


def test_the_cases_cover_every_wrapper():
    assert {name.removeprefix("Vector") for name in wrappers.__all__} == {case[0] for case in CASES}


@every_case
def test_the_vector_twin_gives_what_single_envs_give(name, env, keywords, options):
    native = getattr(wrappers, f"Vector{name}")(gym.make_vec(env, 3, **keywords), **options)
    singles = gym.vector.SyncVectorEnv([partial(single, name, env, keywords, options)] * 3)
    assert native.observation_space == singles.observation_space
    assert native.action_space == singles.action_space
    assert data_equivalence(native.reset(seed=1)[0], singles.reset(seed=1)[0], exact=True)
    native.action_space.seed(0)
    endings = 0
    for step in range(24):
        actions = native.action_space.sample()
        (*ours, infos), (*theirs, expected) = native.step(actions), singles.step(actions)
        assert data_equivalence(ours, theirs, exact=True)
        assert ours[0] in native.observation_space
        for key in {"time", "reward_gain", "discount"} & expected.keys():
            assert np.array_equal(
                infos[key][expected[f"_{key}"]], expected[key][expected[f"_{key}"]]
            )
        endings += np.count_nonzero(ours[2] | ours[3])
        if step == 5:
            some = np.array([False, True, False])
            ours, theirs = (each.reset(options={"reset_mask": some}) for each in (native, singles))
            assert data_equivalence(ours[0], theirs[0], exact=True)
    assert endings >= 3


@every_case
def test_a_copy_and_an_env_made_from_the_spec_do_the_same(name, env, keywords, options):
    original = single(name, env, keywords, options)
    remade = gym.make(original.spec)
    original.action_space.seed(0)
    first, second = original.action_space.sample(), original.action_space.sample()
    for each in (original, remade):
        each.reset(seed=2)
        each.step(first)
    copy = pickle.loads(pickle.dumps(original))
    expected = original.step(second)
    assert data_equivalence(copy.step(second), expected, exact=True)
    assert data_equivalence(remade.step(second), expected, exact=True)


def test_an_env_that_does_not_fit_is_refused_with_the_cure():
    with pytest.raises(ValueError, match="sonar envs' own actions"):
        wrappers.DiscreteActions(gym.make("scoutgym/HomeInteraction-v0"))
    with pytest.raises(ValueError, match="flattens them last"):
        wrappers.UtilityObservation(wrappers.CompactObservation(gym.make(EXPLORE)))
    with pytest.raises(ValueError, match="native vector env"):
        wrappers.VectorCompactObservation(gym.make_vec(EXPLORE, 2, "sync"))
    with pytest.raises(ValueError, match="NEXT_STEP"):
        wrappers.VectorCompactObservation(gym.make_vec(EXPLORE, 2, autoreset_mode="SameStep"))
    with pytest.raises(TypeError, match="Did you mean 'size'"):
        wrappers.WholeMapObservation(gym.make(EXPLORE), sise=64)
