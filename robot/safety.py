"""Stopping every open robot on Ctrl-C, SIGTERM, SIGHUP and interpreter exit.

Nothing here runs in the background: if the program hangs, the robot's watchdog must bite.
"""

import atexit
import os
import signal
import threading
import weakref
from collections.abc import Callable
from types import FrameType
from typing import Any, Protocol

_SIGNALS = [
    getattr(signal, name) for name in ("SIGINT", "SIGTERM", "SIGHUP") if hasattr(signal, name)
]


class Stoppable(Protocol):
    """What the handlers need of a robot."""

    interrupted: bool
    thread: threading.Thread

    def stop(self) -> None: ...
    def close(self) -> None: ...


_robots: weakref.WeakSet[Stoppable] = weakref.WeakSet()


class _Handler:
    """Stops the robots, then does whatever the signal did before."""

    def __init__(self, previous: Callable[[int, FrameType | None], Any] | int) -> None:
        self.previous = previous

    def __call__(self, number: int, frame: FrameType | None) -> None:
        # A second Ctrl-C can break into this loop, but then it runs the whole loop itself.
        robots = list(_robots)
        for robot in robots:
            robot.interrupted = True
            robot.stop()
        if not callable(self.previous):
            _close_all()
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
            return
        try:
            self.previous(number, frame)
        except BaseException:
            # The exception ends a move of this thread. Other threads learn from the flag alone.
            for robot in robots:
                robot.interrupted = robot.thread is not threading.current_thread()
            raise


def protect(robot: Stoppable) -> None:
    """Stop `robot` on a signal, and close it at exit.

    Python lets only the main thread set handlers. Called from another, this covers the exit,
    and signals only while the main thread has a robot open too.
    """
    _robots.add(robot)
    if threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            previous = signal.getsignal(number)
            if previous not in (None, signal.SIG_IGN) and not isinstance(previous, _Handler):
                signal.signal(number, _Handler(previous))


def release(robot: Stoppable) -> None:
    """Undo `protect`. The last robot to go puts the earlier handlers back."""
    _robots.discard(robot)
    if not _robots and threading.current_thread() is threading.main_thread():
        for number in _SIGNALS:
            if isinstance(handler := signal.getsignal(number), _Handler):
                signal.signal(number, handler.previous)


@atexit.register
def _close_all() -> None:
    for robot in list(_robots):
        robot.close()


if hasattr(os, "register_at_fork"):
    # A worker that ends must not stop its parent's robot.
    os.register_at_fork(after_in_child=_robots.clear)
