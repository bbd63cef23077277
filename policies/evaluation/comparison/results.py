"""The outcome of a comparison, as tables."""

import math
import os
from dataclasses import dataclass
from functools import cached_property
from itertools import permutations
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....envs.common.files import atomic
from ..scorecards.base import Chart, Metric
from . import store
from .statistics import Estimate, bootstrap

FEWEST_FOR_A_VERDICT = 5
ORACLE_NOTE = "An oracle reads the truth. It is a bound, not a competitor."


class TableCell(NamedTuple):
    """A mean and its interval as text, and whether it stands out: "best", "better" or "worse"."""

    mean: str
    interval: str
    verdict: str = ""


class Section:
    """The results on one env."""

    def __init__(
        self, env_id: str, settings: dict[str, Any], records: list[dict[str, Any]]
    ) -> None:
        self.env_id, self.settings = env_id, settings
        self.metrics = [Metric(**metric) for metric in settings["metrics"]]
        self.charts = [Chart(**chart) for chart in settings["charts"]]
        by_policy: dict[str, dict[int, dict[str, Any]]] = {
            name: {} for name in settings["policies"]
        }
        for record in sorted(records, key=lambda record: record["seed"]):
            if record["env"] == env_id and record["policy"] in by_policy:
                by_policy[record["policy"]][record["seed"]] = record
        self.records = {policy: by_seed for policy, by_seed in by_policy.items() if by_seed}
        self.seeds = sorted({seed for by_seed in self.records.values() for seed in by_seed})
        self.oracles = {name for name in self.records if settings["policies"][name]["oracle"]}

    @property
    def title(self) -> str:
        """The env's id without its namespace."""
        return self.env_id.rpartition("/")[2]

    @property
    def caption(self) -> str:
        """The keywords and the seeds."""
        keywords = [f"{name}={value}" for name, value in self.settings["keywords"].items()]
        count, first, last = len(self.seeds), self.seeds[0], self.seeds[-1]
        seeds = f"{count} episodes, seeds {first} to {last}" if count > 1 else f"seed {first}"
        return ", ".join([*keywords, seeds])

    @property
    def reference(self) -> str:
        """The policy that the others are set against: the first that is no oracle."""
        return min(self.records, key=lambda policy: policy in self.oracles)

    def mean(self, policy: str) -> Estimate:
        """A policy's mean of each metric."""
        return bootstrap(self._values(policy, list(self.records[policy])))

    def difference(self, policy: str, other: str) -> Estimate:
        """The mean of `policy` less `other`, paired by seed."""
        seeds = [seed for seed in self.records[policy] if seed in self.records[other]]
        if not seeds:
            return Estimate(*np.full((3, len(self.metrics)), np.nan))
        return bootstrap(self._values(policy, seeds) - self._values(other, seeds))

    @cached_property
    def mean_cells(self) -> dict[str, list[TableCell]]:
        """The table of means. The best of each metric is marked, oracles aside."""
        estimates = {policy: self.mean(policy) for policy in self.records}
        rivals = [policy for policy in estimates if policy not in self.oracles]
        cells = {policy: self._cells(estimate) for policy, estimate in estimates.items()}
        for index, metric in enumerate(self.metrics):
            means = {policy: estimates[policy].mean[index] for policy in rivals}
            known = [policy for policy in rivals if not math.isnan(means[policy])]
            all_alike = len({cells[policy][index].mean for policy in known}) < 2
            if all_alike or metric.higher_is_better is None:
                continue
            best = (max if metric.higher_is_better else min)(known, key=means.__getitem__)
            for row in (cells[policy] for policy in known):
                if row[index].mean == cells[best][index].mean:
                    row[index] = row[index]._replace(verdict="best")
        return cells

    @cached_property
    def difference_cells(self) -> dict[str, list[TableCell]]:
        """The table of differences from `reference`, marked where the interval leaves out zero."""
        cells = {}
        for policy in self.records:
            if policy == self.reference:
                continue
            estimate = self.difference(policy, self.reference)
            row = cells[policy] = self._cells(estimate, sign="+")
            if len(self.records[policy]) < FEWEST_FOR_A_VERDICT:
                continue
            for index, (metric, _, low, high) in enumerate(
                zip(self.metrics, *estimate, strict=True)
            ):
                if metric.higher_is_better is not None and low * high > 0:
                    better = (low > 0) == metric.higher_is_better
                    row[index] = row[index]._replace(verdict="better" if better else "worse")
        return cells

    def _values(self, policy: str, seeds: list[int]) -> NDArray[np.float64]:
        rows = (self.records[policy][seed]["metrics"] for seed in seeds)
        return np.array([[row.get(each.column) for each in self.metrics] for row in rows], float)

    def _cells(self, estimate: Estimate, sign: str = "") -> list[TableCell]:
        cells = []
        for metric, mean, low, high in zip(self.metrics, *estimate, strict=True):
            spec = f"{sign}z{metric.format}"
            ends = f"{low:{spec}}", f"{high:{spec}}"
            interval = " to ".join(ends) if ends[0] != ends[1] else ""
            cells.append(TableCell("–" if math.isnan(mean) else f"{mean:{spec}}", interval))
        return cells


@dataclass(frozen=True, repr=False)
class Results:
    """What `compare` returns. Its tables are pandas data frames."""

    folder: Path
    sections: list[Section]

    @classmethod
    def of(cls, folder: Path, settings: store.Settings, records: list[dict[str, Any]]) -> "Results":
        """Those of `records` that `settings` has a place for."""
        sections = (Section(env_id, each, records) for env_id, each in settings.items())
        return cls(folder, [section for section in sections if section.records])

    def __repr__(self) -> str:
        return f"<Results in {self.folder}: see .episodes(), .summary() and .differences()>"

    def episodes(self) -> pd.DataFrame:
        """A row for each episode, as in `results.csv`."""
        return pd.DataFrame(
            {"env": section.env_id, "policy": policy, "oracle": policy in section.oracles}
            | {"seed": seed}
            | record["metrics"]
            for section in self.sections
            for policy, by_seed in section.records.items()
            for seed, record in by_seed.items()
        )

    def summary(self) -> pd.DataFrame:
        """A row for each policy and metric: the mean, and its 95% interval `low` to `high`."""
        return pd.DataFrame(
            row
            for section in self.sections
            for policy in section.records
            for row in _rows(section, section.mean(policy), policy=policy)
        )

    def differences(self) -> pd.DataFrame:
        """Like `summary`, for each `policy` less each `other` on the same seeds."""
        return pd.DataFrame(
            row
            for section in self.sections
            for policy, other in permutations(section.records, 2)
            for row in _rows(section, section.difference(policy, other), policy=policy, other=other)
        )

    def write_csv(self) -> None:
        """Write `results.csv`."""
        table = self.episodes()
        # A leading apostrophe keeps a spreadsheet from running a name as a formula.
        table["policy"] = table["policy"].str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
        with atomic(self.folder / "results.csv") as scratch:
            table.to_csv(scratch, index=False, float_format="%.10g")


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The episodes that `compare` has stored in `folder`, also those of an unfinished run."""
    folder = Path(folder)
    return Results.of(folder, store.read_settings(folder), store.read_episodes(folder))


def _rows(section: Section, estimate: Estimate, **policies: str) -> list[dict[str, Any]]:
    names = {
        "env": section.env_id,
        **policies,
        "oracle": bool(section.oracles & {*policies.values()}),
    }
    return [
        names | {"metric": metric.column, "mean": mean, "low": low, "high": high}
        for metric, mean, low, high in zip(section.metrics, *estimate, strict=True)
    ]
