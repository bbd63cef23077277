"""Stable-Baselines3's models around our networks, and their state as plain tensors."""

import inspect
import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from numpy.typing import NDArray
from sb3_contrib import MaskablePPO, RecurrentPPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from sb3_contrib.common.recurrent.policies import RecurrentActorCriticPolicy
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.dqn.policies import DQNPolicy
from torch import nn

from ...envs.common.checks import check_flag, check_keywords, check_number
from ...envs.common.vector import MAX_BYTES
from ...wrappers.sb3 import TimedReplayBuffer
from .network import Backend, Layout, divide, pooled, shared_network, shared_shapes
from .recipes import Recipe

Tensors = dict[str, NDArray[Any]]

TORCH = Backend(torch, nn.functional.linear, torch.relu_, nn.functional.conv2d)
_LEAST_SPREAD = 0.05  # or a feature that hardly varied at first would later swamp the rest
_LEAST = {"learning_starts": 0, "verbose": 0, "gradient_steps": -1, "sde_sample_freq": -1}
_SMALL_WIDTH = 128
_LAST_RATE = 0.05  # the share of the learning rate that is left at the end


class SharedNetwork(nn.Module):
    """`shared_network` with weights that learn. It gives each action's score."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.layout, self.weights = layout, nn.ParameterDict()
        for name, shape in shared_shapes(layout, width).items():
            weight = torch.full(shape, float(name == "scale"))
            if name.endswith("_weight"):
                gain = {"score_weight": 0.01, "head_weight": 0.3, "context_weight": 0.5}
                nn.init.orthogonal_(weight, gain.get(name, math.sqrt(2)))
            self.weights[name] = nn.Parameter(weight, name not in ("centre", "scale"))

    @torch.no_grad()
    def standardise(self, observations: NDArray[np.float32]) -> None:
        """Fix each feature's centre and scale from a sample."""
        sample = torch.as_tensor(observations, device=self.weights["centre"].device)
        _, items = divide(dict(self.weights), self.layout._replace(memory=0), sample, TORCH)
        items = items.flatten(0, 1)
        self.weights["centre"].copy_(items.mean(0))
        self.weights["scale"].copy_(1 / items.std(0, correction=0).clamp_min(_LEAST_SPREAD))

    def run(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The scores, and the last hidden layer."""
        return shared_network(dict(self.weights), self.layout, observations, TORCH)

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        """The scores."""
        return self.run(observations)[0]


class _ActorCritic(nn.Module):
    """Stands in for SB3's `MlpExtractor`, but gives the logits and the value themselves."""

    def __init__(self, layout: Layout, width: int) -> None:
        super().__init__()
        self.actor, self.head = SharedNetwork(layout, width), layout.memory + layout.head
        self.critic = nn.Sequential(
            nn.Linear(2 * width + self.head, 2 * width), nn.ReLU(), nn.Linear(2 * width, 1)
        )

    def forward(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        logits, hidden = self.actor.run(observations)
        head = observations[:, : self.head]
        return logits, self.critic(torch.cat((pooled(hidden, TORCH), head), -1))

    def forward_actor(self, observations: torch.Tensor) -> torch.Tensor:
        return self.actor(observations)

    def forward_critic(self, observations: torch.Tensor) -> torch.Tensor:
        return self(observations)[1]


class _Shared:
    """What a Stable-Baselines3 policy needs to be built around `SharedNetwork`."""

    def __init__(self, *arguments: Any, layout: Layout, width: int, **keywords: Any) -> None:
        self.layout, self.width = layout, width
        super().__init__(*arguments, **keywords)


class _SharedActorCritic(_Shared):
    def _build(self, lr_schedule: Any) -> None:
        policy: Any = self
        policy.mlp_extractor = _ActorCritic(self.layout, self.width)
        policy.action_net = policy.value_net = nn.Identity()
        policy.optimizer = torch.optim.Adam(
            policy.parameters(), lr_schedule(1), eps=1e-5, fused=True
        )


class _PPOPolicy(_SharedActorCritic, ActorCriticPolicy):
    pass


class _MaskedPolicy(_SharedActorCritic, MaskableActorCriticPolicy):
    pass


class _RecurrentPolicy(_SharedActorCritic, RecurrentActorCriticPolicy):
    def _process_sequence(self, features: Any, *rest: Any) -> Any:  # pyright: ignore
        """The LSTM's output joins the observation, and does not replace it."""
        memory, state = super()._process_sequence(features, *rest)
        return torch.cat((memory, features), -1), state


class _DQNPolicy(_Shared, DQNPolicy):
    def make_q_net(self) -> Any:
        network: Any = super().make_q_net()
        network.q_net = SharedNetwork(self.layout, self.width)
        return network


@contextmanager
def learning_threads(recipe: Recipe) -> Iterator[None]:
    """Keep a small network on one thread: torch's others only spin, and slow whatever else runs."""
    before = torch.get_num_threads()
    torch.set_num_threads(1 if recipe.width <= _SMALL_WIDTH and recipe.network != "cnn" else before)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def make_model(recipe: Recipe, envs: VecEnv) -> BaseAlgorithm:
    """An untrained model. Its gamma is 1, since the clock does the discounting."""
    options: dict[str, Any] = {"layout": recipe.layout, "width": recipe.width}
    settings = dict(recipe.settings)
    if recipe.algorithm != "ppo":
        settings["replay_buffer_class"] = TimedReplayBuffer
    if isinstance(envs.action_space, gym.spaces.Box):
        algorithm, policy = {"ppo": PPO, "sac": SAC}[recipe.algorithm], "MlpPolicy"
        options = {"net_arch": [recipe.width] * 2, "activation_fn": nn.ReLU}
    elif recipe.algorithm == "dqn":
        algorithm, policy = DQN, _DQNPolicy
    elif recipe.network == "recurrent":
        algorithm, policy = RecurrentPPO, _RecurrentPolicy
        options |= {
            "lstm_hidden_size": recipe.width,
            "shared_lstm": True,
            "enable_critic_lstm": False,
        }
    elif envs.has_attr("action_masks"):
        algorithm, policy = MaskablePPO, _MaskedPolicy
    else:
        algorithm, policy = PPO, _PPOPolicy
    _check_settings(recipe, algorithm, envs)
    rate = settings.pop("learning_rate")
    chosen: Any = algorithm
    return chosen(
        policy,
        envs,
        learning_rate=LinearSchedule(rate, _LAST_RATE * rate, 1.0),
        gamma=1.0,
        policy_kwargs=options,
        seed=recipe.seed,
        device="cpu" if recipe.network == "default" else "auto",
        **settings,
    )


def _check_settings(recipe: Recipe, algorithm: type[BaseAlgorithm], envs: VecEnv) -> None:
    """Stable-Baselines3 would fail on a bad one only later, and without naming it."""
    settings, parameters = recipe.settings, inspect.signature(algorithm).parameters
    check_keywords(settings, algorithm, kind=f"setting of {algorithm.__name__}:")
    for name, value in settings.items():
        usual = parameters[name].default
        if isinstance(usual, bool):
            check_flag(name, value)
        elif isinstance(usual, int):
            check_number(name, value, _LEAST.get(name, 1), whole=True)
        elif isinstance(usual, float) or (usual is None and value is not None):
            check_number(name, value, 0)
    kept = settings.get("buffer_size", 0) * 2 + settings.get("n_steps", 0) * recipe.envs
    if (size := 4 * kept * gym.spaces.flatdim(envs.observation_space)) > MAX_BYTES:
        raise ValueError(
            f"The buffer would take {size >> 30:,} GiB, and the limit is {MAX_BYTES // 2**30}. "
            "Lower n_steps or buffer_size."
        )


def shared_networks(model: BaseAlgorithm) -> list[SharedNetwork]:
    """The one that acts comes first; DQN has a second as its target."""
    return [module for module in model.policy.modules() if isinstance(module, SharedNetwork)]


def actor_weights(model: BaseAlgorithm) -> Tensors:
    """The weights that choose actions, as `network` names them."""
    if shared := shared_networks(model):
        lstm = getattr(model.policy, "lstm_actor", nn.Identity())
        named = *shared[0].weights.items(), *lstm.named_parameters()
        return {name: _array(weight) for name, weight in named}
    policy: Any = model.policy
    if isinstance(model, SAC):
        modules = *policy.actor.latent_pi, policy.actor.mu
    else:
        modules = *policy.mlp_extractor.policy_net, policy.action_net
    layers = [module for module in modules if isinstance(module, nn.Linear)]
    return {
        f"{index}_{name}": _array(weight)
        for index, layer in enumerate(layers)
        for name, weight in layer.named_parameters()
    }


def state_of(model: BaseAlgorithm) -> Tensors:
    """All that the model has learnt: its networks, and its optimisers' moments."""
    state = {f"weights/{name}": _array(tensor) for name, tensor in _learnt(model).items()}
    for owner, optimiser in _optimisers(model).items():
        for index, moments in optimiser.state_dict()["state"].items():
            state |= {f"{owner}/{index}/{name}": _array(value) for name, value in moments.items()}
    return state


def restore(model: BaseAlgorithm, state: Tensors) -> None:
    """The inverse of `state_of`."""
    with torch.no_grad():
        for name, tensor in _learnt(model).items():
            tensor.copy_(torch.tensor(state[f"weights/{name}"]))
    for owner, optimiser in _optimisers(model).items():
        moments: dict[int, dict[str, torch.Tensor]] = {}
        for key, value in state.items():
            if key.startswith(f"{owner}/"):
                _, index, name = key.split("/")
                moments.setdefault(int(index), {})[name] = torch.tensor(value)
        optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})


def _learnt(model: BaseAlgorithm) -> dict[str, torch.Tensor]:
    temperature = getattr(model, "log_ent_coef", None)
    return model.policy.state_dict() | ({} if temperature is None else {"entropy": temperature})


def _optimisers(model: BaseAlgorithm) -> dict[str, torch.optim.Optimizer]:
    if not isinstance(model, SAC):
        return {"policy": model.policy.optimizer}
    found = {"actor": model.actor.optimizer, "critic": model.critic.optimizer}
    return found | ({"entropy": model.ent_coef_optimizer} if model.ent_coef_optimizer else {})


def _array(tensor: torch.Tensor) -> NDArray[Any]:
    return tensor.detach().cpu().numpy().copy()
