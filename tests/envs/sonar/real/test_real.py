import gc
import math
import pickle
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.error import ResetNeeded

from scoutgym.envs.sonar.belief.reflex import BLIND_STRIDE
from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.observation import observed_pose, to_action
from scoutgym.robot import errors
from scoutgym.robot.emulation.device import Device
from scoutgym.robot.emulation.line import Faults, Line
from scoutgym.robot.emulation.server import LockstepLink

both = pytest.mark.parametrize("driver", ["pioneer", "arduino"])
AHEAD = to_action(0, 1)


def hear(world, change):
    """Pass the world's ranges through `change`, which edits them in place."""
    ping = world.ping

    def changed():
        change(ranges := ping())
        return ranges

    world.ping = changed


@both
def test_it_is_the_simulated_env_with_another_body(real, driver):
    env, line = real(driver)
    simulated = gym.make("scoutgym/SonarExplore-v0", body=driver)
    assert env.observation_space == simulated.observation_space
    assert env.action_space == simulated.action_space
    assert env.unwrapped.body == simulated.unwrapped.body
    assert env.unwrapped.settings.position_control
    env.reset()
    observation, reward, terminated, truncated, info = env.step(to_action(math.pi / 2, 0.6))
    assert observation in env.observation_space
    assert line.device.world.pose == pytest.approx((2.1, 2.7, math.pi / 2), abs=0.05)
    assert observed_pose(observation) == pytest.approx((0, 0.6, math.pi / 2), abs=0.1)
    # The walls ahead, to the left, behind and to the right, measured from the robot's centre.
    assert observation["sonar"][::6] * 3.2 == pytest.approx([1.4, 2.0, 2.6, 2.0], abs=0.1)
    assert type(reward) is float and reward > 0
    assert not terminated and not truncated and not line.device.moving
    parts = {"reward_gain", "reward_time", "reward_collision"}
    assert info.keys() - {"battery"} == {"distance", "time", "collisions", *parts}
    assert sum(info[part] for part in parts) == pytest.approx(reward)


@both
def test_reset_moves_nothing_and_passes_no_gap_off_as_free(real, driver):
    env, line = real(driver)
    line.device.world.move = None
    observation, _ = env.reset()
    gaps = observation["measured"] == 0
    assert 0 < gaps.sum() < 24
    assert not observation["sonar"][gaps].any()


@both
def test_the_reflex_stops_short_of_a_wall(real, driver):
    env, line = real(driver, start=(3.4, 2.1, 0.0))
    env.reset()
    for _ in range(2):
        *_, info = env.step(AHEAD)
    assert info["collisions"] == 0
    assert 0.03 < 4.1 - line.device.world.pose[0] - env.unwrapped.body.radius < 0.2


@both
def test_the_reflex_sees_what_came_since_the_last_scan(real, driver):
    env, line = real(driver)
    env.reset()
    hear(line.device.world, lambda ranges: np.minimum(ranges, 0.6, out=ranges))
    *_, info = env.step(AHEAD)
    assert 0.2 < info["distance"] < 0.5


@both
def test_a_collision_stops_it_and_is_paid_for(real, driver):
    env, line = real(driver, start=(3.4, 2.1, 0.0), reflex=False)
    env.reset()
    observation, *_, info = env.step(AHEAD)
    assert observation["collision"] == info["collisions"] == 1
    assert info["reward_collision"] == -0.25
    assert not line.device.moving
    assert env.step(to_action(math.pi, 0.3))[-1]["collisions"] == 1


def test_it_does_not_drive_on_a_dead_sonar_and_only_creeps_toward_silence(real):
    env, line = real("arduino")
    hear(line.device.world, lambda ranges: ranges.put(0, math.inf))
    env.reset()
    for _ in range(2):
        assert env.step(AHEAD)[-1]["distance"] < 0.01

    env, line = real("arduino")
    world = line.device.world
    hear(world, lambda ranges: ranges.put(0, math.inf) if abs(world.pose[2]) < 0.5 else None)
    env.reset()
    env.step(to_action(0, 0))
    observation, *_, info = env.step(AHEAD)
    assert info["distance"] == pytest.approx(BLIND_STRIDE, abs=0.02)
    assert not observation["measured"][0]


def test_a_sonar_that_hears_nothing_at_all_is_an_error(real):
    env, line = real("arduino")
    hear(line.device.world, lambda ranges: ranges.fill(math.inf))
    env.reset()
    with pytest.raises(errors.SensorError, match="wires"):
        env.step(AHEAD)
    assert line.device.world.pose[:2] == pytest.approx((2.1, 2.1), abs=0.01)


@pytest.mark.parametrize(
    ("discs", "message"), [(slice(16), "its sonar"), (slice(8), "front sonar")]
)
def test_a_deaf_pioneer_stops_at_its_first_contact(real, discs, message):
    env, line = real("pioneer", start=(3.4, 2.1, 0.0))
    hear(line.device.world, lambda ranges: ranges[discs].fill(math.inf))
    env.reset()
    with pytest.raises(errors.SensorError, match=message):
        env.step(AHEAD)
    assert not line.device.moving


