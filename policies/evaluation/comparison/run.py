"""`compare`: run policies on the same seeds, resuming what is stored."""

import json
import os
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from ....envs.common.checks import check_number
from ....envs.common.files import locked
from ...env_registry import simulated_id
from ...provenance import digest
from ...registry import split_policies
from ...user_modules import edited_modules
from ..reports.page import write_report
from ..reports.terminal import print_results
from . import store
from .dealing import deal_for
from .match import Job, Trial, prepare, run_job, with_world
from .results import Results
from .suite import DEFAULT_POLICIES, load_suite
from .workers import cluster_workers, local_workers

BOTH_HALVES = ("SonarExplore-v0", "HomeInteraction-v0", "CareSiteInteraction-v0")
PICTURED_SEEDS = 3
MAX_EPISODES = 100_000

Play = Callable[[Iterable[Job]], Generator[store.Record, None, None]]


def compare(
    env: str | list[str] | tuple[str, ...] | None = None,
    policies: Any = None,
    *,
    suite: str | None = None,
    episodes: int | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    figures: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    quiet: bool = False,
    **keywords: Any,
) -> Results:
    """Run policies on the same seeds, print their means, and write results and a report.

    Args:
        env: An env's id, or several. By default SonarExplore-v0, and with no policies and no
            keywords the two interaction envs as well.
        policies: What `make_policy` takes: one, a list, or a dict by label. By default the
            baselines. Differences are shown from the first.
        suite: "real" for the fixed benchmark, which decides the env, its keywords and the seeds.
        episodes: How many each policy runs, on the seeds from `seed` up. By default 10, or 5 on
            several envs, rounded up so that each plan of a set is met equally often.
        seed: The first seed. By default 0.
        out: The folder for `results.csv` and `report.html`; by default one under `results/`
            that is named after the settings. Episodes that it already holds are not run again.
        figures: A folder for the curves as PDF and SVG, and the tables as LaTeX and Markdown.
        jobs: How many processes to use. By default one for each core.
        scheduler: The address of a Dask scheduler, or a cluster object, to run on instead.
        quiet: Print nothing.
        keywords: The env's keywords. A sonar env also takes `start`, the pose (x, y, heading) at
            which every episode starts. A team's `robots` can be a list of sizes to compare.
    """
    if jobs is not None:
        check_number("jobs", jobs, 1, 1024, whole=True)
    if figures is not None and Path(figures).expanduser().is_file():
        raise FileExistsError(f"{figures} is a file. Give a folder for the figures.")
    entrants, remote = _labelled(policies), scheduler is not None
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False)
    if fixed := suite is not None and load_suite(suite):
        choices = {"env": env or None, "episodes": episodes, "seed": seed} | keywords
        if given := [name for name, value in choices.items() if value is not None]:
            raise ValueError(f"The suite fixes its runs, so leave out {' and '.join(given)}.")
        env, keywords, seed, episodes = fixed.env, fixed.keywords, fixed.seed, len(fixed.plans)
        entrants = entrants or _labelled(DEFAULT_POLICIES)
    env = env or (BOTH_HALVES[0] if entrants or keywords else BOTH_HALVES)
    names = env if isinstance(env, list | tuple) else [env]
    env_ids = list(dict.fromkeys(simulated_id(name) for name in names))
    deal = deal_for(env_ids, keywords, fixed or None, remote)
    envs = _with_sizes(env_ids, keywords)
    plans = len(deal.plans) if deal and not fixed else 1
    if episodes is None:
        episodes = -(-(10 if len(envs) == 1 else 5) // plans) * plans
    check_number("seed", seed := seed or 0, 0, 2**31, whole=True)
    check_number("episodes", episodes, 1, MAX_EPISODES, whole=True)
    seeds = range(seed, seed + episodes)
    if episodes % plans:
        console.print(f"To meet each of the {plans:,} plans equally often, run a multiple of that.")

    # This process would run an edited module's old code. New ones import what the files now hold.
    edited = edited_modules()
    for compiled in filter(None, (getattr(module, "__cached__", None) for module in edited)):
        Path(compiled).unlink(missing_ok=True)  # Python misses an edit within the same second

    with ExitStack() as stack:
        spread = here = stack.enter_context(local_workers(jobs, never_here=bool(edited)))
        if remote:
            spread = stack.enter_context(cluster_workers(scheduler, console))
        console.print("Trying each policy. The first time, this compiles the kernels.", style="dim")
        stand_ins = deal.stand_ins(seeds[0]) if deal else {}
        trials = [
            (Trial(*each, entrants, seeds[0], remote, stand_ins, name),)
            for name, each in envs.items()
        ]
        prepared = here(prepare, trials) if edited or len(trials) > 1 else [prepare(*trials[0])]
        matches = {match.jobs[0].env_id: match for match in prepared}
        named = {"suite": fixed.name} if fixed else {}
        settings = {each: matches[each].settings | named for each in envs}
        entries = [job for each in envs for job in matches[each].jobs]
        folder = _default_folder(settings, seeds) if out is None else Path(out).expanduser()
        stack.enter_context(locked(folder))
        store.claim(folder, settings)

        def play(jobs: Iterable[Job]) -> Generator[store.Record, None, None]:
            dealt = (with_world(job, deal.member(job.seed)) if deal else job for job in jobs)
            return spread(run_job, ((job,) for job in dealt))

        _set_aside_outdated(entries, folder, play, console)
        records = _run_missing(entries, seeds, folder, play, console)
        results = Results.of(folder, settings, [each for each in records if each["seed"] in seeds])
        write_report(results)
    if not quiet:
        print_results(results)
    if figures is not None:
        results.save_figures(figures)
        console.print(f"Wrote figures and tables to {figures}", soft_wrap=True)
    return results


def _with_sizes(
    env_ids: list[str], keywords: dict[str, Any]
) -> dict[str, tuple[str, dict[str, Any]]]:
    """Each env's id and keywords by its name in the results: once for each size of a team."""
    sizes: Any = keywords.get("robots")
    if not np.ndim(sizes):
        return {each: (each, keywords) for each in env_ids}
    for size in sizes if len(sizes) else [sizes]:
        check_number("Each number of robots", size, 1, whole=True)
    return {
        f"{each}, robots={size}": (each, keywords | {"robots": size})
        for each in env_ids
        for size in sorted({*map(int, sizes)})
    }


def _run_missing(
    entries: list[Job], seeds: range, folder: Path, play: Play, console: Console
) -> list[store.Record]:
    """Run and store the episodes that `folder` lacks, and give all that it then holds."""
    settings, records = store.read_settings(folder), store.read_episodes(folder)
    stored = {(record["env"], record["policy"], record["seed"]) for record in records}
    # Seed by seed, so that an interrupted run has treated all policies alike.
    jobs = [
        job._replace(seed=seed, keep_picture=seed in seeds[:PICTURED_SEEDS])
        for seed in seeds
        for job in entries
        if (job.env_id, job.label, seed) not in stored
    ]
    total = len(seeds) * len(entries)
    if done := total - len(jobs):
        console.print(f"{done} of {total} episodes are already in {folder}.", soft_wrap=True)

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    progress = Progress(*columns, console=console, transient=True, disable=not console.is_terminal)
    csv_due = 0.0
    try:
        with progress, closing(play(jobs)) as finished:
            bar = progress.add_task("Episodes", total=total, completed=done)
            for record in finished:
                store.save_episode(folder, record)
                records.append(record)
                progress.advance(bar)
                if (start := time.monotonic()) >= csv_due:  # at most a twentieth of the time
                    Results.of(folder, settings, records).write_csv()
                    csv_due = start + 20 * (time.monotonic() - start)
    except KeyboardInterrupt:
        console.print(f"Stopped. The same command resumes from {folder}.", soft_wrap=True)
        raise
    finally:
        if records:
            Results.of(folder, settings, records).write_csv()
    return records


def _set_aside_outdated(entries: list[Job], folder: Path, play: Play, console: Console) -> None:
    """Rerun one stored episode of each user's policy. If it differs, none of them holds any more.

    No digest covers all that users' code can read. The longest episode gives it the most chances.
    """
    foreign = {(job.env_id, job.label): job for job in entries if job.is_foreign}
    stored: dict[tuple[str, str], list[store.Record]] = {}
    records = store.read_episodes(folder) if foreign else []
    # The longest is also moved last, so that a kill cannot hide the change.
    for record in sorted(records, key=lambda each: (each["metrics"]["steps"], -each["seed"])):
        if (key := (record["env"], record["policy"])) in foreign:
            stored.setdefault(key, []).append(record)
    jobs = [foreign[key]._replace(seed=each[-1]["seed"]) for key, each in stored.items()]
    for again in play(jobs):
        records = stored[again["env"], again["policy"]]
        if any(again[part] != records[-1].get(part) for part in ("actions", "metrics")):
            console.print(
                f"{again['policy']} no longer repeats its stored episode of seed {again['seed']}: "
                "something that it reads has changed, or it draws numbers without its seed. Its "
                f"episodes run again, and the old ones are in {store.set_aside(folder, records)}.",
                soft_wrap=True,
            )


def _labelled(policies: Any) -> dict[str, Any]:
    """`policies` by the label that each has in the tables."""
    if isinstance(policies, Mapping):
        return {str(label): policy for label, policy in policies.items()}
    if not isinstance(policies, list | tuple):
        policies = [] if policies is None else [policies]
    labelled: dict[str, Any] = {}
    for given in policies:
        for policy in (
            split_policies(os.fspath(given)) if isinstance(given, str | Path) else [given]
        ):
            name = getattr(policy, "__name__", type(policy).__name__)
            label = policy if isinstance(policy, str) else name
            if labelled.setdefault(label, policy) != policy:
                raise ValueError(f"Two policies are called {label!r}. Give a dict by label.")
    return labelled


def _default_folder(settings: store.Settings, seeds: range) -> Path:
    """The same folder for the same comparison, and another for any other."""
    (env_id, first), *others = settings.items()
    name = "envs" if others else first.get("suite") or env_id.rpartition("/")[2]
    key = digest(json.dumps([settings, seeds.start, seeds.stop], sort_keys=True))
    return Path("results") / f"{name}-{key[:8]}"
