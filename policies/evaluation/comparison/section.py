"""The results on one env, and their estimates."""

from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..scorecards.base import Chart, Metric
from .statistics import Estimate, bootstrap
from .store import Record

CURVE_POINTS = 200


class Section:
    """The episodes on one env, or on a part of its world.

    Attributes:
        records: by policy and seed.
        plans: the seeds that met each plan. It is empty for an env that has no plans.
    """

    def __init__(self, env_id: str, settings: dict[str, Any], records: list[Record]) -> None:
        self.env_id, self.settings, self.title = env_id, settings, env_id.rpartition("/")[2]
        self.metrics = [Metric(**metric) for metric in settings["metrics"]]
        self.charts = [Chart(**chart) for chart in settings["charts"]]
        by_policy: dict[str, dict[int, Record]] = {name: {} for name in settings["policies"]}
        self.plans: dict[str, set[int]] = {}
        for record in sorted(records, key=lambda record: record["seed"]):
            if record["env"] == env_id and record["policy"] in by_policy:
                by_policy[record["policy"]][record["seed"]] = record
                if plan := record.get("world"):
                    self.plans.setdefault(plan, set()).add(record["seed"])
        self.records = {policy: by_seed for policy, by_seed in by_policy.items() if by_seed}
        self.seeds = sorted({seed for by_seed in self.records.values() for seed in by_seed})
        self.oracles = {name for name in self.records if settings["policies"][name]["oracle"]}

    def part(self, world: str, seeds: Collection[int]) -> "Section":
        """The episodes of some seeds, which met the plans called `world`."""
        records = (each for by_seed in self.records.values() for each in by_seed.values())
        settings = self.settings | {"keywords": self.settings["keywords"] | {"world": world}}
        part = Section(self.env_id, settings, [each for each in records if each["seed"] in seeds])
        part.title = world
        return part

    @property
    def caption(self) -> str:
        """The keywords and the seeds."""
        keywords = [f"{name}={value}" for name, value in self.settings["keywords"].items()]
        count, first, last = len(self.seeds), self.seeds[0], self.seeds[-1]
        plans = f" on {len(self.plans)} plans" if len(self.plans) > 1 else ""
        seeds = f"{count} episodes{plans}, seeds {first} to {last}"
        return ", ".join([*keywords, seeds if count > 1 else f"seed {first}"])

    @property
    def reference(self) -> str:
        """The policy that the others are set against: the first that is no oracle."""
        return min(self.records, key=lambda policy: policy in self.oracles)

    def mean(self, policy: str) -> Estimate:
        """A policy's mean of each metric."""
        return bootstrap(self.values(policy, list(self.records[policy])))

    def difference(self, policy: str, other: str) -> Estimate:
        """The mean of `policy` less `other`, paired by seed."""
        seeds = [seed for seed in self.records[policy] if seed in self.records[other]]
        if not seeds:
            return Estimate(*np.full((3, len(self.metrics)), np.nan))
        return bootstrap(self.values(policy, seeds) - self.values(other, seeds))

    def values(self, policy: str, seeds: list[int]) -> NDArray[np.float64]:
        """[seed, metric]."""
        rows = (self.records[policy][seed]["metrics"] for seed in seeds)
        return np.array([[row.get(each.column) for each in self.metrics] for row in rows], float)

    def curves(
        self, chart: Chart, until: float | None = None
    ) -> tuple[NDArray[np.float64], dict[str, NDArray[np.float64]]]:
        """Even points up to the longest episode's end or `until`, and each policy's values there,
        as [episode, point]. An episode that has ended keeps its last value."""
        episodes = {
            policy: found
            for policy, by_seed in self.records.items()
            if (found := [*filter(None, (e["curves"].get(chart.key) for e in by_seed.values()))])
        }
        ends = [end for each in episodes.values() for x, _ in each for end in (x[0], x[-1])] or [0]
        x = np.linspace(min(ends), until or max(ends), CURVE_POINTS)
        return x, {
            policy: np.array([np.interp(x, *curve) for curve in each])
            for policy, each in episodes.items()
        }
