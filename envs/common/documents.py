"""Reading users' YAML and JSON files.

Every scalar stays text, so that names such as `no` and `007` survive, and the reader of each
format says which ones are numbers. Every error names the file and the line.
"""

import gc
import math
import os
import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from unicodedata import normalize

import yaml
from yaml.constructor import ConstructorError, SafeConstructor

from .checks import unknown

MAX_BYTES = 20_000_000
"""The largest file that is read."""
MAX_VALUES = 2_000_000
"""The most keys, values, lists and mappings in one."""
_MAX_DEPTH = 100
_FLAGS = {"true": True, "yes": True, "on": True, "1": True}
_FLAGS |= {"false": False, "no": False, "off": False, "0": False}


class _Loader(yaml.CBaseLoader):
    """Gives a type to the merge key `<<`, and to nothing else."""


_Loader.add_implicit_resolver("tag:yaml.org,2002:merge", re.compile("<<$"), "<")


class _Merger(SafeConstructor):
    def flatten_mapping(self, node: Any) -> None:
        seen = set()
        for key, _ in node.value:
            if (name := self.construct_scalar(key)) in seen:
                problem = f"{name!r} appears twice. Remove one"
                raise ConstructorError(problem=problem, problem_mark=key.start_mark)
            seen.add(name)
        super().flatten_mapping(node)
        # PyYAML keeps overridden pairs, so merges of merges would double them without end.
        node.value = list({pair[0].value: pair for pair in node.value}.values())


