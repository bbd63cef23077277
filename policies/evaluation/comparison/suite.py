"""The fixed benchmark. A version's runs and reference times never change."""

import json
from dataclasses import asdict, dataclass
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ....envs.common.checks import check_choice
from ....envs.common.files import atomic
from .section import Section
from .statistics import Estimate, bootstrap

SUITES = {"real": "real-v1", "real-v1": "real-v1"}
"""The version that each name stands for. Its file lies beside this one."""
DEFAULT_POLICIES = ("frontier", "dp")
OVERALL = "overall"


class SuiteRuns(NamedTuple):
    """One policy's runs, in the suite's order. One that it has yet to make is NaN."""

    seconds: NDArray[np.float64]
    finished: NDArray[np.float64]
    oracle: bool
    stored: bool
    """Whether they come with scoutgym, and were not run by the user."""


@dataclass(frozen=True)
class Suite:
    """Runs on real buildings, and the times to set a policy against.

    Attributes:
        keywords: the env's. Its `world` lists the sets.
        plans: that of each run. Their seeds count up from `seed`.
        reference: the seconds that `frontier` took for each, when this version was made.
        baselines: each shipped policy's `seconds`, its `unfinished` runs, and `oracle`.
    """

    name: str
    env: str
    keywords: dict[str, Any]
    seed: int
    plans: list[str]
    reference: list[float]
    baselines: dict[str, dict[str, Any]]

    @property
    def seeds(self) -> range:
        """Those of the runs."""
        return range(self.seed, self.seed + len(self.plans))

    @property
    def sets(self) -> dict[str, NDArray[np.intp]]:
        """The numbers of each set's runs."""
        groups = np.array([plan.partition("/")[0] for plan in self.plans])
        names = self.keywords["world"]
        return {name: np.flatnonzero(groups == name.partition("/")[0]) for name in names}

    def entries(self, section: Section) -> dict[str, SuiteRuns]:
        """The policies of `section`, and after them the baselines that it did not run."""
        entries = {}
        for policy, by_seed in section.records.items():
            rows = (by_seed[seed]["metrics"] if seed in by_seed else {} for seed in self.seeds)
            runs = np.array([(row.get("time_to_90"), row.get("reached_90")) for row in rows], float)
            entries[policy] = SuiteRuns(runs[:, 0], runs[:, 1], policy in section.oracles, False)
        for policy, stored in self.baselines.items():
            finished = np.isin(range(len(self.plans)), stored["unfinished"], invert=True).astype(
                float
            )
            entry = SuiteRuns(np.array(stored["seconds"]), finished, stored["oracle"], True)
            entries.setdefault(policy, entry)
        return entries

    def score(self, entry: SuiteRuns, against: SuiteRuns | None = None) -> dict[str, Estimate]:
        """For each set and overall, the geometric mean of the time over the reference's, or over
        another entry's.

        A plan's runs are averaged first, since the bootstrap draws plans. The sets count alike.
        """
        logs = np.log(entry.seconds / (self.reference if against is None else against.seconds))
        plans = np.array(self.plans)
        strata = {
            name: [[logs[plans == plan].mean()] for plan in np.unique(plans[runs])]
            for name, runs in self.sets.items()
        }
        groups = {name: [rows] for name, rows in strata.items()} | {OVERALL: strata.values()}
        return {name: Estimate(*np.exp(bootstrap(*each))[:, 0]) for name, each in groups.items()}

    def store_baselines(self, section: Section) -> None:
        """For maintainers: keep the times of the shipped policies that `section` has run."""
        for policy in section.records:
            seconds, finished, oracle, _ = self.entries(section)[policy]
            if np.isnan(seconds).any():
                raise ValueError(f"{policy} has not made every run. Let compare finish first.")
            self.baselines[policy] = {
                "oracle": oracle,
                "unfinished": np.flatnonzero(finished == 0).tolist(),
                "seconds": seconds.round(2).tolist(),
            }
        with atomic(Path(__file__).with_name(f"{self.name}.json")) as scratch:
            scratch.write_text(json.dumps(asdict(self)).replace("], ", "],\n") + "\n")


@cache
def load_suite(name: str) -> Suite:
    """A suite by its name, with or without a version."""
    check_choice("suite", name, SUITES)
    return Suite(**json.loads(Path(__file__).with_name(f"{SUITES[name]}.json").read_bytes()))
