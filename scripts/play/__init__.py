"""`scoutgym play`."""

import sys
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from ...envs.common.checks import check_number
from ...policies.env_registry import make_env, simulated_id
from ..options import Env, Headless, Seed, env_keywords


def play(
    context: typer.Context,
    env: Env = "SonarExplore-v0",
    policy: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="A baseline, module:name, or a trained agent's folder.  [default: the keyboard]",
        ),
    ] = None,
    seed: Seed = 0,
    steps: Annotated[int | None, Option(metavar="N", help="Stop after this many steps.")] = None,
    fps: Annotated[float, Option(metavar="N", help="Steps, or a GIF's frames, a second.")] = 15,
    paused: Annotated[bool, Option("--paused", help="Start paused.")] = False,
    record: Annotated[
        Path | None, Option(metavar="FILE.gif", help="Record the episode, and stop at its end.")
    ] = None,
    frames: Annotated[
        int, Option(metavar="N", help="The most frames to record. Longer runs are sped up.")
    ] = 200,
    headless: Headless = False,
) -> None:
    """Watch a policy, or steer the robot yourself.

    The window lists the keys. Any other option is a keyword of the env: --world lab --people 3.
    --start X,Y,HEADING places a sonar robot.
    """
    from ...envs.common.canvas import has_display
    from .playback import Playback, watch
    from .recording import Recording

    check_number("--seed", seed, 0)
    check_number("--fps", fps, 0.1, 1000)
    check_number("--frames", frames, 2, 2000)
    if steps is not None:
        check_number("--steps", steps, 0)
    name = simulated_id(env)
    windowed = not headless and has_display()
    if policy is None and not windowed:
        raise ValueError("There is no window to take the keyboard. Give a --policy.")
    if not (windowed or headless):
        print("There is no display, so no window opens.", file=sys.stderr)

    with ExitStack() as stack:
        keywords = env_keywords(context.args)
        made = stack.enter_context(make_env(name, render_mode="rgb_array", **keywords))
        recording = None if record is None else Recording(record, fps, frames)
        playback = Playback(made, policy, seed, steps, recording)
        stack.callback(playback.finish)  # an interrupted run keeps its recording
        if windowed:
            watch(playback, fps, paused)
        while not (windowed or playback.over):
            playback.advance()
