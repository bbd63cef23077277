"""The agents that come with scoutgym, as attributes. docs/training.md has each one's command."""

from functools import cache
from pathlib import Path

from .agent import Agent, load_agent

FOLDER = Path(__file__).with_name("agents")
NAMES = ("home", "care_site", "explore", "waypoint")


@cache
def __getattr__(name: str) -> Agent:
    if name not in NAMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return load_agent(FOLDER / name)
