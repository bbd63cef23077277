"""Digests of what results and training runs depend on, so that stale ones are never reused."""

import hashlib
import os
import re
import sys
import sysconfig
from collections.abc import Mapping
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle
import numpy as np

from .. import __version__, _imported_at
from .wrapped import Wrapped

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = {".py", ".json", ".yaml", ".safetensors"}

_loaded: dict[str, tuple[ModuleSpec | None, str | None]] = {}
"""Each of the user's modules: its spec, which a reload replaces, and its digest at that time."""


def digest(content: bytes | str) -> str:
    """A short name for `content`."""
    content = content.encode() if isinstance(content, str) else content
    return hashlib.sha256(content).hexdigest()[:16]


def describe(value: Any) -> Any:
    """`value` as JSON: itself if it is plain, otherwise its type and a digest."""
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, list | tuple) and len(value) < 20:
        return [describe(item) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    name = getattr(value, "__name__", type(value).__name__)
    if isinstance(value, Wrapped):  # what a VecNormalize last saw says nothing of the policy
        value = describe([value.model, value.wrap, getattr(value.normaliser, "obs_rms", None)])
    if (torch := sys.modules.get("torch")) and isinstance(value, torch.nn.Module):
        # Its pickle holds memory addresses, which differ in each process.
        weights = torch.nn.Module.state_dict(value).values()
        value = [each.cpu().double().numpy().tobytes() for each in weights]
    # cloudpickle tags each class with a random id, which says nothing about it.
    content = re.sub(rb"\x8c\x20[0-9a-f]{32}", b"", cloudpickle.dumps(value))
    return f"<{name} {digest(content)}>"


def changes(old: Mapping[str, Any], new: Mapping[str, Any]) -> list[str]:
    """The settings that differ between two runs, in words."""
    differing = (name for name in {**old, **new} if old.get(name) != new.get(name))
    return [f"{name} was {old.get(name, 'not given')}" for name in differing]


@cache
def release() -> str:
    """scoutgym's version, with a digest of its models: a checkout changes within a version."""
    files = [
        path
        for folder in ("envs", "policies", "robot", "wrappers")
        for path in sorted((_PACKAGE / folder).rglob("*"))
        if path.suffix in _SHIPPED and path.parent.name not in ("comparison", "reports")
    ]
    return f"{__version__}+{digest(b''.join(path.read_bytes() for path in files))[:8]}"


def file_digests(keywords: Mapping[str, Any]) -> dict[str, str]:
    """Digests of the files that `keywords` name, of those in a folder, and of a ROS map's cells."""
    digests = {}
    for keyword, value in keywords.items():
        if isinstance(value, list | tuple):
            for item in value:
                digests |= file_digests({keyword: item})
        elif keyword == "world" and _is_set(value):
            digests[f"the plans in {value}"] = _set_digest(value)
        elif isinstance(value, str | os.PathLike) and value:
            # os.path, since Path refuses text that is too long for a file name.
            if not os.path.exists(named := os.path.expanduser(str(value))):  # noqa: PTH110, PTH111
                continue
            for path in filter(Path.is_file, (Path(named), *Path(named).glob("*"))):
                digests[_short(path)] = _file_digest(path)
                if keyword == "site" and path.suffix.lower() in (".yaml", ".yml"):
                    digests |= _site_digests(path)
                if keyword in ("world", "prior_map") and path.suffix.lower() in (".yaml", ".yml"):
                    digests[f"the image of {_short(path)}"] = _map_digest(path)
    return digests


def own_modules() -> list[ModuleType]:
    """The imported modules that are the user's: neither installed nor scoutgym."""
    return [
        module
        for name, module in list(sys.modules.items())
        if name.partition(".")[0] not in ("scoutgym", "__main__", "__mp_main__")
        and isinstance(module, ModuleType)
        and vars(module).get("__name__") == name
        and _is_own(vars(module).get("__file__") or "")
        and Path(str(module.__file__)).is_file()
    ]


def module_digests(*, just_imported: bool = True) -> dict[str, str | None]:
    """Digests of the user's modules as they were imported, by name.

    A module not met before was `just_imported`, or else its file's date must vouch for it. If the
    file may have been edited since the import, the digest is None.
    """
    digests = {}
    for module in own_modules():
        name, path = module.__name__, Path(str(module.__file__))
        if name not in _loaded or _loaded[name][0] is not module.__spec__:
            compiled = Path(getattr(module, "__cached__", None) or "")
            imported = max(_imported_at, compiled.stat().st_mtime if compiled.is_file() else 0)
            is_known = just_imported or path.stat().st_mtime <= imported
            _loaded[name] = module.__spec__, _file_digest(path) if is_known else None
        digests[f"module {name}"] = _loaded[name][1]
    return digests


def edited_modules() -> list[ModuleType]:
    """The user's modules whose files may no longer hold the code that this process runs."""
    loaded = module_digests(just_imported=False)
    return [
        module
        for module in own_modules()
        if loaded[f"module {module.__name__}"] != _file_digest(Path(str(module.__file__)))
    ]


@cache
def _is_own(file: str) -> bool:
    path = Path(file)
    return path.suffix == ".py" and not (
        {"site-packages", "dist-packages"} & {*path.parts}
        or path.is_relative_to(sysconfig.get_path("stdlib"))
        # Clusters often put installed packages in other folders, on PYTHONPATH.
        or any(any(up.parent.glob(f"{up.name}-*.dist-info")) for up in path.parents)
    )


def _short(path: Path) -> str:
    path = path.resolve()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def _file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def _is_set(world: object) -> bool:
    """Whether it is a folder or a glob."""
    from ..envs.sonar.worlds import GENERATORS, is_named

    if not isinstance(world, str | os.PathLike) or world in GENERATORS or is_named(world):
        return False
    return not Path(world).expanduser().is_file()


def _set_digest(world: Any) -> str:
    from ..envs.sonar.worlds import members_of

    files: Any = members_of(world, resolution=1)  # which does not change the files
    return digest(
        str([(file.name, *file_digests({"world": file.path}).values()) for file in files])
    )


def _site_digests(path: Path) -> dict[str, str]:
    """Those of the map that a site's file is, or names."""
    from ..envs.common.documents import read_document
    from ..envs.interaction.loaders.site_files import map_of

    return file_digests({"world": map_of(read_document(path))})


def _map_digest(path: Path) -> str:
    from ..envs.sonar.worlds import make_world

    cells = make_world(path)(np.random.default_rng(0)).cells
    return digest(str(cells.shape).encode() + cells.tobytes())
