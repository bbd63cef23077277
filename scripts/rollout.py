"""`scoutgym rollout`."""

import math
import sys
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import gymnasium as gym
import typer
from typer import Option

from .options import PORT, Driver, Headless, MapPose, RobotSettings, env_keywords


class _Choices(NamedTuple):
    """The options that are not the env's."""

    policy: str
    seed: int
    out: Path | None
    headless: bool
    keep_going: bool
    resume: Path | None


def rollout(
    context: typer.Context,
    port: Annotated[str | None, PORT] = None,
    driver: Driver = "pioneer",
    settings: RobotSettings = None,
    policy: Annotated[
        str, Option(metavar="NAME", help="A baseline, module:name, or a trained agent's folder.")
    ] = "dp",
    out: Annotated[
        Path | None,
        Option(metavar="FOLDER", help="For the steps and the map.  [default: a new one in runs/]"),
    ] = None,
    prior_map: Annotated[
        str | None, Option("--map", "--prior-map", metavar="FILE", help="A ROS map to localise in.")
    ] = None,
    start: MapPose = None,
    goal: Annotated[
        str | None, Option(metavar="X,Y", help="Go there, in the map or else from the start.")
    ] = None,
    resume: Annotated[
        Path | None, Option(metavar="FOLDER", help="Find the robot in this run's map, and go on.")
    ] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Stop after this many.")] = None,
    keep_going: Annotated[
        bool, Option("--keep-going", help="Do not stop when nothing is left to explore.")
    ] = False,
    seed: Annotated[int, Option(metavar="N", min=0, help="The policy's seed.")] = 0,
    headless: Headless = False,
    check: Annotated[
        bool, Option("--check", help="Print the model, battery and ranges. Nothing moves.")
    ] = False,
    replay: Annotated[
        Path | None, Option(metavar="FOLDER", help="Rebuild a run's map, without the robot.")
    ] = None,
) -> None:
    """Run a policy on a real or emulated robot, until nothing is left to explore or it arrives.

    Ctrl-C, or closing the window, stops it sooner. It exits with 1 if the robot stays lost, or
    does not arrive.

    Any other option is a keyword of RealRobot-v0: --speed 0.2, --no-position-control.
    """
    keywords = env_keywords(context.args)
    places = {"prior_map": prior_map, "start": start, "goal": goal}
    keywords |= {name: value for name, value in places.items() if value is not None and not check}
    if replay and (port or check or resume):
        raise ValueError("--replay needs no robot. Leave out --port, --check and --resume.")
    if resume and prior_map:
        raise ValueError("--resume takes the run's own map. Leave out --map.")
    if replay:
        _replay(replay, out, keywords)
    elif port is None:
        raise ValueError("Give the robot's --port. Without a robot, `scoutgym emulate` prints one.")
    elif check:
        _check(port, driver, settings, keywords)
    else:
        keywords |= {"port": port, "driver": driver, "settings": settings}
        keywords |= {} if steps is None else {"max_steps": steps}
        _run(keywords, _Choices(policy, seed, out, headless, keep_going, resume))


def _check(port: str, driver: str, settings: Path | None, keywords: dict[str, Any]) -> None:
    from ..envs.sonar.real.drivers import driver_class, robot_settings

    with driver_class(driver)(port, robot_settings(driver, settings, **keywords)) as robot:
        ranges = robot.ping()
    print(f"Model: {robot.model}")
    print("Battery:", "not reported" if robot.battery is None else f"{robot.battery:.1f} V")
    print("Bearing  Range   (counter-clockwise from straight ahead; from each transducer)")
    for (_, _, bearing), echo in zip(robot.body.sonar.mounts, ranges, strict=True):
        words = "no reading" if math.isnan(echo) else "no echo" if echo == math.inf else ""
        degrees = math.remainder(math.degrees(bearing), 360)
        print(f"{degrees:6.0f}°  {words or f'{echo:.2f} m'}")


def _run(keywords: dict[str, Any], run: _Choices) -> None:
    from dataclasses import replace
    from datetime import datetime

    from ..envs.common.canvas import has_display
    from ..envs.sonar.real.recordings import MAP, check_unused, recorded
    from ..policies.episode import play_out
    from ..policies.registry import make_policy
    from ..policies.sonar.ending import Ending
    from ..wrappers.rollout import RecordRollout, ResumeRollout

    if run.resume:
        kept = replace(recorded(run.resume)[1], prior_map=None, start=None, goal=None)
        start, keywords = keywords.get("start"), vars(kept) | keywords | {"start": None}
        record = partial(ResumeRollout, source=run.resume, folder=run.out, start=start)
    else:
        check_unused(out := run.out or Path("runs", f"rollout-{datetime.now():%Y%m%d-%H%M%S}"))
        record = partial(RecordRollout, folder=out)
    mode = "human" if not run.headless and has_display() else None
    with ExitStack() as stack:
        env = stack.enter_context(gym.make("scoutgym/RealRobot-v0", render_mode=mode, **keywords))
        real: Any = env.unwrapped
        agent = make_policy(run.policy, env, run.seed)
        env = record(env)
        observation, info = env.reset(seed=run.seed)
        ending = Ending(real.belief_view)
        print(f"{real.robot.model} is starting. Ctrl-C stops it.", flush=True)
        stack.callback(lambda: print(f"Steps: {real.steps}. Map: {env.folder / MAP}"))
        for step in play_out(env, agent, observation):
            info = step.info
            print(_progress(real, info), flush=True)
            if real.viewer and real.viewer.canvas.dismissed:
                return
            is_exploring = real.task == "explore" and not info.get("lost")
            if is_exploring and not run.keep_going and (reason := ending.reason()):
                print(reason)
                break
        _conclude(info)


def _conclude(info: dict[str, Any]) -> None:
    if info.get("lost"):
        print(
            "The robot is lost, and has stopped: what it hears fits no one place in the map. "
            "Check that the map is of this floor, and give --start.",
            file=sys.stderr,
        )
    elif "is_success" in info:
        print("Arrived." if info["is_success"] else "The robot has not reached the goal.")
    if info.get("lost") or not info.get("is_success", True):
        raise typer.Exit(1)


def _progress(env: Any, info: dict[str, Any]) -> str:
    x, y, heading = env.map_pose or env.belief.pose
    place = f"x {x:6.2f} m  y {y:6.2f} m  heading {math.degrees(heading):4.0f}°"
    place = "lost: looking for itself in the map" if info.get("lost") else place
    battery = f"  {info['battery']:.1f} V" if "battery" in info else ""
    return (
        f"step {env.steps:4d}  {place}  "
        f"driven {info['distance']:.1f} m  collisions {info['collisions']}{battery}"
    )


def _replay(folder: Path, out: Path | None, keywords: dict[str, Any]) -> None:
    from ..envs.sonar.real.recordings import MAP, check_unused
    from ..wrappers.rollout import replay

    if out:
        check_unused(out)
    env = replay(folder, **keywords)
    path = out / MAP if out else (folder if folder.is_dir() else folder.parent) / "replayed.yaml"
    env.save_map(path)
    print(f"Steps: {env.steps}. Map: {path}")
