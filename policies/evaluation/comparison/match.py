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
from dataclasses import asdict
from typing import Any, NamedTuple

import cloudpickle
import gymnasium as gym
import numpy as np
from PIL import Image

from ... import provenance
from ...base import Policy
from ...env_registry import make_env
from ...episode import keep_score
from ...foreign import build, check_fit, network_of
from ...registry import LINE_UPS, POLICIES, parse_policy, resolve_policy, task_of
from ...user_modules import module_digests, own_modules
from ..scorecards.base import Metric
from .section import CURVE_POINTS
from .store import Record

TRIAL_STEPS = 30
TOTALS = (Metric("return", "Return", ",.1f"), Metric("steps", "Steps", ",.0f", None))


class Job(NamedTuple):
    """One episode. It carries the env and the policy, so a worker needs none of their files."""

    env_id: str
    label: str
    env: bytes
    policy: bytes
    is_foreign: bool
    """Whether it runs users' code, which may read anything."""
    digests: dict[str, Any]
    seed: int = 0
    keep_picture: bool = False
    world: bytes | None = None
    """The member of a set that was dealt to it."""


class Match(NamedTuple):
    """What `settings.json` says of an env and its policies, and a job for each policy."""

    settings: dict[str, Any]
    jobs: list[Job]


class Trial(NamedTuple):
    """An env's id and keywords, the policies by label, and the first seed."""

    env_id: str
    keywords: dict[str, Any]
    policies: dict[str, Any]
    seed: int
    remote: bool
    """Whether the workers lack the user's files and code."""
    stand_ins: dict[str, Any]
    """Keywords to make the env with instead, so that a job does not carry a whole set of plans."""
    name: str
    """What the results call the env: its id, and its size if teams of several are compared."""


def prepare(trial: Trial) -> Match:
    """Try every policy for a few steps, and pack it all.

    The trial finds mistakes before anything is written, compiles the kernels once for all the
    workers, and imports the modules that results depend on.
    """
    env_id, keywords, policies, seed, remote, stand_ins, env_name = trial
    described = {name: provenance.describe(value) for name, value in keywords.items()}
    env = make_env(env_id, **keywords | stand_ins)
    packed_env = _pack("The env", env, remote)
    files: dict[str, Any] = provenance.file_digests(keywords)  # all jobs share it, and it grows
    task, is_ours = task_of(env), type(env.unwrapped).__module__.startswith("scoutgym.")
    generators = (getattr(member, "generator", None) for member in stand_ins.get("world", ()))
    is_plain = is_ours and not any(map(callable, (*keywords.values(), *generators)))
    env.reset(seed=seed)

    entries, jobs, scorecard = {}, [], None
    for label, given in (policies or {text: text for text in LINE_UPS[task]}).items():
        source, options = resolve_policy(given, task)
        module_digests()  # now, since the trial can take long enough for an edit
        check_fit(source, env)
        source = network_of(source)
        is_text = isinstance(given, str | os.PathLike)
        name = parse_policy(str(given))[0] if is_text else ""
        is_baseline = name in POLICIES[task] and "explorer" not in options  # which can be anything
        is_imported = ":" in name and not remote
        files |= provenance.file_digests({"policy": "" if is_baseline else name} | options)
        recipe = (given, {}) if is_imported else (source, options)
        packed = _pack(f"The policy {label!r}", recipe, remote)
        definition = provenance.describe(given if is_text else source)
        with _blaming(label, seed), _fresh_policy(packed, env, seed) as policy:
            scorecard, _ = keep_score(env, policy, seed, TRIAL_STEPS, draws=False)
        jobs.append(Job(env_name, label, packed_env, packed, not (is_baseline and is_plain), files))
        entries[label] = {"definition": definition, "oracle": policy.oracle}
    env.close()
    if any(job.is_foreign for job in jobs):
        files.update(module_digests())

    assert scorecard is not None
    settings = {
        "scoutgym": provenance.release(),
        "keywords": described,
        "files": files,
        "policies": entries,
        "metrics": [asdict(metric) for metric in (*scorecard.metrics, *TOTALS)],
        "charts": [asdict(chart) for chart in scorecard.charts],
        "note": scorecard.note,
        "legend": scorecard.legend,
    }
    return Match(settings, jobs)


def run_job(job: Job) -> Record:
    """Run an episode on a fresh copy of the env and the policy, and give its record."""
    actions = []  # they tell a changed policy apart even where its score is the same

    def noted(action: Any) -> Any:
        actions.append(np.ravel(action).tolist())
        return action

    with (
        _env_of(job) as env,
        _blaming(job.label, job.seed),
        _fresh_policy(job.policy, env, job.seed) as policy,
    ):
        if job.is_foreign:
            for name, loaded in module_digests().items():
                if job.digests.get(name, loaded) != loaded:
                    raise ValueError(f"The {name} was edited during the run. Start it again.")
            env = gym.wrappers.TransformAction(env, noted, None)
        _, score = keep_score(env, policy, job.seed, draws=job.keep_picture)
    return {
        "env": job.env_id,
        "policy": job.label,
        "seed": job.seed,
        "world": score.world,
        "actions": provenance.digest(str(actions)) if actions else None,
        "metrics": {name: _number(value) for name, value in score.metrics.items()},
        "curves": {key: _thin(*curve) for key, curve in score.curves.items() if len(curve[0])},
        "picture": None if score.picture is None else _png(score.picture),
    }


def with_world(job: Job, member: Any) -> Job:
    """`job` on one member of a set, or on the one of that name among the env's own."""
    return job._replace(world=_pack("The plan", member, False))


def _env_of(job: Job) -> Any:
    env = _unpack(job.env)
    if job.world:
        env.unwrapped.world = _unpack(job.world)
    return env


@contextmanager
def _fresh_policy(packed: bytes, env: gym.Env[Any, Any], seed: int) -> Iterator[Policy]:
    """A policy that no earlier episode has left a trace in.

    The global generators are seeded for those that draw from them, and restored afterwards.
    """
    source, options = _unpack(packed)
    if isinstance(source, str | os.PathLike):
        source, options = resolve_policy(source, task_of(env))
        with suppress(TypeError, RuntimeError):  # such as a lock, or a tensor with a history
            source = copy.deepcopy(network_of(source))
    numpy_random: Any = np.random
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(numpy_random.set_state, numpy_random.get_state())
        for seeder in (random, numpy_random, env.action_space):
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


def _pack(what: str, value: Any, with_code: bool) -> bytes:
    modules = own_modules() if with_code else []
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


def _png(picture: Any) -> str:
    buffer = io.BytesIO()
    Image.fromarray(picture).quantize(128, Image.Quantize.FASTOCTREE).save(buffer, "png")
    return base64.b64encode(buffer.getvalue()).decode()
