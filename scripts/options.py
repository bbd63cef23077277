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

ENV_KEYWORDS = {"allow_extra_args": True, "ignore_unknown_options": True}
"""The `context_settings` of a subcommand that hands unknown options to `env_keywords`."""

_TEXT = {"world", "site", "presence", "start", "tag", "port"}
"""Keywords that name something, so that a file called 2024 is not read as a number."""


def env_keywords(arguments: Iterable[str]) -> dict[str, Any]:
    """Read `--world lab --coverage-goal=0.9 --position-control --no-reflex` as keywords."""
    keywords: dict[str, Any] = {}
    words = list(arguments)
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
        elif name in _TEXT:
            raise ValueError(f"--{flag} needs a value.")
        else:
            name, value = name.removeprefix("no_"), not name.startswith("no_")
        if name in keywords:
            raise ValueError(f"--{flag} is given twice. Give each of the env's keywords once.")
        keywords[name] = value
    world = keywords.get("world", "")
    if re.fullmatch(r".{2,}:[A-Za-z_]\w*", world) and not Path(world).exists():
        keywords["world"] = import_object(world)  # a user's generator, as module:name
    return keywords
