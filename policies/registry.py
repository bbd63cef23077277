"""Policies and scorecards by name. Each is imported on first use."""

import ast
import os
import re
from pkgutil import resolve_name
from typing import Any

import gymnasium as gym

from ..envs.common.checks import check_choice, unknown
from .base import Policy
from .evaluation.scorecards.base import Scorecard
from .foreign import build, import_object

_INTERACTION = {
    "greedy": "interaction.greedy:Greedy",
    "monte-carlo": "interaction.greedy:MonteCarlo",
    "horizon": "interaction.horizon:Horizon",
    "random": "interaction.greedy:RandomWalk",
    "oracle": "interaction.oracles:Oracle",
    "super-oracle": "interaction.oracles:SuperOracle",
    "tracker": "interaction.tracker:Tracker",
}

POLICIES: dict[str, dict[str, str]] = {
    "explore": {
        "dp": "sonar.dp:DynamicProgramming",
        "frontier": "sonar.frontier:Frontier",
        "lookahead": "sonar.lookahead:Lookahead",
        "tour": "sonar.tour:Tour",
        "random": "sonar.random:RandomWalk",
        "ppo": "training.shipped:explore",
        "ppo-waypoint": "training.shipped:waypoint",
    },
    "team": {
        "assign": "team.assign:Assign",
        "independent": "team.independent:Independent",
    },
    "navigate": {
        "dp": "sonar.navigator:Navigator",
        "random": "sonar.random:RandomWalk",
    },
    "home": _INTERACTION | {"ppo": "training.shipped:home"},
    "care-site": _INTERACTION | {"ppo": "training.shipped:care_site"},
}
"""For each task, each policy's class or trained agent, relative to this package."""

POLICIES["team"] |= {
    name: f"team.independent:EXPLORERS.{name.replace('-', '_')}"
    for name in POLICIES["explore"]
    if name != "tour"
}

LINE_UPS: dict[str, tuple[str, ...]] = {
    "explore": ("dp", "frontier", "lookahead", "random"),
    "team": ("frontier", "assign", "dp"),
    "navigate": ("dp", "random"),
    "home": (
        *("tracker", "greedy", "greedy,stay=true", "greedy,utility=exploration"),
        *("monte-carlo", "monte-carlo,stay=true", "random", "random,stay=true"),
        *("oracle", "super-oracle"),
    ),
    "care-site": (
        *("tracker", "horizon,utility=artificial", "horizon", "greedy", "greedy,per_minute=true"),
        *("monte-carlo", "random", "oracle"),
    ),
}
"""What `compare` runs unless told otherwise, in the form that `parse_policy` reads."""

SONAR_TASKS = ("explore", "navigate", "team")

SCORECARDS = {
    "explore": "evaluation.scorecards.sonar:ExploreScorecard",
    "team": "evaluation.scorecards.team:TeamScorecard",
    "navigate": "evaluation.scorecards.sonar:NavigateScorecard",
    "home": "evaluation.scorecards.interaction:InteractionScorecard",
    "care-site": "evaluation.scorecards.interaction:InteractionScorecard",
}


def make_policy(
    name: Any, env: gym.Env[Any, Any], seed: int | None = None, **options: Any
) -> Policy:
    """A policy that takes the observations of the plain `env` and gives its actions.

    `name` is a baseline's name, a trained agent's folder, or `module:name` or `file.py:name` for
    your own, with or without options: "monte-carlo,stay=true".

    From Python it can also be the object itself: a `Policy` class, a function of the env that makes
    a policy, or a model with Stable-Baselines3's `predict`.
    """
    source, written = resolve_policy(name, task_of(env))
    return build(source, env, seed, written | options)


def resolve_policy(given: Any, task: str) -> tuple[Any, dict[str, Any]]:
    """The class, factory or model that `given` stands for, and the options written with it."""
    if isinstance(given, os.PathLike):
        return _find(os.fspath(given), task), {}
    if not isinstance(given, str):
        return given, {}
    name, options = parse_policy(given)
    return _find(name, task), options


def _find(name: str, task: str) -> Any:
    """What `build` can make the policy called `name` from."""
    if name in POLICIES[task]:
        return resolve_name(f"{__package__}.{POLICIES[task][name]}")
    if name and os.path.isdir(os.path.expanduser(name)):  # noqa: PTH111, PTH112 (Path refuses long text)
        from .training.agent import load_agent

        return load_agent(name)
    if ":" in name:
        return import_object(name)
    raise ValueError(
        f"{unknown('policy', name, POLICIES[task])} Give your own as module:name, "
        "or as the folder that `scoutgym train` wrote."
    )


def scorecard_class(task: str) -> type[Scorecard]:
    """The scorecard of a task."""
    return resolve_name(f"{__package__}.{SCORECARDS[task]}")


def task_of(env: gym.Env[Any, Any]) -> str:
    """Which policies and which scorecard suit `env`."""
    task: Any = getattr(env.unwrapped, "task", None)
    check_choice(f"task of {type(env.unwrapped).__name__}", task, POLICIES)
    return task


def split_policies(text: str) -> list[str]:
    """Split "dp,greedy,stay=true" into "dp" and "greedy,stay=true"."""
    policies: list[str] = []
    for piece in _pieces(text):
        if policies and "=" in piece:
            policies[-1] += f",{piece}"
        else:
            policies.append(piece)
    return policies


def parse_policy(text: str) -> tuple[str, dict[str, Any]]:
    """The name and the options in "horizon,utility=artificial,minutes=30"."""
    name, *written = _pieces(text) or [""]
    options = {}
    for option in written:
        key, equals, value = option.partition("=")
        if not equals:
            raise ValueError(f"Write the option {option!r} of {name!r} as {option}=VALUE.")
        options[key.strip().replace("-", "_")] = parse_value(value.strip())
    return name, options


def parse_value(text: str) -> Any:
    """A number, true, false, none or a list of numbers; anything else stays text."""
    constants = {"true": True, "false": False, "none": None}
    if text.lower() in constants:
        return constants[text.lower()]
    try:
        return ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, MemoryError, RecursionError):
        return text


def _pieces(text: str) -> list[str]:
    """Split at the commas outside brackets."""
    return [piece.strip() for piece in re.split(r",(?![^\[(]*[\])])", text) if piece.strip()]
