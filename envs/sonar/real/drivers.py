"""Drivers by name, and robots' settings files."""

import os
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import MISSING, fields
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any, get_origin, get_type_hints

from ....robot.arduino.driver import Arduino
from ....robot.base import Robot
from ....robot.body import Body
from ....robot.pioneer.driver import Pioneer
from ...common.checks import check_keywords, unknown

if TYPE_CHECKING:
    from ...common.documents import Entry

DRIVERS: dict[str, type[Robot]] = {"pioneer": Pioneer, "arduino": Arduino}
_WANTED = {
    "float": "a number, with a decimal point and no unit",
    "int": "a whole number (on an Uno, pin D8 is 8 and A0 is 14)",
    "bool": "true or false",
    "string": "a single value",
    "dataclass": "`key: value` pairs",
}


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

        given = _validate(read_document(given), kind)
    if isinstance(given, kind):
        given = {field.name: getattr(given, field.name) for field in fields(kind)}
    if not isinstance(given, Mapping | None):
        raise ValueError(f"settings must be a path, a mapping or {kind.__name__}, not {given!r}.")
    given = {**(given or {}), **changes}
    check_keywords(given, kind, kind="setting")
    required = (f.name for f in fields(kind) if f.default is f.default_factory is MISSING)
    if missing := [name for name in required if name not in given]:
        raise ValueError(f"The settings need {', '.join(missing)}.")
    for name, hint in get_type_hints(kind).items():
        if isinstance(given.get(name), Mapping | list | tuple):  # Sonars may be mappings too.
            from pydantic import TypeAdapter

            given[name] = TypeAdapter(hint).validate_python(given[name], extra="forbid")
    return kind(**given)


def body_from_file(path: str | os.PathLike[str]) -> Body:
    """The body in a settings file: an Arduino robot's, or that of the Pioneer `model` it names."""
    from ...common.documents import read_document

    if "model" not in read_document(path):
        return robot_settings("arduino", path).body()
    settings = robot_settings("pioneer", path)
    return settings.body_of(settings.model_of(settings.model))


def _validate(document: "Entry", kind: type) -> Any:
    """The dataclass that a file fills. An error names its line."""
    from pydantic import TypeAdapter, ValidationError

    hints, adapter = get_type_hints(kind), TypeAdapter(kind)
    document.check_keys(hints)
    given = document.plain()
    for name, value in given.items():  # One bumper needs no brackets.
        if get_origin(hints[name]) is tuple and not isinstance(value, list):
            given[name] = [value]
    try:
        return adapter.validate_python(given, extra="forbid")
    except ValidationError as error:
        fault = min(error.errors(), key=lambda fault: fault["type"] == "missing")
    entry, message = document, fault["msg"].removeprefix("Value error, ")
    # The settings' own checks start their message with the name that finds the line.
    for step in (*fault["loc"], message.split()[0]):
        if isinstance(step, int):
            entry = list(entry)[step] if entry.is_list else entry
        elif step in entry or (fault["type"] == "missing" and step == fault["loc"][-1]):
            entry = entry[step]
    if fault["type"] == "unexpected_keyword_argument":
        parts = adapter.json_schema()["$defs"].values()
        message = unknown("key", entry.label, [key for part in parts for key in part["properties"]])
    elif fault["type"] != "value_error":
        wanted = _WANTED.get(fault["type"].split("_")[0], f"otherwise ({message})")
        raise entry.expected(wanted)
    raise entry.error(message)
