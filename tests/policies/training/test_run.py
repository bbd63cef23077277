import functools
import json
from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
import safetensors.numpy

pytest.importorskip("stable_baselines3")

import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from scoutgym.policies import make_policy, run_episode
from scoutgym.policies.episode import play_out
from scoutgym.policies.training import envs as training_envs
from scoutgym.policies.training import models, run
from scoutgym.policies.training.agent import load_agent
from scoutgym.policies.training.checkpoint import CHECKPOINT, find_checkpoint
from scoutgym.policies.training.network import shared_network
from scoutgym.scripts.cli import main
from scoutgym.wrappers.sb3 import SB3VecEnv

HOME, CARE_SITE, EXPLORE = "HomeInteraction-v0", "CareSiteInteraction-v0", "SonarExplore-v0"


def test_ppo_learns_to_stay_with_the_resident(tmp_path, capsys):
    arguments = f"train --env {HOME} --days 0.5 --steps 16000 --envs 32 --evaluations 1"
    settings = ["--set", "n_steps=16,batch_size=128", "--set", "stagger=700"]
    with pytest.raises(SystemExit, match="0"):
        main([*arguments.split(), *settings, "--out", str(tmp_path)])
    assert f"--policy {tmp_path}" in capsys.readouterr().out
    env = gym.make(f"scoutgym/{HOME}", days=2)
    learnt, wandering = (
        run_episode(env, make_policy(name, env, 0), 0).metrics["return"]
        for name in (tmp_path, "random")
    )
    assert learnt > 5 * wandering
    before, after = load_agent(tmp_path).curve
    assert after["return"] > 1.2 * before["return"]
    logged = EventAccumulator(str(tmp_path / "tensorboard")).Reload().Scalars("eval/return")
    assert [event.value for event in logged] == pytest.approx([before["return"], after["return"]])


@pytest.mark.parametrize(
    ("env", "algorithm", "choices", "kind"),
    [
        (CARE_SITE, "ppo", {}, "MaskablePPO"),
        (HOME, "dqn", {}, "DQN"),
        (EXPLORE, "ppo", {}, "PPO"),
        (EXPLORE, "ppo", {"actions": "waypoint", "steps": 64}, "MaskablePPO"),
        (EXPLORE, "ppo", {"foresight": True, "steps": 64}, "PPO"),
        (EXPLORE, "ppo", {"actions": "waypoint", "foresight": True, "steps": 64}, "MaskablePPO"),
        (EXPLORE, "ppo", {"actions": "continuous", "utility": True, "steps": 64}, "PPO"),
        ("SonarNavigate-v0", "sac", {}, "SAC"),
    ],
)
def test_numpy_acts_as_torch_does_and_the_agent_brings_its_wrappers(
    train_briefly, tmp_path, env, algorithm, choices, kind
):
    train_briefly(env, tmp_path, algorithm, **choices)
    agent = load_agent(tmp_path)
    made = training_envs.make_envs(agent.env, agent.keywords, agent.recipe, 1, agent.foresight)
    with closing(made) as envs:
        model = models.make_model(agent.recipe, SB3VecEnv(envs))
        assert type(model).__name__ == kind
        checkpoint = find_checkpoint(tmp_path, agent.description())
        models.restore(model, checkpoint.state)
        restored = models.state_of(model)
        assert restored.keys() == checkpoint.state.keys()
        assert all(np.array_equal(restored[key], checkpoint.state[key]) for key in restored)

        observations, ended, earned = envs.reset(seed=5)[0], False, 0.0
        while not ended:
            masks = {"action_masks": envs.action_masks()} if hasattr(envs, "action_masks") else {}
            taken = masks if kind == "MaskablePPO" else {}
            actions, _ = model.predict(observations, deterministic=True, **taken)
            ours = agent.choose(observations, masks.get("action_masks"), None, deterministic=True)
            if agent.recipe.actions == "continuous":
                assert ours == pytest.approx(actions, abs=1e-5)
            else:  # nodes that look alike tie, and rounding decides between them
                (scores,), _ = shared_network(agent.weights, agent.recipe.layout, observations)
                assert scores[ours] == pytest.approx(scores[actions], abs=1e-6)
            observations, (reward,), terminated, truncated, _ = envs.step(ours)
            ended, earned = terminated | truncated, earned + reward

    plain = gym.make(agent.env, **agent.keywords)
    score = run_episode(plain, make_policy(f"{tmp_path},deterministic=true", plain), 5)
    assert score.metrics["return"] == pytest.approx(earned, rel=0.02)