def test_a_hall_too_large_for_echoes_is_no_fault(real):
    env, line = real("pioneer", np.zeros((200, 200), np.uint8), (10, 10, 0))
    line.faults = Faults(sonar_off=0)  # not even crosstalk
    env.reset()
    assert [env.step(AHEAD)[4]["distance"] for _ in range(3)] == pytest.approx([1, 2, 3], abs=0.05)


@both
def test_it_carries_on_when_wedged_for_a_while_but_not_for_ever(real, driver):
    env, line = real(driver)
    env.reset()
    world, move = line.device.world, line.device.world.move
    for steps in (3, 4):
        assert not env.step(to_action(0.5, 0.1))[0]["collision"]
        world.move = lambda turn, distance: move(turn, min(distance, 0))
        for _ in range(3):
            assert env.step(AHEAD)[0]["collision"]
        if steps == 4:
            with pytest.raises(errors.MotionError, match="4 times in a row"):
                env.step(AHEAD)
        world.move = move


def test_an_arduino_that_loses_its_host_stops_short_of_the_wall(real):
    env, line = real("arduino", start=(3.5, 2.1, 0.0))
    env.reset()
    env.step(to_action(0, 0))
    device, move = line.device, line.device.world.move

    def unplugging(turn, distance):
        if device.world.pose[0] > 3.7:
            line.faults = Faults(unplug=0)
        return move(turn, distance)

    device.world.move = unplugging
    with pytest.raises(errors.UnpluggedError):
        env.step(AHEAD)
    device.advance(device.now + 4)
    assert 3.7 < device.world.pose[0] < 4.1 - 0.15 - 0.01


def test_a_bad_action_moves_nothing_and_the_episode_goes_on(real):
    env, line = real("pioneer", max_steps=1, speed=0.1)
    env.reset()
    with pytest.raises(ValueError, match="finite"):
        env.unwrapped.step([math.nan, 1])
    assert line.device.world.pose == pytest.approx((2.1, 2.1, 0))
    before = line.device.now
    assert env.step(AHEAD)[3]
    assert line.device.now - before > 10


def test_after_an_error_the_port_is_free_and_the_map_is_kept(real):
    env, line = real("pioneer")
    env.reset()
    line.faults = Faults(restart=line.device.now + 1)
    with pytest.raises(errors.RestartError):
        env.step(AHEAD)
    with pytest.raises(ResetNeeded):
        env.step(AHEAD)
    assert line.device.world.pose[0] < 2.4
    assert env.unwrapped.map.confidence.any()


def test_a_copy_has_the_map_but_cannot_drive(real):
    env, _ = real("pioneer", render_mode="rgb_array")
    env.reset()
    assert env.render().ndim == 3
    twin = pickle.loads(pickle.dumps(env.unwrapped))
    assert np.array_equal(twin.map.model, env.unwrapped.map.model)
    with pytest.raises(ResetNeeded):
        twin.step(AHEAD)
    del twin
    gc.collect()
    assert env.step(AHEAD)[4]["distance"] > 0  # the copy has not taken the line with it


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({}, ValueError, "scoutgym emulate"),
        ({"port": "loop://", "driver": "hero"}, ValueError, "pioneer, arduino"),
        ({"port": "loop://", "world": "lab"}, TypeError, "keyword argument 'world'"),
        ({"port": "loop://", "speed": 30}, ValueError, "metres per second"),
        ({"port": 3}, ValueError, "/dev/ttyUSB0"),
    ],
)
def test_bad_keywords_are_refused_before_the_port_opens(keywords, error, message):
    with pytest.raises(error, match=message):
        gym.make("scoutgym/RealRobot-v0", **keywords)


class RoverEmulator(Device):
    """The robot that the example in docs/drivers.md is for."""

    period, boot_time, moving = 0.1, 0, False
    _power_up = _roll = _tick = lambda *_: None

    def _read(self, data):
        match data.split():
            case [b"ping"]:
                self._say(b"%f\n" % self.world.ping()[0])
            case [verb, amount]:
                self.world.move(*((float(amount), 0) if verb == b"turn" else (0, float(amount))))
                self._say(b"%f %f %f 0\n" % self.world.pose)


def test_the_driver_in_the_docs_works():
    page = (Path(__file__).parents[4] / "docs/drivers.md").read_text(encoding="utf-8")
    exec(page.split("```python")[1].split("```")[0], names := {})
    device = make_emulator("arduino", np.zeros((40, 40), np.uint8), start=(2, 2, 0))
    link = LockstepLink(Line(RoverEmulator(device.world)))
    with gym.make("scoutgym/RealRobot-v0", port=link, driver=names["Rover"]) as env:
        env.reset()
        observation, *_ = env.step(to_action(math.pi / 2, 0.5))
    assert device.world.pose == pytest.approx((2, 2.5, math.pi / 2), abs=0.01)
    assert observation["measured"].sum() >= 22