def read_document(path: str | os.PathLike[str]) -> "Entry":
    """The content of a YAML or JSON file."""
    path = Path(path).expanduser()
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"{path} is larger than the limit of {MAX_BYTES // 10**6} MB.")
    content = content.replace("\N{NO-BREAK SPACE}".encode(), b" ")  # pasted from a web page
    was_collecting = gc.isenabled()
    try:
        _check_size(content, path)
        gc.disable()  # it would go through the growing tree again and again, for 5/6 of the time
        root = yaml.compose(content, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        line, column = (mark.line, mark.column) if mark else (0, 0)
        typed = b"".join(content.splitlines()[line : line + 1]).decode(errors="replace")
        near = typed[max(column - 30, 0) : column + 30]
        problem = " ".join(filter(None, (error.problem, error.context)))
        raise ValueError(
            f"{path}, line {line + 1}: not valid YAML or JSON near {near!r}: {problem}."
        ) from None
    except yaml.YAMLError:
        raise ValueError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    finally:
        if was_collecting:
            gc.enable()
    if root is None:
        raise ValueError(f"{path} is empty.")
    return Entry(root, path, "the file")


def _check_size(content: bytes, path: Path) -> None:
    """Older builds of libyaml recurse without a limit, and would crash the process."""
    depth = values = 0
    for event in yaml.parse(content, yaml.CBaseLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if depth > _MAX_DEPTH:
            raise ValueError(f"{path} is nested more than {_MAX_DEPTH} levels deep.")
        if (values := values + isinstance(event, yaml.NodeEvent)) > MAX_VALUES:
            raise ValueError(f"{path} holds more than the limit of {MAX_VALUES:,} values.")


def _fold(key: str) -> str:
    return normalize("NFKC", key).casefold().replace("-", "_").replace(" ", "_")


@dataclass(frozen=True)
class Entry:
    """A mapping, a list or a scalar in a file. Asking it to be what it is not is a ValueError.

    `entry["key"]`, `entry.get("key")` and `"key" in entry` ignore letter case, and take spaces
    and hyphens for underscores. Iterating gives a list's elements.
    """

    node: Any
    path: Path
    label: str

    @property
    def is_mapping(self) -> bool:
        """Whether it has keys."""
        return isinstance(self.node, yaml.MappingNode)

    @property
    def is_list(self) -> bool:
        """Whether it has elements."""
        return isinstance(self.node, yaml.SequenceNode)

    @property
    def is_empty(self) -> bool:
        """Whether it is blank or null."""
        return self.node.value in ("", "~", "null", "Null", "NULL") and not self.node.style

    def error(self, problem: str) -> ValueError:
        """An error to raise about this entry."""
        return ValueError(f"{self.path}, line {self.node.start_mark.line + 1}: {problem}")

    def items(self) -> list[tuple[str, "Entry"]]:
        """A mapping's keys, as they were typed, and its values."""
        return list(self._items)

    @cached_property
    def _items(self) -> list[tuple[str, "Entry"]]:
        if not self.is_mapping:
            raise self.expected("`key: value` pairs (with a space after each colon)")
        try:
            _Merger().flatten_mapping(self.node)
        except ConstructorError as error:
            line = (error.problem_mark or self.node.start_mark).line + 1
            raise ValueError(f"{self.path}, line {line}: {error.problem}.") from None
        pairs = ((key.value.strip(), value) for key, value in self.node.value)
        return [(name, Entry(value, self.path, name)) for name, value in pairs]

    def get(self, key: str) -> "Entry | None":
        """The value of a key, or None if it is absent or blank."""
        key = _fold(key)
        found = [value for name, value in self._items if _fold(name) == key]
        if len(found) > 1:
            raise found[1].error(f"{key!r} appears twice. Remove one.")
        return found[0] if found and not found[0].is_empty else None

    def __getitem__(self, key: str) -> "Entry":
        if (value := self.get(key)) is None:
            keys = ", ".join(name for name, _ in self.items()[:20])
            raise self.error(f"{self.label} needs a value for {key!r}. Its keys are: {keys}.")
        return value

    def __contains__(self, key: str) -> bool:
        return self.is_mapping and self.get(key) is not None

    def __iter__(self) -> Iterator["Entry"]:
        if not self.is_list:
            raise self.expected("a list")
        label = f"an item of {self.label.removeprefix('an item of ')}"
        return (Entry(node, self.path, label) for node in self.node.value)

    def check_keys(self, valid: Collection[str]) -> None:
        """Refuse any key that is not `valid`."""
        folded = {_fold(key) for key in valid}
        for name, value in self.items():
            if _fold(name) not in folded:
                raise value.error(unknown("key", name, valid))

    def text(self) -> str:
        """A scalar, as it was typed."""
        if not isinstance(self.node, yaml.ScalarNode):
            raise self.expected("a single value")
        return self.node.value.strip()

    def number(self, low: float = -math.inf, high: float = math.inf) -> float:
        """A finite number from `low` to `high`."""
        text = self.text()
        try:
            value = float(text.replace("−", "-"))
        except ValueError:
            raise self.expected("a number, with a decimal point and no unit") from None
        if not math.isfinite(value):
            raise self.expected("a finite number")
        if not low <= value <= high:
            raise self.expected(f"a number from {low:g} to {high:g}")
        return value

    def flag(self) -> bool:
        """True or false, in any of YAML's spellings, or 1 or 0."""
        text = self.text().casefold().removesuffix(".0")
        if text not in _FLAGS:
            raise self.expected("true or false")
        return _FLAGS[text]

    def choice(self, choices: Collection[str]) -> str:
        """The one of `choices` that it names, in any letter case."""
        for choice in choices:
            if _fold(choice) == _fold(self.text()):
                return choice
        raise self.error(unknown(self.label, self.text(), choices))

    def plain(self, limit: int = 10**6) -> Any:
        """Its content as dicts, lists and text, with folded keys and without blank values."""
        if isinstance(self.node, yaml.ScalarNode):
            return self.text().replace("−", "-")
        if not (limit := limit // (len(self.node.value) + 1)):  # aliases can multiply without end
            raise self.error(f"{self.label} holds too many values.")
        if self.is_list:
            return [each.plain(limit) for each in self]
        return {_fold(key): self[key].plain(limit) for key, _ in self._items if key in self}

    def expected(self, what: str) -> ValueError:
        """The error to raise if it is not `what`."""
        found = (
            "a mapping" if self.is_mapping else "a list" if self.is_list else repr(self.text()[:60])
        )
        return self.error(f"{self.label} must be {what}, not {found}.")
