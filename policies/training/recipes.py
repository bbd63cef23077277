"""What is trained, and with which settings."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from ...envs.common.checks import check_choice, check_flag, check_number
from ...envs.interaction.observation import CLOCK, FEATURES
from .network import Layout

ALGORITHMS = ("ppo", "dqn", "sac")
ACTIONS = {
    "explore": ("discrete", "continuous", "waypoint"),
    "navigate": ("discrete", "continuous"),
    "home": ("nodes",),
    "care-site": ("nodes",),
}
"""The kinds of action in each task. The first that suits the algorithm is the default."""
NETWORKS = ("default", "cnn", "recurrent")
MAX_WIDTH = 1024
_TUNABLE = (
    "network",
    "steps",
    "envs",
    "seed",
    "utility",
    "foresight",
    "width",
    "half_life",
    "reward_scale",
    "stagger",
)
_OURS = {"policy", "env", "policy_kwargs", "seed", "gamma", "device", "replay_buffer_class"}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """All that decides a training run, but for the env's keywords.

    Attributes:
        task: the env's.
        algorithm: "ppo", "dqn" or "sac".
        actions: one of the task's `ACTIONS`. With the task, it decides the wrappers.
        network: "cnn" looks at the `map` observation, and "recurrent" adds an LSTM to the default.
        steps: the agent's decisions to learn from, over all envs.
        envs: how many run side by side.
        seed: of the network and of the training episodes.
        utility: whether the compact observation holds the planner's utility.
        foresight: whether the agent sees `lookahead`'s forecast in place of the map.
        width: units in each hidden layer.
        half_life: simulated seconds after which a reward counts half.
        reward_scale: the factor that brings discounted returns to about 1.
        stagger: random steps before learning, over which the envs restart one by one. Otherwise
            all would be at the same time of day, or as far into their buildings.
        settings: keywords of the algorithm's Stable-Baselines3 class. The learning rate falls
            linearly from the one given.
    """

    task: str
    algorithm: str = "ppo"
    actions: str
    network: str = "default"
    steps: int
    envs: int
    seed: int = 0
    utility: bool = False
    foresight: bool = False
    width: int = 32
    half_life: float
    reward_scale: float
    stagger: int
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        check_choice("task", self.task, ACTIONS)
        check_choice("algorithm", self.algorithm, ALGORITHMS)
        check_choice("kind of actions for this env:", self.actions, ACTIONS[self.task])
        check_choice("network", self.network, NETWORKS)
        fitting = {"cnn": ["discrete"], "recurrent": ["discrete", "nodes"]}.get(self.network)
        if fitting and (self.algorithm != "ppo" or self.actions not in fitting):
            raise ValueError(
                f"The {self.network} network needs ppo, and {' or '.join(fitting)} actions."
            )
        check_number("steps", self.steps, 1, whole=True)
        check_number("envs", self.envs, 1, whole=True)
        check_number("seed", self.seed, 0, 2**32 - 1, whole=True)
        check_flag("utility", self.utility)
        if self.utility and self.actions not in ("discrete", "continuous"):
            raise ValueError("utility applies only to discrete and continuous sonar actions.")
        check_flag("foresight", self.foresight)
        is_plain = self.task == "explore" and self.network != "cnn" and not self.utility
        if self.foresight and (self.actions == "continuous" or not is_plain):
            raise ValueError(
                "foresight is for exploring with discrete or waypoint actions. "
                "It takes the place of the cnn and of the utility."
            )
        if self.utility and self.network == "cnn":
            raise ValueError("The cnn sees the env's own observation, which has no utility.")
        check_number("width", self.width, 1, MAX_WIDTH, whole=True)
        check_number("half_life", self.half_life, 0.001)
        check_number("reward_scale", self.reward_scale, 0)
        check_number("stagger", self.stagger, 1, whole=True)
        check_number("learning_rate", self.settings.get("learning_rate"), 0)
        if taken := _OURS & self.settings.keys():
            raise ValueError(
                f"Training sets {', '.join(sorted(taken))} itself. "
                "Discount with half_life, and size the network with width."
            )

    @cached_property
    def layout(self) -> Layout:
        """How the agent's observation divides into items."""
        memory = self.width * (self.network == "recurrent")
        if self.actions == "nodes":
            return Layout(CLOCK, FEATURES, memory=memory)
        from .sonar import layout_of  # the sonar kernels are slow to import

        return layout_of(self)._replace(memory=memory)


