"""`scoutgym rollout` with a map, and after an earlier run, on an emulator's own clock."""

import json
import math

import numpy as np
import pytest

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.geometry import compose
from scoutgym.envs.sonar.real import RealRobotEnv, readings
from scoutgym.envs.sonar.worlds import FREE, WALL, FloorPlan, save_ros_map
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.scripts.cli import main
from scoutgym.wrappers.rollout import replay

CELLS = np.full((62, 92), WALL)
CELLS[1:61, 1:91] = FREE
CELLS[:42, 40:42] = CELLS[45:, :18] = CELLS[:12, 70:] = CELLS[30:38, 62:70] = WALL
FLAT, START = FloorPlan(CELLS, 0.1, (-1.0, -1.0, 0.0)), (0.0, 0.0, 0.5)


@pytest.fixture
def rollout(monkeypatch, capsys):
    """Run the command with the robot at `at`. Gives the exit code, the text and the true pose."""
    make = RealRobotEnv.__init__

    def run(at, *arguments):
        device = make_emulator("pioneer", FLAT, start=at, odometry="drift")
        link = LockstepLink(Line(device), latency=0.016)
        monkeypatch.setattr(
            RealRobotEnv, "__init__", lambda env, port, **rest: make(env, link, **rest)
        )
        with pytest.raises(SystemExit) as exit_info:
            main(["rollout", "--port", "emulated", "--headless", *map(str, arguments)])
        pose = device.world.pose
        return exit_info.value.code, "".join(capsys.readouterr()), pose

    return run


@pytest.mark.parametrize("start", [["--start", "0,0,0.5"], []])
def test_it_goes_to_a_goal_in_a_map_and_the_run_replays_by_itself(rollout, tmp_path, start):
    floor, out = save_ros_map(FLAT, tmp_path / "floor.yaml"), tmp_path / "run"
    code, text, pose = rollout(START, "--map", floor, *start, "--goal", "4,0.5", "--out", out)
    assert code == 0 and "Arrived." in text and ("lost" in text) == (not start)
    assert math.dist(pose[:2], (4, 0.5)) < 0.5
    floor.unlink()
    env = replay(out.rename(tmp_path / "moved"))
    last = json.loads((tmp_path / "moved/steps.jsonl").read_text().splitlines()[-1])
    assert list(env.belief.pose) == last["pose"] and math.dist(env.map_pose[:2], pose[:2]) < 0.2


def test_in_the_wrong_map_it_stops_and_says_so(rollout, tmp_path, monkeypatch):
    monkeypatch.setattr(readings, "LONGEST_SEARCH", 5)
    closet = save_ros_map(
        FloorPlan(np.pad(np.zeros((15, 15)), 1, constant_values=1), 0.1), tmp_path / "a"
    )
    code, text, _ = rollout(START, "--map", closet, "--goal", "1,1", "--out", tmp_path / "run")
    assert code == 1 and "The robot is lost" in text and "Steps: 5." in text
    code, text, _ = rollout(START, "--map", closet, "--goal", "-3,1", "--out", tmp_path / "other")
    assert code == 2 and "not on the floor" in text and not (tmp_path / "other").exists()


def test_a_run_is_resumed_after_the_robot_was_moved(rollout, tmp_path):
    out = tmp_path / "run"
    rollout(START, "--steps", 22, "--out", out)
    before = (out / "steps.jsonl").read_text()
    (out / "steps.jsonl").write_text(before + '{"step": 23, "clo')
    code, text, pose = rollout((1.5, 1.5, 3.0), "--resume", out, "--steps", 16)
    assert code == 0 and "Steps: 39." in text
    assert (out / "steps.jsonl").read_text().startswith(before)
    env = replay(out)
    assert env.steps == 39 and math.dist(compose(START, env.belief.pose)[:2], pose[:2]) < 0.6
    env.save_map(tmp_path / "again.yaml")
    assert (tmp_path / "again.pgm").read_bytes() == (out / "map.pgm").read_bytes()
