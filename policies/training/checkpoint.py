"""A run's state in one file of plain tensors, so that a kill leaves the last one whole."""

import json
from pathlib import Path
from typing import Any, NamedTuple

import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from ...envs.common.files import atomic
from ..provenance import changes
from .agent import DESCRIPTION, check_format

CHECKPOINT = "checkpoint.safetensors"


class Checkpoint(NamedTuple):
    """The agent's description, how far the run has got, and the model's `state_of`."""

    description: dict[str, Any]
    steps: int
    cpu_seconds: float
    state: dict[str, NDArray[Any]]

    def save(self, folder: Path) -> None:
        """Replace the folder's checkpoint."""
        run = self.description | {"steps": self.steps, "cpu_seconds": self.cpu_seconds}
        with atomic(folder / CHECKPOINT) as scratch:
            scratch.write_bytes(safetensors.numpy.save(self.state, {"run": json.dumps(run)}))


def find_checkpoint(folder: Path, wanted: dict[str, Any]) -> Checkpoint | None:
    """The checkpoint from which to resume the run that `wanted` describes, if there is one.

    A folder that holds any other run is refused. Only the number of steps may differ.
    """
    if not (folder / CHECKPOINT).exists():
        if (folder / DESCRIPTION).exists():
            raise ValueError(f"{folder} holds an agent, but no checkpoint. Choose another --out.")
        return None
    try:
        with safe_open(folder / CHECKPOINT, "numpy") as file:
            run = json.loads(file.metadata()["run"])
            check_format(run)
            state = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        found = Checkpoint(run, run["steps"], run["cpu_seconds"], state)
        old, new = _choices(run), _choices(json.loads(json.dumps(wanted)))
    except (KeyError, TypeError, ValueError, SafetensorError) as error:
        raise ValueError(
            f"{folder / CHECKPOINT} cannot be resumed ({error}). Choose another --out."
        ) from error
    conflicts = changes(old, new) or [
        f"the content of the env's {name}, {run['keywords'][name]}, has changed"
        for name, digests in run.get("inputs", {}).items()  # 0.1.0 kept none
        if digests != wanted["inputs"].get(name)
    ]
    if conflicts:
        raise ValueError(
            f"{folder} holds a run with other settings: {'; '.join(conflicts[:6])}. "
            "Repeat its command to resume it, or choose another --out."
        )
    return found


def _choices(description: dict[str, Any]) -> dict[str, Any]:
    recipe = {"network": "default", "foresight": False, **description["recipe"], "steps": None}
    settings = recipe.pop("settings")
    keywords = {f"the env's {name}": value for name, value in description["keywords"].items()}
    return {"the env": description["env"]} | keywords | recipe | settings
