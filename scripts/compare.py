"""`scoutgym compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from .options import Jobs, env_keywords


def compare(
    context: typer.Context,
    env: Annotated[
        list[str] | None,
        Option(metavar="ID", help="The env, such as SonarExplore-v0. Can be repeated."),
    ] = None,
    policy: Annotated[
        list[str] | None,
        Option(
            metavar="NAME",
            help="A baseline, or module:name for your own, with any options: greedy,stay=true. "
            "Can be repeated. Differences are shown from the first.  [default: the baselines]",
        ),
    ] = None,
    suite: Annotated[
        str | None,
        Option(
            metavar="NAME", help="real: the fixed benchmark of real buildings, with its scores."
        ),
    ] = None,
    episodes: Annotated[
        int | None,
        Option(
            metavar="N", help="Episodes for each policy.  [default: 10, or whole rounds of a set]"
        ),
    ] = None,
    seed: Annotated[
        int | None, Option(metavar="N", help="The first episode's seed.  [default: 0]")
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="FOLDER",
            help="Where results.csv and report.html go. A run resumes from what is there.  "
            "[default: under results/, named after the settings]",
        ),
    ] = None,
    figures: Annotated[
        Path | None,
        Option(
            metavar="FOLDER", help="Also write PDF and SVG figures, and LaTeX and Markdown tables."
        ),
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
) -> None:
    """Run policies on the same seeds, and report how they did.

    With no options it runs the baselines of both halves of the suite. Any other option is a
    keyword of the env: --world lab --coverage-goal 0.9 --position-control. --world can be a set
    of plans, and can be repeated. --start X,Y,HEADING places a sonar robot in every episode.
    For a team, --robots 1,2,4 compares those sizes.
    """
    from .. import policies

    try:
        where = {"out": out, "figures": figures, "jobs": jobs, "scheduler": scheduler}
        where |= env_keywords(context.args)
        policies.compare(env, policy, suite=suite, episodes=episodes, seed=seed, **where)
    except (TypeError, ValueError) as error:
        if not (env or suite) and str(error).startswith(
            ("Got an unexpected keyword", "Unknown policy")
        ):
            error.add_note("That is for SonarExplore-v0: choose another env with --env.")
        raise
