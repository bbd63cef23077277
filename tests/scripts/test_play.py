import gymnasium as gym
import numpy as np
import pytest
from PIL import Image, ImageSequence

from scoutgym.envs.common import canvas
from scoutgym.policies import make_policy
from scoutgym.policies.episode import run_episode
from scoutgym.scripts.cli import main
from scoutgym.scripts.play.recording import Recording

SIMULATED = [
    spec.id
    for spec in gym.registry.values()
    if spec.namespace == "scoutgym" and not spec.nondeterministic
]


@pytest.fixture
def play(capsys, monkeypatch):
    """Run the command, pressing one of `keys` each frame. Returns its exit code and its output."""

    def play(*arguments, keys=None):
        if keys is not None:
            presses = iter(keys.split())
            monkeypatch.setattr(canvas, "has_display", lambda: True)
            monkeypatch.setattr(canvas.Canvas, "keys", lambda _: [next(presses)])
        with pytest.raises(SystemExit) as ended:
            main(["play", *map(str, arguments)])
        return ended.value.code, "".join(capsys.readouterr())

    return play


@pytest.mark.parametrize("env", SIMULATED)
def test_records_every_env_without_a_display(play, tmp_path, env):
    code, output = play(
        "--env", env, "--policy", "random", "--steps", 3, "--record", tmp_path / "a.gif"
    )
    assert (code, "steps 3," in output) == (0, True)
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == 4


def test_plays_the_episode_that_compare_runs(play):
    env = gym.make("scoutgym/HomeInteraction-v0", days=1)
    score = run_episode(env, make_policy("random", env, seed=5), seed=5)
    _, output = play("--env", "HomeInteraction", "--days", 1, "--policy", "random", "--seed", 5)
    assert f"return {score.metrics['return']}," in output


def test_pause_single_step_and_next_episode(play):
    _, output = play("--policy", "random", "--paused", "--fps", 1000, keys="x n x n r n q")
    assert "seed 0, steps 2," in output and "seed 1, steps 1," in output


def test_the_keyboard_drives_only_when_asked(play, tmp_path):
    Image.new("L", (400, 400), 255).save(tmp_path / "hall.png")
    _, output = play(
        "--world", tmp_path / "hall.png", "--resolution", 0.1, keys="left x up down up q"
    )
    assert "steps 4," in output and "distance 1.0," in output


def test_the_keyboard_chooses_nodes(play):
    assert "steps 2," in play("--env", "HomeInteraction", keys="down return up return q")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Give a --policy"),
        ("--env RealRobot --policy dp", "scoutgym rollout"),
        ("--policy pd", "Unknown policy"),
        ("--policy dp --record film.mp4", "name a .gif"),
        ("--policy dp --fps 0", "--fps must be"),
    ],
)
def test_bad_options_get_a_message(play, arguments, message):
    code, output = play(*arguments.split())
    assert (code, message in output) == (2, True)


@pytest.mark.parametrize("limit", [2, 9, 10])
def test_a_long_recording_becomes_an_even_time_lapse(tmp_path, limit):
    recording = Recording(tmp_path / "a.gif", 10, limit)
    for step in range(101):
        if step == 100 or recording.wants(step):
            frame = np.zeros((1, 101, 3), np.uint8)
            frame[0, step] = 255
            recording.add(frame)
    recording.save()
    with Image.open(tmp_path / "a.gif") as gif:
        steps = [np.argmax(frame.convert("L")) for frame in ImageSequence.Iterator(gif)]
    assert steps == ([0, 100] if limit == 2 else [*range(0, 100, 16), 100])


def test_start_places_the_robot(play):
    env = gym.make("scoutgym/SonarExplore-v0", world="lab")
    x, y, _ = env.reset(seed=0)[1]["true_pose"]
    _, info = env.reset(seed=0, options={"start": (x, y, -2.5)})
    common = "--world", "lab", "--policy", "random", "--steps", 0
    assert f"coverage {round(info['coverage'], 3)}," in play(*common, "--start", f"{x},{y},-2.5")[1]
    assert "does not fit at start (-50, 2, 0)" in play(*common, "--start", "-50,2,0")[1]
    assert "must be (x, y, heading)" in play(*common, "--start", "kitchen")[1]