@pytest.mark.parametrize("algorithm", ["ppo", "dqn"])
@pytest.mark.parametrize("stop", [KeyboardInterrupt, SystemExit], ids=["ctrl-c", "kill"])
def test_an_interrupted_run_resumes(train_briefly, tmp_path, algorithm, stop):
    def interrupt(done, total, evaluation):
        if done >= 192:
            raise stop

    with pytest.raises(stop):
        train_briefly(CARE_SITE, tmp_path, algorithm, progress=interrupt)
    partial, heard = load_agent(tmp_path), []
    agent = train_briefly(CARE_SITE, tmp_path, algorithm, progress=lambda *news: heard.append(news))
    assert heard[0][0] == (192 if stop is KeyboardInterrupt else 128)
    assert [row["steps"] for row in agent.curve] == [0, 128, 256]
    assert agent.curve[:2] == partial.curve
    assert np.array_equal(agent.weights["scale"], partial.weights["scale"])
    moved = np.abs(agent.weights["mix_weight"] - partial.weights["mix_weight"]).max()
    assert 0 < moved < 0.05


def test_a_seed_decides_the_weights_and_a_finished_run_stays_finished(train_briefly, tmp_path):
    runs = [("a", 0), ("b", 0), ("a", 0), ("c", 1)]
    first, *others = (train_briefly(HOME, tmp_path / name, seed=seed) for name, seed in runs)
    same = [np.array_equal(first.weights["mix_weight"], o.weights["mix_weight"]) for o in others]
    assert same == [True, True, False]
    assert train_briefly(HOME, tmp_path / "a", steps=512).curve[-1]["steps"] == 512


def test_another_run_is_never_overwritten(train_briefly, tmp_path):
    train_briefly(HOME, tmp_path)
    files = {path: path.read_bytes() for path in tmp_path.glob("[!.]*.*")}
    with pytest.raises(ValueError, match=r"the env's days was 0.05; seed was 0"):
        train_briefly(HOME, tmp_path, seed=1, keywords={"days": 0.1})
    assert files == {path: path.read_bytes() for path in tmp_path.glob("[!.]*.*")}
    (tmp_path / CHECKPOINT).write_bytes(files[tmp_path / CHECKPOINT][:100])
    with pytest.raises(ValueError, match="cannot be resumed"):
        train_briefly(HOME, tmp_path)
    (tmp_path / CHECKPOINT).unlink()
    with pytest.raises(ValueError, match="no checkpoint"):
        train_briefly(HOME, tmp_path)


def test_a_run_does_not_resume_on_another_site_under_the_same_name(train_briefly, tmp_path):
    site = tmp_path / "site.yaml"
    train = functools.partial(
        train_briefly, HOME, tmp_path / "run", keywords={"days": 0.05, "site": site}
    )
    site.write_text("nodes: [hall, attic, cellar]")
    train()
    assert train(steps=320).curve[-1]["steps"] == 320
    site.write_text("nodes: [ward, lift, desk]")
    with pytest.raises(ValueError, match=r"the env's site, .*site\.yaml, has changed"):
        train(steps=512)


def test_torch_learns_on_one_thread_and_the_users_setting_returns(train_briefly, tmp_path):
    before, during = torch.get_num_threads(), set()
    torch.set_num_threads(3)
    train_briefly(HOME, tmp_path, progress=lambda *_: during.add(torch.get_num_threads()))
    after = torch.get_num_threads()
    torch.set_num_threads(before)
    assert (during, after) == ({1}, 3)


