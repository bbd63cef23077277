"""Other people's programs, which our speeds are divided by."""

import io
import json
import warnings
from contextlib import redirect_stdout
from functools import partial
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...envs.common.checks import require_extra
from .timing import Row, Work
from .workloads import stepping


def make_ir_sim(rays: int = 24, reach: float = 3.2) -> Any:
    """ir-sim, headless: a differential robot with noisy rays, a 200 × 200 map, and fog."""
    require_extra("benchmark", "irsim")
    from PIL import Image

    with redirect_stdout(io.StringIO()):  # it reports each window system that it does not find
        import irsim

    lidar = {"name": "lidar2d", "number": rays, "range_max": reach, "noise": True, "std": 0.03}
    robot = {
        "kinematics": {"name": "diff"},
        "shape": {"name": "circle", "radius": 0.2},
        "state": [10, 10, 0],
        "sensors": [lidar | {"angle_range": 2 * np.pi * (rays - 1) / rays}],
    }
    with TemporaryDirectory() as folder:
        image, settings = Path(folder, "hall.png"), Path(folder, "world.yaml")
        # One empty hall is ir-sim's best case: it slows with every wall near its robot.
        Image.fromarray(~rooms(200, 200)).convert("L").save(image)
        world = {"width": 20, "height": 20, "obstacle_map": str(image), "fog_map": True}
        settings.write_text(json.dumps({"world": world, "robot": [robot]}))
        return irsim.make(str(settings), headless=True, log_level="CRITICAL", seed=0)


def ir_sim(rays: int = 24, reach: float = 3.2) -> Work:
    """Random speeds and turns in ir-sim."""
    env, rng = make_ir_sim(rays, reach), np.random.default_rng(0)

    def work() -> int:
        actions = rng.uniform([0, -1], [1, 1], (100, 2))
        for action in actions:
            env.step(action)
            if env.robot.collision:  # which stops its robot for good
                env.reset()
        return len(actions)

    return work


def jaxnav(rays: int = 24, reach: float = 3.2, envs: int = 1024) -> Work:
    """Random actions in a batch of JaxNav: rays in 11 × 11 cells, and no map.

    It never resets, which is its best case.
    """
    require_extra("jaxnav", "jaxmarl")
    moves = np.random.default_rng(0).uniform([0, -0.6], [1, 0.6], (16, envs, 2))
    grid = {"map_size": (11, 11), "fill": 0.3}
    with redirect_stdout(io.StringIO()):  # which it would otherwise replace for good
        jax, module = import_module("jax"), import_module("jaxmarl.environments.jaxnav")
    with warnings.catch_warnings(action="ignore"):  # about its own default settings
        env = module.JaxNav(
            num_agents=1, lidar_num_beams=rays, lidar_max_range=reach, map_params=grid
        )
        keys = jax.random.split(jax.random.key(0), envs)
        step, (_, state) = jax.jit(jax.vmap(env.step_env)), jax.jit(jax.vmap(env.reset))(keys)
    actions = [{env.agents[0]: jax.numpy.asarray(move, "float32")} for move in moves]

    def work() -> int:
        nonlocal state
        for action in actions:
            _, state, *_ = jax.block_until_ready(step(keys, state, action))
        return envs * len(actions)

    return work


def dijkstra(free: NDArray[np.bool_], source: tuple[int, int]) -> Work:
    """scipy's search alone, over the 8-connected graph of the `free` cells."""
    from scipy.sparse import csgraph, csr_array

    free = np.pad(free, 1)
    width = free.shape[1]
    moves = np.array(
        [(row, column) for row in (-1, 0, 1) for column in (-1, 0, 1) if row or column]
    )
    cells = np.flatnonzero(free).astype(np.int32)
    number = np.full(free.size, -1, np.int32)
    number[cells] = np.arange(len(cells))
    neighbours = number[cells[:, None] + (moves @ (width, 1)).astype(np.int32)]
    joined = neighbours >= 0
    lengths = np.broadcast_to(np.hypot(*moves.T), joined.shape)[joined]
    starts = np.concatenate([[0], np.cumsum(joined.sum(axis=1))]).astype(np.int32)
    graph = csr_array((lengths, neighbours[joined], starts), shape=(len(cells), len(cells)))
    start = number[(source[0] + 1) * width + source[1] + 1]
    return partial(csgraph.dijkstra, graph, indices=start)


def rooms(side: int, room: int) -> NDArray[np.bool_]:
    """The walls of `side` × `side` cells of square rooms, with a door in each inner wall."""
    offset = np.arange(side) % room
    is_wall = (offset == 0) & (np.arange(side) < side - room // 2)
    is_door = abs(offset - room // 2) < 5
    walls = (is_wall[:, None] & ~is_door) | (is_wall & ~is_door[:, None])
    walls[[0, -1]] = walls[:, [0, -1]] = True
    return walls


IR_SIM = Row("ir-sim", ir_sim)
JAXNAV = Row("JaxNav", jaxnav, wall=True)
IR_SIM_LIDAR = Row("ir-sim, 360 rays", partial(ir_sim, 360, 8.0))
JAXNAV_LIDAR = Row("JaxNav, 360 rays", partial(jaxnav, 360, 8.0), wall=True)
CARTPOLE = Row("CartPole-v1", partial(stepping, "CartPole-v1"))
