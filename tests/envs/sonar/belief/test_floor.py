import json
from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from scipy import ndimage

from scoutgym.envs.sonar.mapping import SonarMap
from scoutgym.envs.sonar.truth.building import Building
from scoutgym.envs.sonar.worlds import FREE, WALL, make_world
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out
from scoutgym.wrappers.rollout import replay


def cells_under(building, places):
    cells = np.array([building.cell(*building.to_grid((x, y, 0))[:2]) for x, y, *_ in places])
    return tuple(cells.clip(0, np.subtract(building.cells.shape, 1)).T)


@pytest.mark.parametrize(
    "keywords",
    [{}, {"sonar": "harsh"}, {"sonar": "ray", "body": "pioneer"}, {"mapper": "log-odds"}],
)
def test_a_saved_map_keeps_its_walls_and_its_doors(tmp_path, keywords):
    env = gym.make("scoutgym/SonarExplore-v0", **keywords).unwrapped
    steps = play_out(env, make_policy("dp", env), env.reset(seed=3)[0])
    path = [step.info["true_pose"] for step in islice(steps, 400)]
    env.save_map(tmp_path / "map.yaml")
    saved = Building(make_world(tmp_path / "map.yaml")(None), env.body.radius)
    free = (np.argwhere(saved.cells == FREE)[::3] + 0.5) * saved.resolution
    truth = env.simulation.building
    beneath = truth.cells[cells_under(truth, [saved.to_world((x, y, 0)) for y, x in free])]
    assert (beneath == WALL).mean() < 0.01
    assert saved.plan.floor_area > 0.8 * env.simulation.seen.sum() * truth.resolution**2
    assert saved.main_region[cells_under(saved, path)].mean() > 0.99


def test_a_thin_partition_survives_on_a_recording(data):
    folder = data("recordings/p3dx-office-ray/steps.jsonl").parent
    env = replay(folder, position_control=False)
    plan = env.map.floor_plan(track=env.trajectory, radius=env.body.radius)
    poses = np.loadtxt(folder / "truth.csv", delimiter=",", skiprows=1)[:, 1:]
    lines = (folder / "steps.jsonl").read_text().splitlines()[1:]
    echoes = [
        complex(*pose[:2]) + np.exp(1j * pose[2]) * (complex(x, y) + echo * np.exp(1j * bearing))
        for pose, line in zip(poses, lines, strict=True)
        for x, y, bearing, echo in json.loads(line)["pings"]
        if isinstance(echo, float)
    ]
    cells = (np.array(echoes) - complex(*plan.origin[:2])) / plan.resolution
    beneath = ndimage.map_coordinates(
        plan.cells, [cells.imag // 1, cells.real // 1], None, 0, cval=1
    )
    assert (beneath == FREE).mean() < 0.1


def test_a_leap_of_the_pose_opens_no_way():
    sonar_map = SonarMap()
    assert not (sonar_map.floor_plan().cells == FREE).any()
    plan = sonar_map.floor_plan(track=[(0, 0, 0), (1, 0, 0), (5, 0, 0), (5, 1, 0)])
    assert ndimage.label(plan.cells == FREE)[1] == 2
