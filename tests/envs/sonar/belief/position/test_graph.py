import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import least_squares

from scoutgym.envs.sonar.belief.position import solvers
from scoutgym.envs.sonar.belief.position.graph import (
    KINDS,
    MATCH,
    TURN,
    Factor,
    Graph,
    add_factor,
    relax_recent,
)
from scoutgym.envs.sonar.belief.position.odometry import Noise, add_step, expect_steady_errors
from scoutgym.envs.sonar.geometry import compose

NOISE = Noise(0.03, 0.02, 0.009, 0.002)
TAILS = dict(zip(KINDS, (30, 30, 30, 1.4, 1.2, 1e6), strict=True))


def ring(steps, veer=0.0):
    """A drive round a circle, by an odometer that overstates each turn."""
    graph, turn = Graph(), math.tau / steps + veer
    expect_steady_errors(graph.state, NOISE)
    for _ in range(steps):
        graph.make_room()
        add_step(graph.state, (math.cos(turn), math.sin(turn), turn), NOISE)
    return graph


def match(graph, step, old, turn):
    to, since = graph.state.steps["place"][[step, old]] + 2
    add_factor(graph.state, Factor(MATCH, to - 2, since - 2, 0.0, 0.05, to, 1.0, 0.0))
    add_factor(graph.state, Factor(MATCH, to - 2, since - 2, 0.0, 0.05, to, 0.0, 1.0))
    add_factor(graph.state, Factor(MATCH, to, since, turn, 0.02))


def student_residuals(free, factors):
    x, errors = np.r_[0, 0, 0, free], []
    for f in factors:
        error = x[f["to"]] - x[f["since"]] - x[3] * f["x"] - x[4] * f["y"]
        if f["frame"]:
            gap = complex(*x[f["to"] :][:2] - x[f["since"] :][:2]) * np.exp(-1j * x[f["frame"]])
            error = gap.real * f["x"] + gap.imag * f["y"]
        z, tails = (error - f["value"]) / f["spread"], TAILS[f["kind"]]
        errors.append(np.sign(z) * math.sqrt((tails + 1) * math.log1p(z * z / tails)))
    return errors


def test_relaxing_ends_where_scipy_finds_the_likeliest_path():
    graph = ring(12, 0.01)
    match(graph, 12, 0, math.tau)
    unknowns, factors, *_ = graph.state.counts
    start = graph.state.unknowns[3:unknowns].copy()
    best = least_squares(student_residuals, start, args=(graph.state.factors[:factors],))
    for _ in range(60):
        graph.relax(1)
    assert np.abs(best.x - start).max() > 0.1
    np.testing.assert_allclose(graph.state.unknowns[3:unknowns], best.x, atol=1e-3)


def test_without_matches_the_path_is_dead_reckoning():
    graph, pose, turn = ring(200), (0.0, 0.0, 0.0), math.tau / 200
    graph.relax(1)
    for step in range(1, 201):
        pose = compose(pose, (math.cos(turn), math.sin(turn), turn))
        assert math.dist(graph.pose(step)[:2], pose[:2]) < 1e-6


def test_a_long_loop_is_closed_and_a_false_match_is_refused():
    graph = ring(200, 0.0002)
    assert math.hypot(*graph.pose(200)[:2]) > 1
    match(graph, 200, 0, math.tau)
    match(graph, 120, 100, 0.0)
    for _ in range(30):
        graph.relax(1)
    assert math.hypot(*graph.pose(200)[:2]) < 0.05
    assert math.dist(graph.pose(120)[:2], graph.pose(100)[:2]) > 19


def test_odometry_that_nothing_checks_teaches_nothing():
    relax_recent(state := ring(10).state, 1, (1, 9))
    assert state.lessons[1, TURN] < 0.01


@settings(max_examples=25)
@given(st.integers(0, 10**6))
def test_both_solvers_and_the_leverages_agree_with_numpy(seed):
    rng, size, count = np.random.default_rng(seed), 30, 70
    columns = (rng.integers(size - 5, size=(count, 1)) + rng.integers(6, size=(count, 5))).astype(
        "i4"
    )
    slopes = rng.normal(size=(count, 5)) * (rng.random((count, 5)) < 0.7)
    rows, jacobian = solvers.Rows(columns, slopes, rng.normal(size=count)), np.zeros((count, size))
    np.add.at(jacobian, (np.arange(count)[:, None], columns), slopes)
    inverse = np.linalg.inv(jacobian.T @ jacobian + solvers.DAMPING * np.eye(size))
    root, small = solvers.Root(np.zeros((size, size)), np.zeros(size, int)), np.zeros(size)
    solvers.solve_small(rows, root, small)
    leverages = [solvers.leverage(rows, row, root, np.empty(size)) for row in range(count)]
    np.testing.assert_allclose(leverages, np.diag(jacobian @ inverse @ jacobian.T), atol=1e-7)
    for found in (small, solvers.solve_large(rows, size)):
        np.testing.assert_allclose(found, inverse @ jacobian.T @ rows.errors, atol=1e-7)
