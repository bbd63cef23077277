"""A folder of results: `settings.json`, and a file for each episode that has ended."""

import json
import time
from operator import itemgetter
from pathlib import Path
from typing import Any

from ....envs.common.files import atomic
from ...provenance import changes, digest

FORMAT = 1
# Each raises an error if a file lacks a part.
_SETTINGS_PARTS = itemgetter("scoutgym", "keywords", "files", "policies", "metrics", "charts")
_EPISODE_PARTS = itemgetter("env", "policy", "seed", "metrics", "curves", "picture")

Settings = dict[str, dict[str, Any]]
"""For each env id, what its results depend on and how to show them."""
Record = dict[str, Any]
"""An episode, as its file holds it."""


def read_settings(folder: Path) -> Settings:
    """The settings of the results in `folder`."""
    path = folder / "settings.json"
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        version, settings = int(stored["format"]), stored.get("envs", {})
        for each in settings.values() if version <= FORMAT else ():
            _SETTINGS_PARTS(each)
    except (ValueError, KeyError, TypeError, AttributeError):
        raise ValueError(f"{path} is not that of a comparison. Choose another folder.") from None
    if version > FORMAT:
        raise ValueError(
            f"{folder} holds results in format {version}, and this scoutgym reads up to format "
            f"{FORMAT}. Upgrade scoutgym."
        )
    return settings


def claim(folder: Path, settings: Settings) -> None:
    """Add `settings` to those of `folder`, unless they contradict results that lie there."""
    merged: Settings = {}
    if (folder / "settings.json").exists():
        merged = read_settings(folder)
    elif taken := [name for name in ("results.csv", "report.html") if (folder / name).exists()]:
        raise FileExistsError(
            f"{folder} already holds a {taken[0]}. Choose another folder (--out)."
        )
    if not any((folder / "episodes").glob("[!.]*.json")):
        merged = {}  # a run that failed at once has nothing to protect
    if merged and merged.keys() != settings.keys():
        raise _refusal(folder, [f"they are for {', '.join(merged)}"])
    for env_id, new in settings.items():
        old = merged.get(env_id, new)
        if conflicts := _conflicts(old, new):
            raise _refusal(folder, conflicts)
        merged[env_id] = new | {key: old[key] | new[key] for key in ("files", "policies")}
    _write(folder / "settings.json", {"format": FORMAT, "envs": merged}, indent=1)


def save_episode(folder: Path, record: Record) -> None:
    """Store one episode. Its file is whole or absent, whenever the run is killed."""
    _write(_path(folder, record), record)


def set_aside(folder: Path, records: list[Record]) -> Path:
    """Move episodes out of the results, in the order given, and return where they are now."""
    target = folder / "outdated" / time.strftime("%Y-%m-%d-%H%M%S")
    target.mkdir(parents=True, exist_ok=True)
    for derived in ("results.csv", "report.html"):  # in case the run stops before it rewrites them
        (folder / derived).unlink(missing_ok=True)
    for path in (_path(folder, record) for record in records):
        path.replace(target / path.name)
    return target


def _path(folder: Path, record: Record) -> Path:
    name = digest(json.dumps([record["env"], record["policy"]]))
    return folder / "episodes" / f"{name}-{record['seed']}.json"


def read_episodes(folder: Path) -> list[Record]:
    """Every stored episode."""
    records = []
    for path in (folder / "episodes").glob("[!.]*.json"):
        try:
            records.append(record := json.loads(path.read_text(encoding="utf-8")))
            _EPISODE_PARTS(record)
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is damaged. Delete it to run that episode again.") from None
    return records


def _conflicts(old: dict[str, Any], new: dict[str, Any]) -> list[str]:
    """What keeps two runs on one env from sharing a folder. More policies or seeds do not."""
    found = changes(
        *(each["keywords"] | {"suite": each.get("suite", "none")} for each in (old, new))
    )
    for key, kind in (("files", ""), ("policies", "policy ")):
        found += [
            f"{kind}{name} has changed"
            for name, value in new[key].items()
            if old[key].get(name, value) != value
        ]
    if old["scoutgym"] != new["scoutgym"]:
        found.append(f"they are from scoutgym {old['scoutgym']}, and this is {new['scoutgym']}")
    return found


def _refusal(folder: Path, conflicts: list[str]) -> FileExistsError:
    return FileExistsError(
        f"{folder} holds results from other settings: {'; '.join(conflicts)}. They are untouched. "
        "Choose another folder (--out), or leave it out to get a new one."
    )


def _write(path: Path, content: Any, indent: int | None = None) -> None:
    with atomic(path) as scratch:
        scratch.write_text(json.dumps(content, indent=indent), encoding="utf-8")
