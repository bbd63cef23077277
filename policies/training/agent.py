"""A trained agent: a folder of JSON and plain tensors, which runs without torch.

`agent.json` says how it was trained, and so which wrappers it needs, and holds its learning curve.
`weights.safetensors` holds the network that chooses actions. One that sees `lookahead`'s forecast
keeps those networks too, in `foresight.safetensors`, since a later release may ship others.
"""

import json
import os
from contextlib import nullcontext
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import gymnasium as gym
import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from safetensors import SafetensorError

from ...envs.common.checks import check_flag
from ...envs.common.files import atomic
from ..base import Policy
from ..threads import one_blas_thread
from .network import plain_network, remember, shared_network, shared_shapes
from .recipes import ACTIONS, Recipe

if TYPE_CHECKING:
    from ..sonar.lookahead.foresight import Foresight

FORMAT = 1
DESCRIPTION, WEIGHTS, FORESIGHT = "agent.json", "weights.safetensors", "foresight.safetensors"
_SMALL = 1_000_000  # inputs × width²: BLAS keeps less on one thread, and a limit costs 10 µs


@dataclass(frozen=True, eq=False)
class Agent:
    """A trained network and its history. Call it with an env for a `Policy`.

    Attributes:
        env, keywords: the id and the keywords of the env that it was trained on.
        curve: a row for each evaluation: `steps`, `cpu_seconds`, and means over the episodes.
        inputs: digests of the files that each keyword names.
        foresight: the networks through which it sees, if its recipe says so.
    """

    env: str
    keywords: dict[str, Any]
    recipe: Recipe
    weights: dict[str, NDArray[np.float32]]
    curve: list[dict[str, float]]
    inputs: dict[str, list[str]]
    foresight: "Foresight | None" = None

    def __call__(
        self, env: gym.Env[Any, Any], seed: int | None = None, deterministic: bool = False
    ) -> Policy:
        """A policy for the plain `env`, which does what the agent's wrappers did.

        PPO draws its nodes and discrete moves as in training, unless `deterministic`: always taking
        the likeliest can lead round in a circle. Every other agent takes its best action.
        """
        task = getattr(env.unwrapped, "task", None)
        if ACTIONS.get(str(task)) != ACTIONS[self.recipe.task]:
            raise ValueError(
                f"This agent was trained on {self.env}, and cannot do the task {task}."
            )
        check_flag("deterministic", deterministic)
        if self.recipe.actions == "nodes":
            from .nodes import NodePolicy

            return NodePolicy(env, seed, self, deterministic)
        from .sonar import MovePolicy, WaypointPolicy

        kind = WaypointPolicy if self.recipe.actions == "waypoint" else MovePolicy
        return kind(env, seed, self, deterministic)

    def new_memory(self, size: int) -> NDArray[np.float32]:
        """What a recurrent agent knows at the start of `size` episodes. Others' is empty."""
        return np.zeros((2, size, self.recipe.layout.memory), np.float32)

    def choose(
        self,
        observations: NDArray[np.float32],
        masks: NDArray[np.bool_] | None,
        rng: np.random.Generator,
        deterministic: bool = False,
        memory: Any = None,
    ) -> NDArray[Any]:
        """An action for each of a batch of wrapped observations. It updates `memory` in place."""
        is_large = observations.size * self.recipe.width**2 > _SMALL
        with one_blas_thread() if is_large else nullcontext():
            if self.recipe.actions == "continuous":
                means = plain_network(self.weights, observations)
                return np.tanh(means) if self.recipe.algorithm == "sac" else means.clip(-1, 1)
            if self.recipe.layout.memory:
                if observations.shape[1] != self.weights["weight_ih_l0"].shape[1]:
                    raise ValueError("A recurrent agent needs as many nodes as it was trained on.")
                memory[...] = remember(self.weights, observations, memory)
                observations = np.concatenate((memory[0], observations), axis=1)
            scores, _ = shared_network(self.weights, self.recipe.layout, observations)
        if self.recipe.algorithm == "ppo" and not (
            deterministic or self.recipe.actions == "waypoint"
        ):
            scores = scores + rng.gumbel(size=scores.shape)
        return (scores if masks is None else np.where(masks, scores, -np.inf)).argmax(axis=1)

    def description(self) -> dict[str, Any]:
        """All but the weights, as JSON."""
        run = {"env": self.env, "keywords": self.keywords, "inputs": self.inputs}
        return {"format": FORMAT} | run | {"recipe": asdict(self.recipe), "curve": self.curve}

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the agent's files."""
        if self.foresight:
            from ..sonar.lookahead.foresight import save_foresight

            save_foresight(self.foresight, Path(folder, FORESIGHT))
        with atomic(Path(folder, WEIGHTS)) as scratch:
            scratch.write_bytes(safetensors.numpy.save(self.weights))
        with atomic(Path(folder, DESCRIPTION)) as scratch:
            scratch.write_text(json.dumps(self.description(), indent=1) + "\n")


def load_agent(folder: str | os.PathLike[str]) -> Agent:
    """The agent that `scoutgym train` left in `folder`."""
    folder = Path(folder).expanduser()
    if not Path(folder, DESCRIPTION).is_file():
        raise ValueError(
            f"{folder} has no {DESCRIPTION}. Give the folder that `scoutgym train` wrote, "
            "or a Stable-Baselines3 model of your own as module:name."
        )
    try:
        stored = json.loads(Path(folder, DESCRIPTION).read_bytes())
        check_format(stored)
        weights = safetensors.numpy.load(Path(folder, WEIGHTS).read_bytes())
        recipe = Recipe(**stored["recipe"])
        _check_weights(weights, recipe)
        history = stored["curve"], stored.get("inputs", {}), foresight_in(folder, recipe)
        return Agent(stored["env"], stored["keywords"], recipe, weights, *history)
    except (AttributeError, KeyError, TypeError, ValueError, SafetensorError) as error:
        problem = f"{error} is missing" if isinstance(error, KeyError) else error
        raise ValueError(f"The agent in {folder} cannot be read: {problem}") from error


def foresight_in(folder: str | os.PathLike[str], recipe: Recipe) -> "Foresight | None":
    """The networks for a recipe with foresight: the folder's own, or else the shipped ones."""
    if not recipe.foresight:
        return None
    from ..sonar.lookahead.foresight import load_foresight  # the sonar kernels are slow to import

    return load_foresight(path if (path := Path(folder, FORESIGHT)).exists() else None)


def check_format(stored: dict[str, Any]) -> None:
    """Refuse what a later release wrote."""
    if stored["format"] > FORMAT:
        raise ValueError("a newer scoutgym wrote it. Upgrade to read it.")


def _check_weights(weights: dict[str, NDArray[Any]], recipe: Recipe) -> None:
    shapes = {name: weight.shape for name, weight in weights.items()}
    if recipe.actions == "continuous":
        fits = shapes["0_bias"] == (recipe.width,) and shapes["2_weight"] == (2, recipe.width)
    else:
        if units := recipe.layout.memory:
            lstm = [
                shapes.pop(f"{kind}_{of}_l0")[0]
                for kind in ("weight", "bias")
                for of in ("ih", "hh")
            ]
            shapes = shapes if lstm == [4 * units] * 4 else {}
        fits = shapes == shared_shapes(recipe.layout, recipe.width)
    if not fits:
        raise ValueError(f"{WEIGHTS} does not fit {DESCRIPTION}. Keep the two from one run.")
    if not all(np.isfinite(weight).all() for weight in weights.values()):
        raise ValueError("its weights are not finite. Train again with a lower learning_rate.")
