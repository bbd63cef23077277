"""`scoutgym emulate`: serve a robot's protocol, backed by the simulated world."""

import os
import sys
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from .options import RobotSettings, env_keywords


def emulate(
    context: typer.Context,
    driver: Annotated[str, typer.Option(metavar="NAME", help="pioneer or arduino.")] = "pioneer",
    settings: RobotSettings = None,
    tcp: Annotated[
        int | None,
        typer.Option(metavar="N", help="Serve this port of 127.0.0.1 (0: any), not a terminal."),
    ] = None,
    speed: Annotated[
        float, typer.Option(metavar="N", help="How many times faster its clock runs.")
    ] = 1.0,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="Of the world, the start and the faults.")
    ] = 0,
    fault: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Repeat for more. Chances: flip, drop, insert (a byte), split, delay "
            "(a message). Seconds on its clock: longest_delay, restart, unplug, deaf, mute, "
            "motors_off, stop_button, sonar_off, left_encoder_off, right_encoder_off, low_battery. "
            "The power (to 254) that an Arduino robot's motors need to start: friction.",
        ),
    ] = None,
    baud: Annotated[
        int | None,
        typer.Option(metavar="N", help="Garble a host that opens the terminal at another rate."),
    ] = None,
    trace: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write the true pose to this CSV file, as it moves."),
    ] = None,
) -> None:
    """Pretend to be a robot, until Ctrl-C. The first line printed is the port to connect to.

    Choose the building with --world (default office), and the start with --start X,Y,HEADING.
    --odometry drift lets the wheels slip, and --sonar harsh or ray changes the sonar.
    Simulated visitors press the button that `scoutgym patrol` reads.
    """
    from ..envs.common.checks import check_keywords, check_number
    from ..envs.patrol.visitors import visitors_in
    from ..envs.sonar.emulated import make_emulator
    from ..robot.emulation.line import Faults, Line
    from ..robot.emulation.ports import SocketPort, TerminalPort
    from ..robot.emulation.server import Server, Trace

    check_number("--speed", speed, 0.01, 1000)
    faults = env_keywords(f"--{each}" for each in fault or [])
    check_keywords(faults, Faults, kind="fault")
    on_terminal = tcp is None and os.name == "posix"
    if baud and not on_terminal:
        raise ValueError("A socket has no baud rate. Leave out --baud or --tcp.")
    line_faults = Faults(**faults)
    device: Any = make_emulator(driver, settings=settings, seed=seed, **env_keywords(context.args))
    device.has_visitor = visitors_in(device.world.building.plan, seed)
    with ExitStack() as stack, suppress(KeyboardInterrupt):
        watch = Trace(stack.enter_context(trace.open("w", buffering=1))) if trace else None
        port = TerminalPort(baud) if on_terminal else SocketPort(tcp or 0)
        server = stack.enter_context(closing(Server(Line(device, line_faults, seed), port)))
        print(port.name, flush=True)
        if sys.stderr.isatty():
            hint = f"scoutgym rollout --port {port.name} --driver {driver} --out run"
            print(f"In another terminal: {hint}", file=sys.stderr)
        for _ in server.serve(speed):
            if watch:
                watch.note(device)
