"""What subcommands share: common options, and an env's keywords as options."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

from typer import Option

from ..policies.foreign import import_object
from ..policies.registry import parse_value

Env = Annotated[str, Option(metavar="ID", help="The env.")]
Seed = Annotated[int, Option(metavar="N", help="The first episode's seed.")]
Jobs = Annotated[int | None, Option(metavar="N", help="Processes.  [default: one for each core]")]
Headless = Annotated[bool, Option("--headless", help="Open no window.")]

PORT = Option(metavar="DEVICE", help="/dev/ttyUSB0, COM3, or any pyserial URL.")
Driver = Annotated[str, Option(metavar="NAME", help="pioneer, arduino, or module:Class.")]
RobotSettings = Annotated[
    Path | None, Option(metavar="FILE", help="The robot's sizes, pins and speed caps.")
]
MapPose = Annotated[
    str | None,
    Option(metavar="X,Y,HEADING", help="In the map, with radians.  [default: it finds itself]"),
]

Log = Annotated[Path, Option(metavar="FILE", help="The visit log: new, or to go on with.")]
Task = Annotated[str, Option(metavar="NAME", help="care-site or home.")]
LivePolicy = Annotated[str, Option(metavar="NAME", help="Any but an oracle.")]
LiveSeed = Annotated[int | None, Option(metavar="N", help="For choices that repeat.")]

ENV_KEYWORDS = {"allow_extra_args": True, "ignore_unknown_options": True}
"""The `context_settings` of a subcommand that hands unknown options to `env_keywords`."""

_TEXT = {"world", "prior_map", "site", "presence", "start", "tag", "port"}
"""Keywords that name something, so that a file called 2024 is not read as a number."""


def env_keywords(arguments: Iterable[str]) -> dict[str, Any]:
    """Read `--world lab --coverage-goal=0.9 --position-control --no-reflex` as keywords."""
    keywords: dict[str, Any] = {}
    words, worlds = list(arguments), []
    while words:
        word = words.pop(0)
        if not word.startswith("--"):
            raise ValueError(
                f"Unexpected argument {word!r}. Write an env's keyword as --name VALUE, "
                "and repeat --policy for each policy."
            )
        flag, equals, text = word[2:].partition("=")
        name = flag.replace("-", "_")
        if not equals and words and not words[0].startswith("--"):
            equals, text = "=", words.pop(0)
        if equals:
            value = text if name in _TEXT else parse_value(text)
            while name == "world" and words and Path(words[0]).is_file():
                worlds.append(value)  # the shell has expanded a glob
                value = words.pop(0)
        elif name in _TEXT:
            raise ValueError(f"--{flag} needs a value.")
        else:
            name, value = name.removeprefix("no_"), not name.startswith("no_")
        if name == "world":
            worlds.append(value)
        elif name in keywords:
            raise ValueError(f"--{flag} is given twice. Give each of the env's keywords once.")
        elif name in ("odometry", "sonar") and isinstance(value, str) and "," in value:
            value = value.split(",")  # a range, such as default,harsh
        keywords[name] = value
    return keywords | ({"world": parse_worlds(worlds)} if worlds else {})


def parse_worlds(texts: Iterable[Any]) -> Any:
    """One world, or a list of several. A user's generator is written module:name."""
    worlds = [
        import_object(text)
        if re.fullmatch(r".{2,}:[A-Za-z_]\w*", text) and not Path(text).exists()
        else text
        for text in texts
    ]
    return worlds[0] if len(worlds) == 1 else worlds