def _ppo(n_steps: int, batch_size: int, n_epochs: int, rate: float, **more: float) -> Any:
    sizes = {"n_steps": n_steps, "batch_size": batch_size, "n_epochs": n_epochs}
    return sizes | {"learning_rate": rate} | more


_PPO = {
    "home": Recipe(
        task="home",
        actions="nodes",
        steps=3_800_000,
        envs=96,
        half_life=120,
        reward_scale=0.4,
        stagger=1_440,
        settings=_ppo(128, 512, 2, 3e-3, gae_lambda=0.6, ent_coef=0.003),
    ),
    "care-site": Recipe(
        task="care-site",
        actions="nodes",
        steps=1_500_000,
        envs=96,
        half_life=2400,
        reward_scale=0.1,
        stagger=300,
        settings=_ppo(128, 512, 2, 3e-3, gae_lambda=0.8, ent_coef=0.003),
    ),
    "moves": Recipe(
        task="explore",
        actions="discrete",
        steps=800_000,
        envs=64,
        half_life=80,
        reward_scale=0.35,
        stagger=200,
        settings=_ppo(64, 256, 2, 2e-3, gae_lambda=0.85, ent_coef=0.01),
    ),
    "waypoint": Recipe(
        task="explore",
        actions="waypoint",
        steps=160_000,
        envs=32,
        half_life=120,
        reward_scale=0.25,
        stagger=40,
        settings=_ppo(48, 384, 4, 2e-3, gae_lambda=0.8, ent_coef=0.0),
    ),
}
_FORESEEING = {  # a forecast is dear to make, and quick to learn from
    "discrete": {
        "steps": 400_000,
        "envs": 32,
        "width": 48,
        "half_life": 120,
        "stagger": 100,
        "n_epochs": 4,
        "ent_coef": 0.004,
    },
    "waypoint": {"steps": 50_000, "envs": 24, "n_steps": 32, "batch_size": 192},
}
_REPLAY = {"buffer_size": 100_000, "learning_starts": 2_000, "batch_size": 256, "train_freq": 1}
_OFF_POLICY = {
    "dqn": _REPLAY | {"learning_rate": 1e-3, "target_update_interval": 2_000},
    "sac": _REPLAY | {"learning_rate": 5e-4, "ent_coef": "auto_0.02"},
}


def make_recipe(
    task: str, algorithm: str = "ppo", actions: str | None = None, **changes: Any
) -> Recipe:
    """The tuned recipe, with `changes` to its fields or to its Stable-Baselines3 settings."""
    if task == "team":
        raise ValueError(
            "This trains one robot. Train on SonarExplore-v0 and run the agent in a team as "
            "independent,explorer=FOLDER, or train with RobotsAsEnvs as docs/teams.md shows."
        )
    check_choice("task", task, ACTIONS)
    check_choice("algorithm", algorithm, ALGORITHMS)
    if actions is not None:
        check_choice("kind of actions for this env:", actions, ACTIONS[task])
    actions = actions or ("continuous" if algorithm == "sac" else ACTIONS[task][0])
    misfit = algorithm == ("dqn" if actions == "continuous" else "sac")
    if misfit or actions not in ACTIONS[task]:
        raise ValueError(
            "SAC needs continuous actions, which only the sonar envs have, and DQN needs any other "
            "kind. PPO takes them all."
        )

    recipe = _PPO[task if actions == "nodes" else "waypoint" if actions == "waypoint" else "moves"]
    recipe = replace(recipe, task=task, algorithm=algorithm, actions=actions)
    if task == "navigate":  # arrivals are rare at first, and pay 10
        recipe = replace(recipe, steps=2_000_000, reward_scale=0.2)
    if actions == "continuous":
        settings = recipe.settings | {"learning_rate": 5e-4, "ent_coef": 0.0, "n_epochs": 4}
        recipe = replace(recipe, width=128, settings=settings)
    if algorithm != "ppo":
        recipe = replace(recipe, steps=500_000, envs=32, settings=_OFF_POLICY[algorithm])
    if changes.get("network") == "cnn":  # it has to learn what the compact observation is told
        recipe = replace(recipe, steps=3 * recipe.steps)
    if changes.get("foresight") and algorithm == "ppo":
        changes = _FORESEEING.get(actions, {}) | changes
    fields = {name: changes.pop(name) for name in _TUNABLE if name in changes}
    return replace(recipe, **fields, settings=recipe.settings | changes)
