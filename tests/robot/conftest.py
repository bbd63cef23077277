import json
import math

import numpy as np
import pytest

from scoutgym.robot.arduino.driver import Arduino
from scoutgym.robot.arduino.emulator import ArduinoEmulator
from scoutgym.robot.arduino.settings import REFERENCE
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.robot.pioneer.driver import Pioneer
from scoutgym.robot.pioneer.emulator import PioneerEmulator
from scoutgym.robot.pioneer.models import PioneerSettings


class Room:
    """A body at the origin of an empty rectangle, whose sonars are exact rays."""

    def __init__(self, body, walls=(-1.5, -1.0, 3.0, 7.0), reach=5.0):
        self.body, self.walls, self.reach = body, walls, reach
        self.pose = (0.0, 0.0, 0.0)

    def move(self, turn, distance):
        x, y, heading = self.pose
        heading += turn
        room = self._ray(x, y, heading + math.pi * (distance < 0), self.body.radius)
        driven = math.copysign(min(abs(distance), max(room, 0)), distance)
        self.pose = (x + driven * math.cos(heading), y + driven * math.sin(heading), heading)
        return driven

    def ping(self):
        x, y, heading = self.pose
        cos, sin = math.cos(heading), math.sin(heading)
        ranges = [
            self._ray(x + cos * ahead - sin * left, y + sin * ahead + cos * left, heading + bearing)
            for ahead, left, bearing in self.body.sonar.mounts
        ]
        return np.array([reach if reach <= self.reach else math.inf for reach in ranges])

    def _ray(self, x, y, bearing, margin=0.0):
        west, south, east, north = self.walls
        cos, sin = math.cos(bearing) or 1e-12, math.sin(bearing) or 1e-12
        across = (east - margin if cos > 0 else west + margin) - x
        along = (north - margin if sin > 0 else south + margin) - y
        return min(across / cos, along / sin)


@pytest.fixture
def emulator():
    """Make a driver's emulator in a `Room`."""

    def make(driver, settings=None, discs=None, walls=(-1.5, -1.0, 3.0, 7.0), **options):
        if driver == "arduino":
            settings = settings or REFERENCE
            return ArduinoEmulator(Room(settings.body(), walls), settings, **options)
        settings = settings or PioneerSettings()
        body = settings.body_of(settings.model_of(settings.model or "p3dx-sh"), discs)
        return PioneerEmulator(Room(body, walls), settings)

    return make


@pytest.fixture
def connect():
    """Connect the matching driver to an emulator, through pyserial, on the emulator's clock."""
    robots = []

    def make(device, settings=None, faults=None, start=True, **options):
        link = LockstepLink(Line(device, faults), **options)
        driver = Arduino if isinstance(device, ArduinoEmulator) else Pioneer
        robots.append(robot := driver(link, settings))
        if start:
            robot.start()
        return robot

    yield make
    for robot in robots:
        robot.close()


@pytest.fixture
def recording(data):
    """The rows of a recorded conversation."""
    return lambda name: list(map(json.loads, data(f"serial/{name}.jsonl").read_text().splitlines()))
