"""The `scoutgym` command. Subcommands import what is heavy inside their function."""

import os
import sys
import traceback

import gymnasium as gym
import typer

from ..policies.base import PolicyError
from .benchmark import benchmark
from .compare import compare
from .emulate import emulate
from .options import ENV_KEYWORDS
from .patrol import patrol
from .play import play
from .record import record
from .reproduce import reproduce
from .rollout import rollout
from .schedule import schedule
from .site import site
from .train import train

BAD_INPUT = (ValueError, TypeError, OSError, ModuleNotFoundError, gym.error.Error)

# Plain help: rich's formatting would take longer to import than all the rest.
app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (compare, play, record, train, rollout, patrol, emulate, schedule):
    app.command(context_settings=ENV_KEYWORDS)(command)
app.command()(site)
app.command()(reproduce)
app.command()(benchmark)


@app.callback()
def scoutgym() -> None:
    """Gymnasium environments for robots that explore."""


def main(arguments: list[str] | None = None) -> None:
    """Run a subcommand. Bad input gets a message, or with SCOUTGYM_DEBUG=1 a traceback."""
    try:
        app(arguments, prog_name="scoutgym")
    except BAD_INPUT as error:
        if os.environ.get("SCOUTGYM_DEBUG"):
            raise
        # gym.make appends the whole call to the message of a TypeError.
        message = str(error).partition(" was raised from the environment creator")[0]
        print("Error:", message, *getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(2)
    except PolicyError as error:
        traceback.print_exception(error.__cause__)  # the policy's own frames, without ours
        print("Error:", error, *getattr(error, "__notes__", ()), file=sys.stderr)
        sys.exit(1)
