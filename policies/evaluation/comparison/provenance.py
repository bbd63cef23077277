"""Digests of everything that results depend on, so that stale ones are never reused."""

import hashlib
import os
import re
import sys
import sysconfig
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from .... import __version__

_PACKAGE = Path(__file__).parents[3]
_SYSTEM = (
    "/dev/",
    "/etc/",
    "/proc/",
    "/sys/",
    "/usr/lib",
    "/usr/share/",
    sysconfig.get_path("scripts"),
)
_SHIPPED = {".py", ".json", ".yaml", ".safetensors"}
_CODE = {".py", ".pyc", ".so", ".pyd", ".nbi", ".nbc"}

_watch: ContextVar[set[str] | None] = ContextVar("watch", default=None)
# Kept between comparisons, since a module or a cached loader opens its files only once.
_opened: defaultdict[str, set[str]] = defaultdict(set)


def digest(content: bytes | str) -> str:
    """A short name for `content`."""
    return hashlib.sha256(content.encode() if isinstance(content, str) else content).hexdigest()[
        :16
    ]


def describe(value: Any) -> Any:
    """`value` as JSON: itself if it is plain, otherwise its type and a digest."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) and len(value) < 20:
        return [describe(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    # cloudpickle tags each class with a random id, which says nothing about it.
    content = re.sub(rb"\x8c\x20[0-9a-f]{32}", b"", cloudpickle.dumps(value))
    return f"<{getattr(value, '__name__', type(value).__name__)} {digest(content)}>"


@cache
def release() -> str:
    """scoutgym's version, with a digest of its models: a checkout changes within a version."""
    files = [
        path
        for folder in ("envs", "policies", "robot", "wrappers")
        for path in sorted((_PACKAGE / folder).rglob("*"))
        if path.suffix in _SHIPPED and path.parent.name != "comparison"
    ]
    return f"{__version__}+{digest(b''.join(path.read_bytes() for path in files))[:8]}"


@contextmanager
def watching(subject: str) -> Iterator[set[str]]:
    """Collect the files that the block reads: a map's image, the weights that a factory loads."""
    _install_hook()
    token = _watch.set(_opened[subject])
    try:
        yield _opened[subject]
    finally:
        _watch.reset(token)


@cache
def _install_hook() -> None:
    def note(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := _watch.get()) is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and not flags & (os.O_WRONLY | os.O_RDWR):
                opened.add(os.fsdecode(path))

    sys.addaudithook(note)


def file_digests(named: Iterable[Any], opened: Iterable[str]) -> dict[str, str]:
    """Digests of the files and folders among the `named` values, and of the data files `opened`."""
    paths = {Path(name) for name in opened if _is_data(Path(name).absolute())}
    for value in named:
        # os.path, since Path.exists refuses text that is too long for a file name.
        if isinstance(value, str | os.PathLike) and os.path.exists(value):  # noqa: PTH110
            paths |= {Path(value), *Path(value).glob("*")}
    return {_short(path): _file_digest(path) for path in paths if path.is_file()}


def own_modules() -> list[ModuleType]:
    """The imported modules that are the user's: neither installed nor scoutgym."""
    return [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("scoutgym", "__main__", "__mp_main__")
        and isinstance(module, ModuleType)
        and vars(module).get("__name__") == name
        and Path(file := vars(module).get("__file__") or "").suffix == ".py"
        and not _is_installed(Path(file))
        and Path(file).is_file()
    ]


def module_digests() -> dict[str, str]:
    """Digests of the user's modules, by name."""
    return {
        f"module {module.__name__}": _file_digest(Path(str(module.__file__)))
        for module in own_modules()
    }


def _is_installed(path: Path) -> bool:
    in_packages = bool({"site-packages", "dist-packages"} & {*path.parts})
    return (
        in_packages
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        # Clusters often put installed packages in other folders, on PYTHONPATH.
        or any(any(up.parent.glob(f"{up.name}-*.dist-info")) for up in path.parents)
    )


def _is_data(path: Path) -> bool:
    is_ours = path.is_relative_to(_PACKAGE / "envs") or path.is_relative_to(_PACKAGE / "policies")
    is_incidental = {".cache", ".config", "__pycache__"} & {*path.parts} or path.suffix in _CODE
    is_metadata = path.parent.suffix == ".egg-info"
    is_system = str(path).startswith(_SYSTEM) or _is_installed(path)
    return not (is_ours or is_incidental or is_metadata or is_system)


def _short(path: Path) -> str:
    path = path.resolve()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
