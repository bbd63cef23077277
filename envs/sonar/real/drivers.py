"""Drivers by name, and robots' settings files."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING, fields, is_dataclass
from pkgutil import resolve_name
from types import NoneType, UnionType
from typing import TYPE_CHECKING, Any, get_args, get_origin, get_type_hints

from ....robot.arduino.driver import Arduino
from ....robot.base import Robot
from ....robot.body import Body
from ....robot.pioneer.driver import Pioneer
from ...common.checks import check_keywords, unknown

if TYPE_CHECKING:
    from ...common.documents import Entry

DRIVERS: dict[str, type[Robot]] = {"pioneer": Pioneer, "arduino": Arduino}


def driver_class(driver: str | type[Robot]) -> type[Robot]:
    """The driver with this name, or at this `module:Class`, or the class itself."""
    found: Any = DRIVERS.get(driver, driver) if isinstance(driver, str) else driver
    if isinstance(found, str) and ":" in found:
        with suppress(AttributeError):
            found = resolve_name(found)
    if not (isinstance(found, type) and issubclass(found, Robot)):
        raise ValueError(
            f"{unknown('driver', driver, DRIVERS)} Give your own subclass of Robot as module:Class."
        )
    return found


def robot_settings(driver: str | type[Robot], given: Any = None, **changes: Any) -> Any:
    """A driver's `Settings`, from a YAML or JSON file's path, a mapping, or the thing itself."""
    kind = driver_class(driver).Settings
    if given is None and not changes:
        return None
    if kind is None:
        raise ValueError(f"{driver_class(driver).__name__} takes no settings.")
    if isinstance(given, str | os.PathLike):
        from ...common.documents import read_document

        given = _from_entry(read_document(given), kind)
    if isinstance(given, kind):
        given = {field.name: getattr(given, field.name) for field in fields(kind)}
    if not isinstance(given, Mapping | None):
        raise ValueError(f"settings must be a path, a mapping or {kind.__name__}, not {given!r}.")
    return _from_python({**(given or {}), **changes}, kind)


def body_from_file(path: str | os.PathLike[str]) -> Body:
    """The body in a settings file: an Arduino robot's, or that of the Pioneer `model` it names."""
    from ...common.documents import read_document

    if "model" not in read_document(path):
        return robot_settings("arduino", path).body()
    settings = robot_settings("pioneer", path)
    return settings.body_of(settings.model_of(settings.model))


def _required(kind: Any) -> list[str]:
    return [f.name for f in fields(kind) if f.default is MISSING and f.default_factory is MISSING]


def _from_python(given: Any, kind: Any) -> Any:
    if get_origin(kind) is tuple and isinstance(given, list | tuple):
        return tuple(_from_python(each, get_args(kind)[0]) for each in given)
    if not (isinstance(kind, type) and is_dataclass(kind) and isinstance(given, Mapping)):
        return given
    check_keywords(given, kind, kind="setting")
    if missing := [name for name in _required(kind) if name not in given]:
        raise ValueError(f"The settings need {', '.join(missing)}.")
    hints = get_type_hints(kind)
    return kind(**{name: _from_python(value, hints[name]) for name, value in given.items()})


def _from_entry(entry: "Entry", kind: Any) -> Any:
    """The value of type `kind` that `entry` spells."""
    if isinstance(kind, UnionType):
        (kind,) = set(get_args(kind)) - {NoneType}
    if get_origin(kind) is tuple:
        each = entry if entry.is_list else [entry]
        return tuple(_from_entry(element, get_args(kind)[0]) for element in each)
    if kind is bool:
        return entry.flag()
    if kind is str:
        return entry.text()
    if kind is int and re.fullmatch(r"[AaDd]\d+", entry.text()):
        raise entry.error(f"Give the pin {entry.text()} as a number. On an Uno, D8 is 8, A0 is 14.")
    if kind in (int, float):
        if kind is int and not entry.number().is_integer():
            raise entry.error(f"{entry.label} must be a whole number, not {entry.text()}.")
        return kind(entry.number())
    hints = get_type_hints(kind)
    entry.check_keys(hints)
    names = [name for name in hints if name in entry or name in _required(kind)]
    values = {name: _from_entry(entry[name], hints[name]) for name in names}
    try:
        return kind(**values)
    except ValueError as error:
        # The checks start their message with the setting's name, which finds its line.
        culprit = str(error).split()[0]
        raise (entry[culprit] if culprit in names else entry).error(str(error)) from None
