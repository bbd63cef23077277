"""The user's own Python modules, and whether their files still hold the code that is running."""

import sys
import sysconfig
from functools import cache
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType

from .. import _imported_at
from .provenance import file_digest

_loaded: dict[str, tuple[ModuleSpec | None, str | None]] = {}
"""Each of the user's modules: its spec, which a reload replaces, and its digest at that time."""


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
            _loaded[name] = module.__spec__, file_digest(path) if is_known else None
        digests[f"module {name}"] = _loaded[name][1]
    return digests


def edited_modules() -> list[ModuleType]:
    """The user's modules whose files may no longer hold the code that this process runs."""
    loaded = module_digests(just_imported=False)
    return [
        module
        for module in own_modules()
        if loaded[f"module {module.__name__}"] != file_digest(Path(str(module.__file__)))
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
