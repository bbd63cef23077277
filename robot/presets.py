"""The bodies that the simulator offers by name."""

from .body import COLUMBUS, Body

BODIES: dict[str, Body] = {"columbus": COLUMBUS}
