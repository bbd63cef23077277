"""One env and the policies that meet on it, packed so that any process can run an episode."""

import base64
import io
import math
import os
import pickle
import random
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from typing import Any

import cloudpickle
import gymnasium as gym
import numpy as np

from ...episode import follow, run_episode
from ...foreign import build
from ...registry import LINE_UPS, make_policy, parse_policy, resolve_policy, task_of
from ..scorecards.base import Metric, Score
from . import provenance

TRIAL_STEPS = 30
CURVE_POINTS = 200
TOTALS = (Metric("return", "Return", ",.1f"), Metric("steps", "Steps", ",.0f", None))


@dataclass(frozen=True)
class Job:
    """One episode. It carries the env and the policy, so a worker needs none of their files."""

    env_id: str
    label: str
    seed: int
    keep_picture: bool
    env: bytes
    policy: bytes


@dataclass(frozen=True)
class Match:
    """The packed env and policies, and what `settings.json` says of them."""

    env_id: str
    env: bytes
    policies: dict[str, bytes]
    settings: dict[str, Any]

    def job(self, label: str, seed: int, keep_picture: bool) -> Job:
        """The episode of one policy on one seed."""
        return Job(self.env_id, label, seed, keep_picture, self.env, self.policies[label])


def prepare(
    env_id: str, keywords: dict[str, Any], policies: dict[str, Any], seed: int, remote: bool
) -> Match:
    """Try every policy for a few steps, and pack it all.

    The trial finds mistakes before anything is written, compiles the kernels once for all the
    workers, and shows which files the results depend on. `remote` workers get users' code too.
    """
    described = {name: provenance.describe(value) for name, value in keywords.items()}
    with provenance.watching(f"{env_id} {described}") as opened:
        env = gym.make(env_id, disable_env_checker=True, **keywords)
        packed_env = _pack("The env", env, remote)
        env.reset(seed=seed)
    files = provenance.file_digests(keywords.values(), opened)

    entries, packed, scorecard = {}, {}, None
    for label, given in (policies or {text: text for text in LINE_UPS[task_of(env)]}).items():
        with provenance.watching(label) as opened:
            source, options = resolve_policy(given, task_of(env))
            source = _network_of(source)
            is_text = isinstance(given, str | os.PathLike)
            recipe = (given, {}) if is_text and not remote else (source, options)
            packed[label] = _pack(f"The policy {label!r}", recipe, remote)
            definition = provenance.describe(given if is_text else source)
            # A copy of an object, so that the trial leaves no trace in it.
            policy = build(source if is_text else _unpack(packed[label])[0], env, seed, options)
            with _blaming(label, seed):
                scorecard, _ = follow(env, policy, seed, TRIAL_STEPS)
        named = [parse_policy(definition)[0], *options.values()] if is_text else []
        files |= provenance.file_digests(named, opened)
        entries[label] = {"definition": definition, "oracle": policy.oracle}
    env.close()

    assert scorecard is not None
    settings = {
        "scoutgym": provenance.release(),
        "keywords": described,
        "files": files | provenance.module_digests(),
        "policies": entries,
        "metrics": [asdict(metric) for metric in (*scorecard.metrics, *TOTALS)],
        "charts": [asdict(chart) for chart in scorecard.charts],
        "note": scorecard.note,
        "legend": scorecard.legend,
    }
    return Match(env_id, packed_env, packed, settings)


def play(job: Job) -> dict[str, Any]:
    """Run an episode on a fresh copy of the env and the policy, and give its record."""
    with _unpack(job.env) as env, _blaming(job.label, job.seed):
        # For policies that draw from these in place of the seed that they are given.
        random.seed(job.seed)
        np.random.seed(job.seed)  # noqa: NPY002
        env.action_space.seed(job.seed)
        source, options = _unpack(job.policy)
        score = run_episode(env, make_policy(source, env, job.seed, **options), job.seed)
    return {
        "env": job.env_id,
        "policy": job.label,
        "seed": job.seed,
        "metrics": {name: _number(value) for name, value in score.metrics.items()},
        "curves": {key: _thin(*curve) for key, curve in score.curves.items() if len(curve[0])},
        "picture": _png(score) if job.keep_picture else None,
    }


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
