import numpy as np
import pytest

from scoutgym.policies import record_dataset
from scoutgym.scripts.cli import main

minari = pytest.importorskip("minari")


@pytest.fixture(autouse=True)
def shelf(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))


@pytest.mark.parametrize(
    "options",
    ["--env CareSiteInteraction-v0 --policy greedy --days 0.2", "--world lab --coverage-goal 0.7"],
)
def test_a_data_set_loads_back_and_replays_exactly(options):
    with pytest.raises(SystemExit, match="0"):
        main(f"record --dataset demos/one-v0 --episodes 2 --seed 4 {options}".split())
    dataset = minari.load_dataset("demos/one-v0")
    env = dataset.recover_environment()
    assert dataset.total_episodes == 2
    for seed, episode in enumerate(dataset, start=4):
        observations, rewards = [env.reset(seed=seed)[0]], []
        for action in episode.actions:
            observation, reward, terminated, truncated, _ = env.step(action)
            observations.append(observation)
            rewards.append(reward)
        assert (episode.terminations[-1], episode.truncations[-1]) == (terminated, truncated)
        assert terminated or truncated
        np.testing.assert_array_equal(episode.rewards, rewards)
        if isinstance(episode.observations, dict):
            observations = {
                key: np.array([each[key] for each in observations]) for key in observation
            }
        np.testing.assert_equal(episode.observations, observations)


def test_an_existing_data_set_is_kept_and_an_id_needs_a_version():
    arguments = ("HomeInteraction-v0", "random")
    record_dataset("walk-v0", *arguments, episodes=1, days=0.1)
    with pytest.raises(FileExistsError, match="Raise the version"):
        record_dataset("walk-v0", *arguments)
    with pytest.raises(ValueError, match="with a version"):
        record_dataset("../walk", *arguments)
    assert minari.load_dataset("walk-v0").total_episodes == 1
