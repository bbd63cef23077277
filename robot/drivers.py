"""The drivers, and their emulators, by name."""

from .arduino.driver import Arduino
from .base import Robot
from .pioneer.driver import Pioneer

DRIVERS: dict[str, type[Robot]] = {"pioneer": Pioneer, "arduino": Arduino}
