"""One env and the policies that meet on it, packed so that any process can run an episode."""

import base64
import copy
import io
import math
import os
import pickle
import random
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from ... import provenance
from ...base import Policy
from ...episode import follow, run_episode
from ...foreign import build, check_fit
from ...registry import LINE_UPS, POLICIES, make_env, parse_policy, resolve_policy, task_of
from ..scorecards.base import Metric, Score
from .store import Record

TRIAL_STEPS = 30
CURVE_POINTS = 200
TOTALS = (Metric("return", "Return", ",.1f"), Metric("steps", "Steps", ",.0f", None))


@dataclass(frozen=True)
class Job:
    """One episode. It carries the env and the policy, so a worker needs none of their files.

    Attributes:
        digests: those of the trial, if the episode runs users' code.
    """

    env_id: str
    label: str
    seed: int
    keep_picture: bool
    env: bytes
    policy: bytes
    digests: dict[str, str] | None


@dataclass(frozen=True)
class Match:
    """The packed env and policies, and what `settings.json` says of them.

    Attributes:
        foreign: the policies whose episodes run users' code, which may read anything.
    """

    env_id: str
    env: bytes
    policies: dict[str, bytes]
    settings: dict[str, Any]
    foreign: list[str]

    def job(self, label: str, seed: int, keep_picture: bool) -> Job:
        """The episode of one policy on one seed."""
        digests = self.settings["files"] if label in self.foreign else None
        return Job(self.env_id, label, seed, keep_picture, self.env, self.policies[label], digests)


def prepare(
    env_id: str, keywords: dict[str, Any], policies: dict[str, Any], seed: int, remote: bool
) -> Match:
    """Try every policy for a few steps, and pack it all.

    The trial finds mistakes before anything is written, compiles the kernels once for all the
    workers, and imports the modules that results depend on. `remote` workers get users' code too.
    """
    described = {name: provenance.describe(value) for name, value in keywords.items()}
    env = make_env(env_id, disable_env_checker=True, **keywords)
    packed_env, files = _pack("The env", env, remote), provenance.file_digests(keywords)
    task, is_ours = task_of(env), type(env.unwrapped).__module__.startswith("scoutgym.")
    is_plain_env = is_ours and not any(map(callable, keywords.values()))
    env.reset(seed=seed)

    entries, packed, foreign, scorecard = {}, {}, [], None
    for label, given in (policies or {text: text for text in LINE_UPS[task]}).items():
        source, options = resolve_policy(given, task)
        provenance.module_digests()  # now, since the trial can take long enough for an edit
        check_fit(source, env)
        source = _network_of(source)
        is_text = isinstance(given, str | os.PathLike)
        name = parse_policy(str(given))[0] if is_text else ""
        is_baseline, is_imported = name in POLICIES[task], ":" in name and not remote
        files |= provenance.file_digests({"policy": "" if is_baseline else name} | options)
        recipe = (given, {}) if is_imported else (source, options)
        packed[label] = _pack(f"The policy {label!r}", recipe, remote)
        definition = provenance.describe(given if is_text else source)
        with _blaming(label, seed), _fresh_policy(packed[label], env, seed) as policy:
            scorecard, _ = follow(env, policy, seed, TRIAL_STEPS)
        if not (is_baseline and is_plain_env):
            foreign.append(label)
        entries[label] = {"definition": definition, "oracle": policy.oracle}
    env.close()

    assert scorecard is not None
    settings = {
        "scoutgym": provenance.release(),
        "keywords": described,
        "files": files | (provenance.module_digests() if foreign else {}),
        "policies": entries,
        "metrics": [asdict(metric) for metric in (*scorecard.metrics, *TOTALS)],
        "charts": [asdict(chart) for chart in scorecard.charts],
        "note": scorecard.note,
        "legend": scorecard.legend,
    }
    return Match(env_id, packed_env, packed, settings, foreign)


def play(job: Job) -> Record:
    """Run an episode on a fresh copy of the env and the policy, and give its record."""
    actions = []  # they tell a changed policy apart even where its score is the same

    def noted(action: Any) -> Any:
        actions.append(np.ravel(action).tolist())
        return action

    with (
        _unpack(job.env) as env,
        _blaming(job.label, job.seed),
        _fresh_policy(job.policy, env, job.seed) as policy,
    ):
        if job.digests is not None:
            for name, loaded in provenance.module_digests().items():
                if job.digests.get(name, loaded) != loaded:
                    raise ValueError(f"The {name} was edited during the run. Start it again.")
            env = gym.wrappers.TransformAction(env, noted, None)
        score = run_episode(env, policy, job.seed)
    return {
        "env": job.env_id,
        "policy": job.label,
        "seed": job.seed,
        "actions": provenance.digest(str(actions)) if actions else None,
        "metrics": {name: _number(value) for name, value in score.metrics.items()},
        "curves": {key: _thin(*curve) for key, curve in score.curves.items() if len(curve[0])},
        "picture": _png(score) if job.keep_picture else None,
    }


@contextmanager
def _fresh_policy(packed: bytes, env: gym.Env[Any, Any], seed: int) -> Iterator[Policy]:
    """A policy that no earlier episode has left a trace in.

    The global generators are seeded for those that draw from them, and restored afterwards.
    """
    source, options = _unpack(packed)
    if isinstance(source, str | os.PathLike):
        source, options = resolve_policy(source, task_of(env))
        with suppress(TypeError, RuntimeError):  # such as a lock, or a tensor with a history
            source = copy.deepcopy(_network_of(source))
    legacy: Any = np.random
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(legacy.set_state, legacy.get_state())
        for seeder in (random, legacy, env.action_space):
            seeder.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.enter_context(torch.random.fork_rng())
            torch.manual_seed(seed)
        yield build(source, env, seed, options)


@contextmanager
def _blaming(label: str, seed: int) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        error.add_note(f"(policy {label!r}, seed {seed})")
        raise


def _network_of(source: Any) -> Any:
    """A Stable-Baselines3 model's network, without its training envs, buffers and open logs."""
    network = getattr(source, "policy", None)
    return network if hasattr(source, "learn") and hasattr(network, "predict") else source


def _pack(what: str, value: Any, with_code: bool) -> bytes:
    modules = provenance.own_modules() if with_code else []
    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return zlib.compress(cloudpickle.dumps(value), level=1)
    except (TypeError, pickle.PicklingError) as error:
        raise TypeError(
            f"{what} cannot be sent to a worker ({error}). Give a function that builds it."
        ) from error
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _unpack(packed: bytes) -> Any:
    return pickle.loads(zlib.decompress(packed))


def _number(value: Any) -> float | int | None:
    """`value` as JSON, which has no NaN."""
    if isinstance(value, int | np.integer | np.bool_):
        return int(value)
    return float(value) if math.isfinite(value) else None


def _thin(x: list[float], y: list[float]) -> list[list[float]]:
    keep = np.unique(np.linspace(0, len(x) - 1, CURVE_POINTS).astype(int))
    return [[float(f"{axis[index]:.6g}") for index in keep] for axis in (x, y)]


def _png(score: Score) -> str | None:
    if score.picture is None:
        return None
    from PIL import Image

    buffer = io.BytesIO()
    Image.fromarray(score.picture).quantize(128, Image.Quantize.FASTOCTREE).save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()
