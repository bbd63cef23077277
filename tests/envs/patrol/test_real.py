"""`RealPatrol-v0` on the emulators, whose clock stands for the wall clock."""

import math
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest
import typer

from scoutgym.envs.patrol import trips
from scoutgym.envs.patrol.hours import Hours
from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.worlds import FloorPlan
from scoutgym.policies import Scheduler, make_policy
from scoutgym.robot.emulation.line import Faults, Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.robot.errors import LostError
from scoutgym.scripts import patrol as command
from scoutgym.scripts.patrol import work

MORNING = datetime(2025, 3, 4, 9)


@pytest.fixture
def real(flat):
    """Someone is always in the ward."""
    envs = []

    def make(driver="pioneer", faults=Faults(), world=flat.map, **keywords):  # noqa: B008
        device = make_emulator(driver, world, start=(1.5, 2.5, 0.0), odometry="drift")
        device.has_visitor = lambda pose: 3 < pose[0] < 7
        link = LockstepLink(Line(device, faults), latency=0.016)
        keywords = {"site": flat, "pose": (1.5, 2.5, 0), "dwell": 0} | keywords
        keywords["clock"] = lambda: MORNING + timedelta(seconds=link.now())
        envs.append(gym.make("scoutgym/RealPatrol-v0", port=link, driver=driver, **keywords))
        return envs[-1], device

    yield make
    for env in envs:
        env.close()


@pytest.mark.parametrize("driver", ["pioneer", "arduino"])
def test_the_button_reports_who_is_there(real, flat, driver):
    env, device = real(driver)
    observation, _ = env.reset()
    for goal, met in ((1, True), (0, False)):
        observation, reward, _, truncated, info = env.step(goal)
        assert (reward, info["met"], truncated) == (met, met, False) and not device.moving
        assert math.dist(device.world.pose[:2], flat.positions[goal]) < 0.7
    assert observation in env.observation_space and info["trips"] == 2
    assert make_policy("tracker", env).act(observation) in (1, 2)
    assert env.unwrapped.forecast([info["minutes"]]).argmax() == 1


def test_a_function_or_another_input_can_be_the_signal(real):
    for keywords, reward in (({"signal": lambda: False}, 0), ({"signal": 3, "active": "high"}, 1)):
        env, _ = real(**keywords)
        env.reset()
        assert env.step(1)[1] == reward
    with pytest.raises(ValueError, match="Pin 5 is not free"):
        real("arduino", signal=5)[0].reset()


def test_it_finds_itself_logs_its_visits_and_goes_home_when_the_hours_end(real, flat, tmp_path):
    env, device = real(hours="09:00-09:04", pose=None)
    with Scheduler(flat, tmp_path / "visits.csv", dwell=0, seed=0) as scheduler:
        assert work(env, scheduler)
    rows = [line.split(",") for line in (tmp_path / "visits.csv").read_text().splitlines()[1:]]
    assert len(rows) == env.unwrapped.trips > 2
    assert all(
        time < "2025-03-04T09:04:30" and met == "01"[node == "ward"] for time, node, met in rows
    )
    assert math.dist(device.world.pose[:2], flat.positions[0]) < 0.7 and not device.moving


def test_a_low_battery_calls_off_the_trip(real, flat, capsys):
    env, device = real(faults=Faults(low_battery=15), start="hall")
    with pytest.raises(typer.Exit):
        work(env, Scheduler(flat, dwell=0))
    assert "the battery is low" in capsys.readouterr().out and env.unwrapped.failed_trips == 0
    assert math.dist(device.world.pose[:2], flat.positions[0]) < 0.7


def test_in_another_building_it_stops(real, monkeypatch):
    monkeypatch.setattr(trips, "LONGEST_SEARCH", 4)
    env, device = real(world=FloorPlan(np.zeros((36, 22)), 0.1), pose=None)
    env.reset()
    with pytest.raises(LostError):
        env.step(1)
    assert not device.moving


@pytest.mark.parametrize("text", ["22:00-06:30", " 22 - 6.30", "22h00–0630", "22 to 06:30"])
def test_hours_over_midnight(text):
    hours = Hours.parse(text)
    times = [MORNING.replace(hour=hour, minute=30) for hour in (21, 22, 5, 6)]
    assert [hours.hold(time) for time in times] == [False, True, True, False]
    assert hours.next_start(MORNING) == MORNING.replace(hour=22)


@pytest.mark.parametrize("text", ["9", "9am-5pm", "9-5", "8:30-4:30", "09:00-25:00", "9-9", ""])
def test_bad_hours(text):
    with pytest.raises(ValueError, match="09:00-17:00"):
        Hours.parse(text)


@pytest.mark.parametrize(("hours", "days", "ends"), [("10:01-10:03", 2, 2), (None, 1, 1)])
def test_the_command_works_its_days(flat, tmp_path, monkeypatch, capsys, hours, days, ends):
    line = Line(device := make_emulator("pioneer", flat.map, start=(1.5, 2.5, 0.0)))
    make, slept = gym.make, []

    def now(zone):  # without hours, the first day passes as soon as a visit is logged
        leap = not hours and (tmp_path / "visits.csv").read_text().count("\n") > 1
        time = MORNING + timedelta(leap, device.now + 30 * len(slept))
        return time.replace(tzinfo=UTC).astimezone(zone) if zone else time

    monkeypatch.setattr(command, "datetime", SimpleNamespace(now=now))
    monkeypatch.setattr(command, "time", SimpleNamespace(sleep=slept.append))
    monkeypatch.setattr(
        gym, "make", lambda id, **own: make(id, **own | {"port": LockstepLink(line)})
    )
    context = SimpleNamespace(args=["--dwell", "0", *["--timezone", "Europe/Vienna"] * bool(hours)])
    command.patrol(context, "port", flat, tmp_path / "visits.csv", hours, days, headless=True)
    text, rows = capsys.readouterr().out, (tmp_path / "visits.csv").read_text().splitlines()[1:]
    assert text.count("The robot is back at hall") == ends
    assert ("Waiting until Wednesday 10:01" in text) == ("+01:00" in rows[0]) == bool(hours)
    assert {row[:10] for row in rows} == {f"2025-03-0{4 + day}" for day in range(days)}
    assert math.dist(device.world.pose[:2], flat.positions[0]) < 0.7 and not device.moving
