"""`scoutgym patrol`."""

import time
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import gymnasium as gym
import typer
from typer import Option

from ..envs.common.checks import check_number
from . import options

if TYPE_CHECKING:
    from ..policies import Scheduler

_SHARED = ("order", "dwell", "staying", "start", "timezone")  # by the scheduler and the env


def patrol(
    context: typer.Context,
    port: Annotated[str, options.PORT],
    site: Annotated[Path, Option(metavar="FILE", help="What `scoutgym site` wrote.")],
    log: options.Log,
    hours: Annotated[
        str | None, Option(metavar="HH:MM-HH:MM", help="When to patrol.  [default: always]")
    ] = None,
    days: Annotated[
        int | None,
        Option(metavar="N", help="How many days to work.  [default: 1 with --hours, or a year]"),
    ] = None,
    driver: options.Driver = "pioneer",
    settings: options.RobotSettings = None,
    pose: options.MapPose = None,
    signal: Annotated[
        str | None,
        Option(
            metavar="INPUT",
            help="What reports an interaction: a digital input's number, key for Enter, or "
            "module:function.  [default: input 0 of a Pioneer, pin 11 of an Arduino]",
        ),
    ] = None,
    task: options.Task = "care-site",
    policy: options.LivePolicy = "tracker",
    seed: options.LiveSeed = None,
    headless: options.Headless = False,
) -> None:
    """Send a robot to look for people, and learn when to go where. Ctrl-C stops it.

    It drives back to the site's start when the hours end or the battery is low. Run it again with
    the same log to carry on.

    Any other option is a keyword of RealPatrol-v0: --dwell 1, --active high, --speed 0.2.
    """
    from ..envs.common.canvas import has_display
    from ..envs.interaction.loaders.times import find_zone
    from ..envs.interaction.rules import DAY
    from ..envs.patrol.base import mapped_site
    from ..envs.patrol.hours import Hours
    from ..policies import Scheduler
    from ..policies.foreign import import_object

    if days is not None:
        check_number("--days", days, 1, whole=True)
    keywords, shift = options.env_keywords(context.args), Hours.parse(hours)
    if shift.minutes == DAY:  # one long shift
        keywords["days"], days = days, 1
    stops = mapped_site(site, keywords.pop("tag", None))
    shared = {name: keywords[name] for name in _SHARED if name in keywords}
    shared |= {"dayfirst": keywords.pop("dayfirst", None)}
    if signal and signal != "key":
        keywords["signal"] = import_object(signal) if ":" in signal else _number(signal)
    keywords = {"signal": signal, "site": stops, "task": task, "hours": hours} | keywords
    keywords |= {"port": port, "driver": driver, "settings": settings, "pose": pose}
    keywords["clock"] = now = partial(datetime.now, find_zone(keywords.get("timezone")))
    keywords["render_mode"] = "human" if not headless and has_display() else None
    with Scheduler(stops, log, task, policy, seed, **shared) as scheduler:
        for _ in range(days or 1):
            if not shift.hold(now()):
                gym.make("scoutgym/RealPatrol-v0", **keywords).close()  # refuse bad input now
                print(f"Waiting until {shift.next_start(now()):%A %H:%M}.", flush=True)
            while not shift.hold(now()):
                time.sleep(1)
            with gym.make("scoutgym/RealPatrol-v0", **keywords) as env:
                if not work(env, scheduler):
                    return
            keywords["pose"] = None


def work(env: gym.Env[Any, Any], scheduler: "Scheduler") -> bool:
    """Patrol until the robot has gone home. Says whether it may go on another day."""
    real: Any = env.unwrapped
    names = real.site.names

    def record(node: int, clock: datetime, met: bool | None) -> None:
        scheduler.record(clock, names[node], met)
        outcome = "the trip failed" if met is None else "met someone" if met else "nobody"
        print(f"{clock:%a %H:%M:%S}  {names[node]}: {outcome}", flush=True)

    real.on_visit = record
    _, info = env.reset()
    print(f"{real.sonar.robot.model} is on patrol. Ctrl-C stops it.", flush=True)
    while "ended" not in info:
        info = env.step(names.index(scheduler.choose(real.clock(), names[real.node])))[-1]
        if real.render_mode and real.viewer.canvas.dismissed:
            return False
    print(
        f"The patrol has ended: {info['ended']}. Trips: {info['trips']}, of which "
        f"{info['failed_trips']} failed. Interactions: {info['interactions']}. The robot "
        f"{'is back at' if info['is_home'] else 'could not get back to'} {names[real.site.start]}.",
        flush=True,
    )
    if "battery" in info["ended"] or not info["is_home"]:
        raise typer.Exit(1)
    return True


def _number(signal: str) -> int:
    if not signal.isdecimal():
        raise ValueError(f"--signal is an input's number, key or module:function, not {signal!r}.")
    return int(signal)
