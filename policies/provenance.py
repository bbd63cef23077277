"""Digests of what results and training runs depend on, so that stale ones are never reused."""

import hashlib
import os
import re
import sys
from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import cloudpickle

from .. import __version__
from .wrapped import Wrapped

_PACKAGE = Path(__file__).parents[1]
_SHIPPED = {".py", ".json", ".yaml", ".safetensors"}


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
    """Digests of the files that `keywords` name, of those in a folder, and of a ROS map's image."""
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
                digests[_short(path)] = file_digest(path)
                if keyword == "site" and path.suffix.lower() in (".yaml", ".yml"):
                    digests |= _site_digests(path)
                if keyword in ("world", "prior_map") and path.suffix.lower() in (".yaml", ".yml"):
                    digests[f"the image of {_short(path)}"] = file_digest(_image_of(path))
    return digests


def _short(path: Path) -> str:
    path = path.resolve()
    return str(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) else path)


def file_digest(path: Path) -> str:
    """`digest` of a file's content."""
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


def _image_of(path: Path) -> Path:
    from ..envs.common.documents import read_document
    from ..envs.sonar.worlds.loaders.ros import find_image

    return find_image(read_document(path)["image"])