def test_two_runs_cannot_share_a_folder(train_briefly, tmp_path):
    with pytest.raises(ValueError, match="Another run"):
        train_briefly(HOME, tmp_path, progress=lambda *_: train_briefly(HOME, tmp_path))


def test_a_run_holds_only_json_plain_tensors_and_logs(train_briefly, tmp_path):
    train_briefly(HOME, tmp_path)
    names = {path.name for path in tmp_path.iterdir()} - {".lock", "tensorboard", "curve.png"}
    assert names == {"agent.json", "weights.safetensors", CHECKPOINT}
    assert json.loads((tmp_path / "agent.json").read_text())["format"] == 1
    assert safetensors.numpy.load_file(tmp_path / CHECKPOINT)


def test_training_and_evaluation_use_seeds_of_their_own():
    seeds = [
        training_envs.training_seed(run.make_recipe("home", seed=seed), 0) for seed in range(50)
    ]
    assert min(np.diff(sorted([*seeds, 0, training_envs.EVALUATION_SEED]))) > 65_536


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"--env {HOME} --algorithm sac", "SAC needs continuous actions"),
        ("--algorithm dqn --actions continuous", "DQN needs any other"),
        ("--algorithm PP0", "Choose from: ppo, dqn, sac"),
        (f"--env {HOME} --actions waypoint", "Choose from: nodes"),
        ("--env RealRobot-v0", "scoutgym rollout"),
        ("--network cnn --set foresight=true", "takes the place of the cnn"),
        ("--env TeamExplore-v0", "independent,explorer=FOLDER"),
        ("--steps 0", "steps must be a whole number"),
        (f"--env {HOME} --set n_step=8", "Did you mean 'n_steps'"),
        (f"--env {HOME} --set n_steps=0", "n_steps must be"),
        (f"--env {HOME} --set n_steps=1e9", "n_steps must be"),
        (f"--env {HOME} --set ent_coef=high", "ent_coef must be a number"),
        (f"--env {HOME} --set n_steps=1000000", "the limit is 8"),
        ("--set gamma=0.9", "half_life"),
        ("--set learning_rate", "learning_rate=VALUE"),
        ("--wrld lab", "Did you mean 'world'"),
        ("--networks --steps 5", "only --seed and --out"),
    ],
)
def test_bad_input_is_named_and_nothing_is_written(tmp_path, capsys, arguments, message):
    with pytest.raises(SystemExit, match="2"):
        main(["train", *arguments.split(), "--out", str(tmp_path / "run")])
    assert message in capsys.readouterr().err
    assert not any(tmp_path.iterdir())


def test_the_command_writes_networks_that_an_env_loads(tmp_path, monkeypatch):
    from scoutgym.policies.sonar import networks_training as training

    monkeypatch.setattr(training.train_networks, "__defaults__", (0, 2, 20))
    out = tmp_path / "mine.json"
    for code in ("0", "2"):  # the second time the file is there
        with pytest.raises(SystemExit, match=code):
            main(["train", "--networks", "--seed", "3", "--out", str(out)])
    weights = gym.make(f"scoutgym/{EXPLORE}", networks=out).unwrapped.map.state.inverse.networks
    assert weights == pytest.approx(training.train_networks(3), abs=1e-5)


