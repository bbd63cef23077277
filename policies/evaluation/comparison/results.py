"""The outcome of a comparison, as tables."""

import os
from dataclasses import dataclass
from itertools import permutations
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from ....envs.common.checks import check_choice
from ....envs.common.files import atomic
from . import store
from .section import Section
from .statistics import Estimate, bootstrap
from .suite import Suite, load_suite

if TYPE_CHECKING:
    from matplotlib.figure import Figure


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
        return f"<Results in {self.folder}: see .episodes(), .summary() and .plot()>"

    @property
    def suite(self) -> Suite | None:
        """The suite that was run, if any."""
        name = self.sections[0].settings.get("suite") if self.sections else None
        return load_suite(name) if name else None

    @property
    def parts(self) -> list[Section]:
        """What is shown apart: each env, or each set of a suite."""
        if not (suite := self.suite):
            return self.sections
        parts = (
            self.sections[0].part(name, {*runs + suite.seed}) for name, runs in suite.sets.items()
        )
        return [part for part in parts if part.records]

    @property
    def team_sizes(self) -> dict[int, Section]:
        """The section for each size of team, if several were compared."""
        sizes = {each.settings["keywords"].get("robots"): each for each in self.sections}
        return {int(size): sizes[size] for size in sizes} if len(sizes) > 1 else {}

    def episodes(self) -> pd.DataFrame:
        """A row for each episode, as in `results.csv`."""
        return pd.DataFrame(
            {"env": section.env_id, "policy": policy, "oracle": policy in section.oracles}
            | {"seed": seed}
            | ({"world": record.get("world")} if section.plans else {})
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

    def by_plan(self) -> pd.DataFrame:
        """A row for each plan and policy: the number of `episodes`, and each metric's mean."""
        if "world" not in (episodes := self.episodes()):
            raise ValueError("These results name no plans. Those of the sonar envs do.")
        groups = episodes.drop(columns="seed").groupby(["env", "world", "policy", "oracle"])
        return pd.DataFrame(groups.mean()).assign(episodes=groups.size()).reset_index()

    def scores(self) -> pd.DataFrame:
        """A suite's `score` for each policy and `set`, its interval, and the share `finished`."""
        if not (suite := self.suite):
            raise ValueError('Only a suite has scores. Run compare(suite="real").')
        return pd.DataFrame(
            {"policy": policy, "oracle": entry.oracle, "stored": entry.stored, "set": name}
            | {"score": mean, "low": low, "high": high}
            | {"finished": entry.finished[suite.sets.get(name, ...)].mean()}
            for policy, entry in suite.entries(self.sections[0]).items()
            for name, (mean, low, high) in suite.score(entry).items()
        )

    def curves(self) -> pd.DataFrame:
        """A row for each `curve`, policy and point `x`: the mean over episodes, and its interval.

        An episode that has ended keeps its last value.
        """
        frames = []
        for section in self.sections:
            for chart in section.charts:
                x, curves = section.curves(chart)
                for policy, values in curves.items():
                    names = _names(section, policy=policy) | {"curve": chart.key, "x": x}
                    frames.append(pd.DataFrame(names | bootstrap(values)._asdict()))
        return pd.concat(frames, ignore_index=True)

    def plot(self, curve: str | None = None) -> "Figure":
        """A figure of the mean curves, a column wide, with a panel for each env or set.

        `curve` is one of those in `curves`. By default it is each env's first. Where teams of
        several sizes were compared, it can be "team_size" too.
        """
        from ..reports.figures import curves_figure, sizes_figure

        if curve == "team_size" and self.team_sizes:
            return sizes_figure(self.team_sizes)
        charts = [(part, chart) for part in self.parts for chart in part.charts]
        if curve is not None:
            check_choice("curve", curve, {chart.key: None for _, chart in charts})
        return curves_figure(
            [(part, chart) for part, chart in charts if chart.key == (curve or part.charts[0].key)]
        )

    def save_figures(self, folder: str | os.PathLike[str]) -> None:
        """Write each curve as PDF and SVG, and the tables as LaTeX and Markdown."""
        from ..reports.paper import write_figures, write_scores, write_sizes

        write_figures(Path(folder).expanduser(), self.parts)
        if self.team_sizes:
            write_sizes(Path(folder).expanduser(), self.team_sizes)
        if self.suite:
            write_scores(Path(folder).expanduser(), self.suite, self.sections[0])

    def write_csv(self) -> None:
        """Write `results.csv`."""
        table = self.episodes()
        # A leading apostrophe keeps a spreadsheet from running a name as a formula.
        for column in {"policy", "world"} & {*table}:
            table[column] = table[column].str.replace(r"^(?=\s*[=+\-@])", "'", regex=True)
        with atomic(self.folder / "results.csv") as scratch:
            table.to_csv(scratch, index=False, float_format="%.10g")


def load_results(folder: str | os.PathLike[str]) -> Results:
    """The episodes that `compare` has stored in `folder`, also those of an unfinished run."""
    folder = Path(folder).expanduser()
    return Results.of(folder, store.read_settings(folder), store.read_episodes(folder))


def _names(section: Section, **policies: str) -> dict[str, Any]:
    has_oracle = bool(section.oracles & {*policies.values()})
    return {"env": section.env_id, **policies, "oracle": has_oracle}


def _rows(section: Section, estimate: Estimate, **policies: str) -> list[dict[str, Any]]:
    names = _names(section, **policies)
    return [
        names | {"metric": metric.column, "mean": mean, "low": low, "high": high}
        for metric, mean, low, high in zip(section.metrics, *estimate, strict=True)
    ]
