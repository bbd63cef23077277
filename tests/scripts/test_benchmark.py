import sys

import numpy as np
import pytest

from scoutgym.scripts.benchmark import table, yardsticks
from scoutgym.scripts.benchmark.timing import Row, Timed, measure


def taking(seconds, turns=None):
    return lambda: lambda: (turns is None or turns.append(seconds), Timed(1, seconds))[1]


def test_figures_ratios_and_targets_follow_from_the_times():
    slow = Row("slow", taking(0.01))
    rows = [
        Row("fast", taking(0.001), target=15, yardstick=slow),
        Row("time", taking(0.002), "s", target=4, yardstick=slow),
        Row("limit", taking(0.002), "s", target=0.003),
        Row("memory", lambda: 600, "MB", target=500),
    ]
    measured = measure(rows, seconds=1e-4)
    assert [each.value for each in measured] == pytest.approx([100, 1000, 0.002, 0.002, 600])
    assert [each.ratio for each in measured[1:3]] == pytest.approx([10, 5])
    assert [each.met for each in measured] == [None, False, True, True, False]


def test_a_row_and_its_yardstick_take_turns():
    turns = []
    yardstick = Row("yardstick", taking(1e-20, turns), warm_up=False)
    row = Row("row", taking(2e-20, turns), yardstick=yardstick, warm_up=False)
    measure([row], seconds=1e-5, turns=3)
    assert np.count_nonzero(np.diff(turns)) == 5


def test_without_ir_sim_the_rest_is_printed_with_the_install_command(monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "irsim", None)
    table.benchmark(["sonar", "interaction"], only="home", seconds=0.001)
    table.benchmark(["sonar"], only="office", seconds=0.001)
    printed = capsys.readouterr().out
    assert 'pip install "scoutgym[benchmark]"' in printed
    assert "× office" in printed
    assert "× CartPole-v1" in printed
    assert "× ir-sim" not in printed


def test_ir_sim_is_set_up_as_documented():
    pytest.importorskip("irsim")
    env = yardsticks.make_ir_sim()
    env.step(np.array([1.0, 0.0]))
    lidar, world = env.robot.lidar, env._world
    assert env.headless
    assert (lidar.number, lidar.range_max, lidar.noise) == (24, 3.2, True)
    assert world.grid_map.shape == (200, 200)
    assert world.fog_map.explored_ratio > 0
    assert env.robot.state[0, 0] > 10


def test_the_dijkstra_yardstick_searches_the_8_connected_grid():
    rows, columns = np.indices((5, 7))
    octile = np.maximum(rows, columns) + (np.sqrt(2) - 1) * np.minimum(rows, columns)
    np.testing.assert_allclose(yardsticks.dijkstra(np.ones((5, 7), bool), (0, 0))(), octile.ravel())


@pytest.mark.parametrize(
    ("value", "unit", "text"),
    [(31234.5, "steps/s", "31,200 steps/s"), (4.2e-5, "s", "42 µs"), (0.25, "s", "250 ms")],
)
def test_figures_have_three_digits(value, unit, text):
    assert table.format_figure(value, unit) == text


def test_without_jaxnav_our_row_is_still_measured(monkeypatch):
    monkeypatch.setitem(sys.modules, "jaxmarl", None)
    peer, ours = measure([Row("ours", taking(0.01), target=1, yardstick=yardsticks.JAXNAV)], 1e-4)
    assert 'pip install "scoutgym[jaxnav]"' in peer.skipped
    assert (ours.value, ours.met) == (pytest.approx(100), None)


def test_a_share_of_the_speed_alone_must_reach_its_target():
    rows = [Row("shared", lambda share=share: share, "×", 0.8) for share in (0.2, 0.9)]
    assert [each.met for each in measure(rows)] == [False, True]
