"""Checks of users' input. Each error names the cause and the valid choices."""

import inspect
import math
import shlex
import sys
from collections.abc import Callable, Collection, Iterable
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral, Real
from typing import Any

import numpy as np


def unknown(kind: str, given: object, choices: Iterable[object]) -> str:
    """The message for a name that is not among `choices`."""
    return f"Unknown {kind} {given!r}.{_advice(given, choices)}"


def _advice(given: object, choices: Iterable[object]) -> str:
    names = [str(choice) for choice in choices]
    close = get_close_matches(str(given), names, n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    listed = ", ".join(names[:40]) + (", …" if len(names) > 40 else "")
    return f"{hint} Choose from: {listed or '(none)'}."


def check_choice(kind: str, given: object, choices: Collection[str]) -> None:
    """Refuse a name that is not among `choices`."""
    if not isinstance(given, str) or given not in choices:
        raise ValueError(unknown(kind, given, choices))


def check_keywords(
    given: Iterable[str], *takers: Callable[..., Any], kind: str = "keyword"
) -> None:
    """Refuse a keyword that none of `takers` (functions, classes or dataclasses) names."""
    valid = {
        name: None
        for taker in takers
        for name, parameter in inspect.signature(taker).parameters.items()
        if parameter.kind in (parameter.POSITIONAL_OR_KEYWORD, parameter.KEYWORD_ONLY)
    }
    for name in given:
        if name not in valid and kind == "keyword":
            # TorchRL, for one, looks for Python's own words.
            raise TypeError(f"Got an unexpected keyword argument {name!r}.{_advice(name, valid)}")
        if name not in valid:
            raise TypeError(unknown(kind, name, valid))


def check_number(
    name: str, given: Any, low: float = -math.inf, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse anything but a finite number from `low` to `high`."""
    is_number = isinstance(given, Integral if whole else Real) and not isinstance(given, bool)
    if not (is_number and math.isfinite(given) and low <= float(given) <= high):
        span = f"from {low:,} to {high:,}" if high < math.inf else f"of at least {low:,}"
        raise ValueError(f"{name} must be a {'whole ' * whole}number {span}, not {given!r}.")


def checked_numbers(name: str, given: Any, parts: str) -> tuple[float, ...]:
    """A point or a pose with those `parts`, such as "x, y". Text has commas between them."""
    try:
        values = np.array(given.split(",") if isinstance(given, str) else given, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape != (parts.count(",") + 1,) or not np.isfinite(values).all():
        raise ValueError(f"{name} must be ({parts}) in the world's frame, not {given!r}.")
    return tuple(values.tolist())


def check_flag(name: str, given: object) -> None:
    """Refuse anything but True or False: the text "false" would count as true."""
    if not isinstance(given, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {given!r}.")


def require_extra(extra: str, *modules: str) -> None:
    """Give the install command if the optional dependencies in `modules` are missing."""
    if missing := [module for module in modules if find_spec(module) is None]:
        # pip keeps the scoutgym that this Python has, wherever it came from, and adds the extra.
        command = f'{shlex.quote(sys.executable)} -m pip install "scoutgym[{extra}]"'
        raise ModuleNotFoundError(f"This needs {', '.join(missing)}. Run: {command}")
