import json

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.real.recordings import check_unused
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.wrappers.rollout import RecordRollout, replay


def record(folder, driver):
    """Three steps in a lab. Returns the map after the first scan and after each."""
    link = LockstepLink(Line(make_emulator(driver, "lab")))
    with RecordRollout(gym.make("scoutgym/RealRobot-v0", port=link, driver=driver), folder) as env:
        env.reset()
        maps = [env.unwrapped.map.model.copy()]
        for turn in (0.9, -0.2, 0.3):
            env.step(np.array([turn, 0.5], np.float32))
            maps.append(env.unwrapped.map.model.copy())
            assert replay(folder).steps == len(maps) - 1
        with pytest.raises(FileExistsError, match="new folder"):
            env.reset()
    return maps


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    return folder, record(folder, "pioneer")


def test_a_replay_rebuilds_the_very_map(run, tmp_path):
    for folder, maps in (run, (tmp_path, record(tmp_path, "arduino"))):
        env = replay(folder)
        assert np.array_equal(env.map.model, maps[-1])
        env.save_map(tmp_path / "again" / "map.yaml")
        assert (tmp_path / "again/map.pgm").read_bytes() == (folder / "map.pgm").read_bytes()
        assert not np.array_equal(replay(folder, mapper="log-odds").map.model, maps[-1])


def test_the_lines_are_plain_json(run):
    for line in (run[0] / "steps.jsonl").read_text().splitlines():
        json.loads(line, parse_constant=pytest.fail)


def test_a_recording_cut_anywhere_replays_its_finished_steps(run, tmp_path):
    content = (run[0] / "steps.jsonl").read_bytes()
    for cut in range(0, len(content), 499):
        (tmp_path / "steps.jsonl").write_bytes(content[:cut] + bytes(cut % 3))
        finished = content[: cut + (cut % 3 == 0)].count(b"\n") - 2
        if finished < 0:
            with pytest.raises(ValueError, match="before the first scan"):
                replay(tmp_path)
        else:
            assert np.array_equal(replay(tmp_path).map.model, run[1][finished])


@pytest.mark.parametrize(
    ("line", "change", "message"),
    [
        (0, {"version": 3}, "version 3.*Upgrade"),
        (0, {"format": "other"}, "not a rollout"),
        (0, {"body": {}}, "line 1"),
        (2, {"step": 7}, "line 3 .*step 1 is missing"),
        (2, {"motion": [1e9, 0, 0]}, "line 3 .*out of range"),
        (2, {"motion": [float("nan"), 0, 0]}, "line 3"),
        (3, {"pings": [[0, 0, 0, "far"]]}, "line 4"),
        (3, {"pings": [[0, 0, 0, []]]}, "line 4"),
    ],
)
def test_a_damaged_or_newer_recording_is_refused(run, tmp_path, line, change, message):
    rows = list(map(json.loads, (run[0] / "steps.jsonl").read_text().splitlines()))
    rows[line] |= change
    (tmp_path / "steps.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    with pytest.raises(ValueError, match=message):
        replay(tmp_path)


def test_an_image_of_another_map_is_not_overwritten(tmp_path):
    (tmp_path / "map.pgm").touch()
    with pytest.raises(FileExistsError, match=r"map\.pgm exists"):
        check_unused(tmp_path)
