from itertools import islice

import gymnasium as gym
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg

from scoutgym.envs.sonar.viewer.figure import LAYERS, draw_episode
from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out


def colour_at(figure, point):
    canvas = FigureCanvasAgg(figure)
    canvas.draw()
    x, y = figure.axes[0].transData.transform(point).astype(int)
    return tuple(np.asarray(canvas.buffer_rgba())[-y - 1, x, :3].tolist())


def test_layers_lie_in_the_frame_of_a_turned_map():
    cells = np.zeros((60, 200), bool)
    cells[20:40, 150:170] = True
    env = gym.make("scoutgym/SonarExplore-v0", world=FloorPlan(cells, 0.1, (7, -2, np.pi / 2)))
    env.reset(seed=0, options={"start": (4, 1, 0.3)})
    truth, belief = draw_episode(env), draw_episode(env, layers=["plan", "belief"])
    assert colour_at(truth, (4, 14)) == (0x34, 0x3A, 0x46)
    assert colour_at(truth, (5.5, 2.5)) == pytest.approx((0xCD, 0xEB, 0xD3), abs=2)
    assert colour_at(truth, (4, 9)) == colour_at(belief, (4, 9)) == (255, 255, 255)
    assert 600 < sum(colour_at(belief, (4.5, 1.5))) < 750


@pytest.mark.parametrize(("task", "name"), [("Explore", "frontier"), ("Navigate", "dp")])
def test_drawing_shows_the_true_path_and_the_route_and_changes_no_move(task, name):
    env, paths = gym.make(f"scoutgym/Sonar{task}-v0", odometry="drift"), []
    for is_drawn in (False, True):
        policy, (observation, info) = make_policy(name, env, 0), env.reset(seed=0)
        path = [info["true_pose"]]
        for step in islice(play_out(env, policy, observation), 9):
            path.append(step.info["true_pose"])
            if is_drawn and len(path) == 5:
                lines = draw_episode(env, policy, layers=LAYERS).axes[0].lines
                drawn = {line.get_label(): line.get_xydata() for line in lines}
        paths.append(np.array(path))
    np.testing.assert_array_equal(*paths)
    np.testing.assert_array_equal(drawn["path"], paths[0][:5, :2])
    assert np.linalg.norm(drawn["planned route"][0] - paths[0][3, :2]) < 0.3
