"""`scoutgym schedule`."""

import json
import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Option

from ..envs.common.checks import check_choice
from ..envs.common.files import atomic
from .options import LivePolicy, LiveSeed, Log, Task, env_keywords

if TYPE_CHECKING:
    from ..policies import Scheduler

MAX_LINE = 100_000


def schedule(
    context: typer.Context,
    site: Annotated[str, Option(metavar="FILE", help="A site file, home or care-site.")],
    log: Log,
    task: Task = "care-site",
    policy: LivePolicy = "tracker",
    seed: LiveSeed = None,
    plan: Annotated[bool, Option("--plan", help="Show the coming day, and end.")] = False,
    time: Annotated[str | None, Option(metavar="ISO", help="When the plan starts.")] = None,
    at: Annotated[str | None, Option(metavar="NODE", help="Where the plan starts.")] = None,
    hours: Annotated[float, Option(metavar="N", help="The plan's length.")] = 24,
    out: Annotated[Path, Option(metavar="FILE", help="The plan's picture.")] = Path("plan.png"),
) -> None:
    """Tell a robot where to go next, and learn from what it finds.

    \b
    It answers each line of JSON on standard input with one on standard output:
      {"at": "hall"}                 ->  {"next": "ward"}
      {"node": "ward", "met": true}  ->  {"next": "hall", "recorded": true}
      {"node": "hall", "met": null}      the trip failed

    A line may give its "time". Any other option is a keyword of Scheduler, such as --timezone.
    """
    from ..policies import Scheduler

    if not plan and (time, at) != (None, None):
        raise ValueError("--time and --at belong to --plan. Without it, give them in each line.")
    start, keywords = _time(time), env_keywords(context.args)
    keywords.setdefault("read_only", plan)
    with Scheduler(site, log, task, policy, seed, **keywords) as scheduler:
        if plan:
            _show(scheduler.plan(start, at, hours), out)
            return
        for line in sys.stdin.buffer:
            if line.strip():
                print(json.dumps(answer(scheduler, line)), flush=True)


def answer(scheduler: "Scheduler", line: bytes) -> dict[str, Any]:
    """The reply to one request. It has `recorded` only if a visit went into the log."""
    reply: dict[str, Any] = {}
    try:
        request = json.loads(line) if len(line) <= MAX_LINE else None
        if not isinstance(request, dict):
            raise ValueError('Send one short JSON object a line, such as {"at": "hall"}.')
        for key in request:
            check_choice("key", key, ("time", "at", "node", "met"))
        if ("node" in request) != ("met" in request):
            raise ValueError("A visit needs both node and met: true, false, or null if it failed.")
        time = _time(request.get("time"))
        if "node" in request:
            scheduler.record(time, request["node"], request["met"])
            reply["recorded"] = True
        return {"next": scheduler.choose(time, request.get("at"))} | reply
    except (ValueError, OSError, RecursionError) as error:
        prefix = "This is not JSON: " * isinstance(error, json.JSONDecodeError)
        return {"error": f"{prefix}{error}"} | reply


def _time(given: Any) -> datetime | None:
    try:
        if type(given) in (int, float):
            return datetime.fromtimestamp(given, UTC)
        return None if given is None else datetime.fromisoformat(given)
    except (TypeError, ValueError, OverflowError, OSError):
        raise ValueError(
            f"Cannot read the time {given!r}. Write 2024-03-31T08:15:00+02:00, or Unix seconds."
        ) from None


def _show(plan: Any, out: Path) -> None:
    with atomic(out) as scratch:
        plan.plot().savefig(scratch, dpi=110)
    table = plan.table().astype(str)
    widths = [max(len(name), *map(len, table[name])) for name in table]
    for row in [table.columns, *table.to_numpy()]:
        cells = zip(row, "<>><<", widths, strict=True)
        print("  ".join(f"{cell:{side}{width}}" for cell, side, width in cells).rstrip())
    print(f"\nThe route is the one if no visit brings news. The picture is in {out}.")
