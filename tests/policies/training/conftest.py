import pytest

TINY = {"steps": 256, "envs": 4, "width": 8, "stagger": 4, "evaluations": 2, "episodes": 2}
BY_ALGORITHM = {
    "ppo": {"n_steps": 16, "batch_size": 16, "n_epochs": 1},
    "dqn": {"learning_starts": 32, "batch_size": 16, "buffer_size": 500, "train_freq": 4},
}
BY_ALGORITHM["sac"] = BY_ALGORITHM["dqn"]


@pytest.fixture
def train_briefly():
    """`train`, for a few steps of short episodes."""
    pytest.importorskip("stable_baselines3")
    from scoutgym.policies.training.run import train

    def run(env, out, algorithm="ppo", **changes):
        keywords = {"max_steps": 12} if "Sonar" in env else {"days": 0.05}
        choices = TINY | BY_ALGORITHM[algorithm] | {"keywords": keywords} | changes
        return train(env, out, algorithm=algorithm, **choices)

    return run