@pytest.mark.parametrize(
    ("env", "network"),
    [
        ("SonarNavigate-v0", "cnn"),
        ("SonarExplore-v0", "recurrent"),
        ("HomeInteraction-v0", "recurrent"),
    ],
)
def test_a_cnn_or_recurrent_agent_resumes_and_acts_without_torch_as_it_does_with_it(
    train_briefly, tmp_path, monkeypatch, env, network
):

    models, make_model = [], run.make_model
    monkeypatch.setattr(
        run, "make_model", lambda *given: models.append(make_model(*given)) or models[-1]
    )
    first = train_briefly(env, tmp_path, network=network, steps=128, learning_rate=0.02)
    agent = train_briefly(env, tmp_path, network=network, learning_rate=0.02)
    layer = "fine_weight" if network == "cnn" else "weight_hh_l0"
    assert not np.array_equal(first.weights[layer], agent.weights[layer])
    envs, state, memory = models[-1].get_env(), None, agent.new_memory(4)
    observations, starts, chosen = envs.reset(), np.ones(4, bool), set()
    for _ in range(20):
        memory[:, starts] = 0
        actions, state = models[-1].predict(observations, state, starts, deterministic=True)
        ours = agent.choose(observations, None, None, True, memory)
        np.testing.assert_array_equal(ours, actions)
        if network == "recurrent":
            np.testing.assert_allclose(memory, np.concatenate(state), atol=1e-4)
        observations, _, starts, _ = envs.step(actions)
        chosen |= {*actions.tolist()}
    assert len(chosen) > 1 or network == "recurrent"
    made = gym.make(agent.env, **agent.keywords)
    policy = make_policy(f"{tmp_path},deterministic=true", made)
    assert (
        run_episode(made, policy, 0).metrics["return"]
        == run_episode(made, policy, 0).metrics["return"]
    )


def test_the_cnn_reads_the_map_along_each_bearing():
    from scoutgym.policies.training.network import _spokes

    picture = np.zeros((24, 24))
    picture[11:13, 5:7] = 1  # half way to the left edge
    assert np.argmax(picture.ravel() @ _spokes(24, 24, (0.1, 0.5))) == 24 + 6


def test_training_on_a_set_evaluates_on_held_out_plans_and_logs_its_own_returns(
    train_briefly, tmp_path
):
    closet = np.zeros((12, 12), bool)
    keywords = {"world": ["lab", "home"], "area": (50, 80), "max_steps": 12}
    agent = train_briefly("SonarExplore-v0", tmp_path, keywords=keywords, eval_world=[closet])
    assert [row["coverage"] for row in agent.curve] == [1, 1, 1]
    assert all(-4 < row["training_return"] < 8 for row in agent.curve[1:])
    assert b"rollout/ep_rew_mean" in next((tmp_path / "tensorboard").iterdir()).read_bytes()


def test_the_suggested_command_keeps_the_keywords(tmp_path, capsys):
    pytest.importorskip("stable_baselines3")
    tiny = "--steps 8 --envs 2 --episodes 1 --set n_steps=4,batch_size=8,stagger=2"
    run = "--world=lab --area 40 --max-steps 3 --no-reflex --eval-world"
    np.save(plan := tmp_path / "a room.npy", np.zeros((40, 40), bool))
    with pytest.raises(SystemExit, match="0"):
        main(["train", "--out", str(tmp_path / "run"), *f"{tiny} {run}".split(), str(plan)])
    assert (
        f"--policy {tmp_path}/run --max-steps 3 --no-reflex --world '{plan}'"
        in capsys.readouterr().out
    )


@pytest.mark.parametrize("actions", ["discrete", "waypoint"])
def test_an_agent_keeps_its_foresight_when_a_release_ships_another(
    train_briefly, tmp_path, monkeypatch, actions
):
    from scoutgym.policies.sonar.lookahead import foresight

    def times():
        env = gym.make(f"scoutgym/{EXPLORE}", world="home", max_steps=12)
        policy = make_policy(tmp_path, env, 0)
        return [step.info["time"] for step in play_out(env, policy, env.reset(seed=0)[0])]

    train_briefly(EXPLORE, tmp_path, actions=actions, foresight=True, steps=64)
    before = times()
    monkeypatch.delattr(foresight, "_shipped")
    assert times() == before
    train_briefly(EXPLORE, tmp_path, actions=actions, foresight=True, steps=128)
