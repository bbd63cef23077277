"""Seeded trials through pyserial. The suite runs a few; SCOUTGYM_TRIALS=full runs them all."""

import math
import os
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from scoutgym.envs.sonar.observation import to_action
from scoutgym.envs.sonar.truth.coverage import look, new_coverage
from scoutgym.envs.sonar.worlds.rays import RAYS, sight_lines
from scoutgym.policies import make_policy
from scoutgym.robot.emulation.line import Faults
from scoutgym.robot.errors import RobotError
from scoutgym.robot.pioneer.protocol import Command, encode_command

FULL = os.environ.get("SCOUTGYM_TRIALS") == "full"
both = pytest.mark.parametrize("driver", ["pioneer", "arduino"])


def draw_faults(draw, now):
    """Some noise, from rare to one byte in thirty, and half of the time something worse."""
    noise = {name: 10 ** draw.uniform(-4, -1.5) for name in ("flip", "drop", "insert")}
    noise |= {"split": draw.random(), "delay": 10 ** draw.uniform(-3.5, -1)}
    faults = Faults(**dict(draw.sample(sorted(noise.items()), draw.randint(1, 5))))
    worse = draw.choice(["restart", "restart", "unplug", "deaf", "mute", *[None] * 5])
    faults = replace(faults, longest_delay=draw.choice([0.2, 1.0, 4.0]))
    return replace(faults, **{worse: now + draw.uniform(0, 6)}) if worse else faults


def fault_trial(real, driver, seed):
    """Take one step on a faulty line. Returns how it ended."""
    draw = random.Random(seed)
    env, line = real(driver, seed=seed)
    device, link = line.device, env.unwrapped.robot.link
    env.reset()
    line.faults, began = draw_faults(draw, device.now), device.now
    distance, sent, write = draw.uniform(0.1, 1), [], link.write

    def watched(data):
        assert device.now - began < 600, "it hangs"
        sent.append(data)
        write(data)

    link.write = watched
    try:
        env.step(to_action(draw.uniform(-math.pi, math.pi), distance))
        ending = "completed"
    except RobotError as error:
        ending = type(error).__name__
        # Whether or not a stop got through: two seconds of watchdog, and one of braking.
        line.advance(device.now + 3.1 + line.faults.longest_delay * bool(line.faults.delay))
    assert not device.moving
    pose = device.world.pose
    assert math.dist(pose[:2], (2.1, 2.1)) < distance + (0.02 if driver == "pioneer" else 0.5)
    if driver == "pioneer":
        assert sum(data[3] in (Command.MOVE, Command.DHEAD) for data in sent) <= 1
    if ending == "completed":
        x, y, heading = env.unwrapped.robot.pose
        assert (x + 2.1, y + 2.1) == pytest.approx(pose[:2], abs=0.05)
        assert abs(math.remainder(heading - pose[2], math.tau)) < 0.1
        for _ in range(5):  # Nothing is left for it to resume.
            device.receive(encode_command(Command.PULSE) if driver == "pioneer" else b"")
            line.advance(device.now + 1)
        assert device.world.pose == pytest.approx(pose, abs=0.002)
    env.close()
    return ending


@both
def test_a_step_on_a_faulty_line_completes_or_fails_clearly_and_the_robot_stops(real, driver):
    endings = Counter()
    for seed in range(1000 if FULL else 12):
        try:
            endings[fault_trial(real, driver, seed)] += 1
        except AssertionError as error:
            error.add_note(f"seed {seed}")
            raise
    print(driver, dict(endings))
    assert endings["completed"] and len(endings) > 2


def explore(real, driver, seed):
    """Run dp in a lab until it has seen 90% of the floor, as the simulated envs count it."""
    env, line = real(driver, "lab", None, seed, max_steps=300)
    building, world = line.device.world.building, line.device.world
    floor = building.floor(building.region(*world.place[:2]))
    reach, depth = env.unwrapped.map_settings.reach, np.zeros(RAYS)
    coverage = new_coverage(floor, building.resolution, reach)
    policy = make_policy("dp", env, seed)
    observation, info = env.reset()
    policy.reset()
    seen, truncated = 0, False
    while True:
        sight_lines(building.terrain, *world.place[:2], reach, depth)
        seen += look(coverage, *world.place[:2], depth, False)
        if truncated or seen >= 0.9 * coverage.total:
            break
        observation, _, _, truncated, info = env.step(policy.act(observation))
    env.close()
    figures = f"{env.unwrapped.steps} steps, {info['collisions']} collisions"
    print(f"{driver} {seed}: {seen / coverage.total:.1%} in {figures}, {line.device.now:.0f} s")
    return seen >= 0.9 * coverage.total


@pytest.mark.parametrize("driver", ["pioneer", "arduino"] if FULL else ["pioneer"])
def test_dp_explores_a_lab(real, driver):
    seeds = range(100, 110) if FULL else [100]
    assert sum(explore(real, driver, seed) for seed in seeds) >= 0.9 * len(seeds)
