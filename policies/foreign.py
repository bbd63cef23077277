"""Making a `Policy` of what users bring: a class, a factory, a function or a trained model."""

import importlib
import inspect
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import gymnasium as gym
import numpy as np

from ..envs.common.checks import unknown
from .base import Policy, no_exit

_NAMING = "If it is a function of the observation, call its parameter obs or observation."


@no_exit()
def find_module(name: str) -> ModuleType:
    """Import a module that is installed or in the current folder, or a file ending in .py."""
    folder, module = Path.cwd(), name
    if name.endswith(".py"):
        if not Path(name).is_file():
            raise FileNotFoundError(f"There is no file {name}.")
        folder, module = Path(name).resolve().parent, Path(name).stem
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        found = importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise ValueError(f"No module {module!r} is installed or lies in {folder}.") from None
    if name.endswith(".py") and Path(found.__file__ or "").resolve() != Path(name).resolve():
        raise ValueError(f"Another module is already called {module!r}. Rename {name}.")
    return found


def import_object(reference: str) -> Any:
    """What `module:name` or `file.py:name` refers to."""
    source, _, name = reference.rpartition(":")
    module = find_module(source)
    if not hasattr(module, name):
        public = [known for known in vars(module) if not known.startswith("_")]
        raise ValueError(unknown(f"name in {source}:", name, public))
    return getattr(module, name)


@no_exit()
def build(source: Any, env: gym.Env[Any, Any], seed: int | None, options: dict[str, Any]) -> Policy:
    """The policy that `source` is or makes."""
    if isinstance(source, Policy) and seed is not None:
        source.rng = np.random.default_rng(seed)
    if not _is_agent(source):
        if not callable(source):
            raise TypeError(
                f"{source!r} is no policy. Give a Policy class, a function of the env that makes "
                "one, a function of the observation, or a model with a predict method."
            )
        made = _call(source, env, seed, options)
        if hasattr(made, "wrap"):  # a Wrapped, which itself makes a policy
            made = made(env, seed)
        if not _is_agent(made):
            raise TypeError(f"{_name(source)} made {made!r}, which is no policy. {_NAMING}")
        source, options = made, {}
    if isinstance(source, Policy):
        _check_options(_name(source), options, [])
        return source
    adapter = Predictor if hasattr(source, "predict") else Actor
    _check_options(_name(source), options, ["deterministic"] if adapter is Predictor else [])
    return adapter(env, seed, source, **options)


class Predictor(Policy):
    """Runs a model with Stable-Baselines3's `predict`, recurrent and masked ones included."""

    def __init__(
        self, env: gym.Env[Any, Any], seed: int | None, model: Any, deterministic: bool = True
    ) -> None:
        super().__init__(env, seed)
        check_fit(model, env)
        self.model, self.deterministic, self.state = model, deterministic, None
        self.takes = inspect.signature(model.predict).parameters
        self.masks = (
            env.get_wrapper_attr("action_masks") if env.has_wrapper_attr("action_masks") else None
        )
        if seed is not None and hasattr(model, "set_random_seed"):
            model.set_random_seed(seed)

    def reset(self) -> None:
        self.state = None

    def act(self, observation: Any) -> Any:
        offered = {"state": self.state, "deterministic": self.deterministic}
        if self.masks and "action_masks" in self.takes:
            offered["action_masks"] = self.masks()
        taken = {name: value for name, value in offered.items() if name in self.takes}
        action, self.state = self.model.predict(observation, **taken)
        return action


def check_fit(model: Any, env: gym.Env[Any, Any]) -> None:
    """Refuse a Stable-Baselines3 model that learnt under wrappers which `env` lacks."""
    if not any(each.__module__.startswith("stable_baselines3") for each in type(model).__mro__):
        return
    # A waypoint and a move are both two numbers, so the wrapper puts its name on its space.
    learnt, present = (getattr(each.action_space, "wrapper", None) for each in (model, env))
    normaliser = getattr(model, "get_vec_normalize_env", lambda: None)()
    if learnt != present:
        cause = f"{'under' if learnt else 'without'} {learnt or present}"
    elif normaliser and normaliser.norm_obs:
        cause = "under VecNormalize"
    elif model.action_space != env.action_space:
        cause = f"with the actions {model.action_space}, and this env takes {env.action_space}"
    elif _outline(model.observation_space) != _outline(env.observation_space):
        cause = "on other observations than this env's"
    else:
        return
    raise ValueError(
        f"This model was trained {cause}. Give it as scoutgym.policies.Wrapped(model, wrap), where "
        "wrap(env) returns the env with all the wrappers of its training."
    )


def _outline(space: gym.Space[Any]) -> Any:
    """A space but for the order of a picture's axes, which Stable-Baselines3 sets itself."""
    if isinstance(space, gym.spaces.Dict):
        return {key: _outline(part) for key, part in space.items()}
    if isinstance(space, gym.spaces.Box) and space.dtype == np.uint8:
        return sorted(space.shape)
    return space


def network_of(source: Any) -> Any:
    """A Stable-Baselines3 model's network, without its training envs, buffers and open logs."""
    network = getattr(source, "policy", None)
    return network if hasattr(source, "learn") and hasattr(network, "predict") else source


class Actor(Policy):
    """Runs an object with `act`, and perhaps `reset`, or a function of the observation."""

    def __init__(self, env: gym.Env[Any, Any], seed: int | None, agent: Any) -> None:
        super().__init__(env, seed)
        self.agent = agent
        if hasattr(agent, "chances"):
            self.chances = agent.chances

    def reset(self) -> None:
        if hasattr(self.agent, "reset"):
            self.agent.reset()

    def act(self, observation: Any) -> Any:
        return getattr(self.agent, "act", self.agent)(observation)


def _is_agent(source: Any) -> bool:
    """Whether `source` chooses actions itself, rather than making something that does."""
    if inspect.isfunction(source):
        return next(iter(inspect.signature(source).parameters), "").startswith("obs")
    return not inspect.isclass(source) and (hasattr(source, "act") or hasattr(source, "predict"))


def _call(
    factory: Callable[..., Any], env: gym.Env[Any, Any], seed: int | None, options: dict[str, Any]
) -> Any:
    """Call `factory` with its options, and with the env and the seed if it takes them."""
    parameters = inspect.signature(factory).parameters
    names = [name for name in parameters if name != "seed"]
    takes_any = any(each.kind is each.VAR_KEYWORD for each in parameters.values())
    if not takes_any:
        _check_options(_name(factory), options, names[1:])
    if takes_any or "seed" in parameters:
        options = {"seed": seed} | options
    try:
        return factory(env, **options) if names else factory(**options)
    except Exception as error:
        if inspect.isfunction(factory) and names and "env" not in names[0]:
            error.add_note(f"{_name(factory)} was given the env. {_NAMING}")
        raise


def _check_options(policy: str, options: dict[str, Any], valid: list[str]) -> None:
    for option in options:
        if option not in valid:
            raise TypeError(unknown(f"option of {policy}:", option, valid))


def _name(source: Any) -> str:
    return getattr(source, "__name__", type(source).__name__)
