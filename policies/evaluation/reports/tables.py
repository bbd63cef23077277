"""The tables of a comparison, as text that any format can lay out."""

import math
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ..comparison.section import Section
from ..comparison.statistics import Estimate
from ..comparison.suite import OVERALL, Suite
from ..scorecards.base import Metric

FEWEST_FOR_A_VERDICT = 5
_ORACLE_NOTE = "An oracle reads the truth, so it is no competitor."
_BOLD_NOTE = "Bold marks a lead over every rival that lies outside the paired interval."


class TableCell(NamedTuple):
    """A mean and its interval as text, and whether it stands out: "best", "better" or "worse"."""

    mean: str
    interval: str = ""
    verdict: str = ""


class Table(NamedTuple):
    """A row of cells for each policy or plan. `tags` mark some rows, as "oracle" for example."""

    title: str
    corner: str
    headings: list[str]
    rows: dict[str, list[TableCell]]
    tags: dict[str, str]
    note: str = ""

    def columns(self, indices: list[int]) -> "Table":
        """With only these."""
        rows = {name: [row[index] for index in indices] for name, row in self.rows.items()}
        return self._replace(headings=[self.headings[index] for index in indices], rows=rows)


def means_table(section: Section) -> Table:
    """Each policy's mean of each metric."""
    estimates = {policy: section.mean(policy) for policy in section.records}
    rows = {policy: _cells(section, estimate) for policy, estimate in estimates.items()}
    difference, rivals = cache(section.difference), estimates.keys() - section.oracles
    if all(len(section.records[policy]) >= FEWEST_FOR_A_VERDICT for policy in rivals):
        for index, metric in enumerate(section.metrics):
            if metric.higher_is_better is None:
                continue
            sign, end = (-1, "low") if metric.higher_is_better else (1, "high")
            _mark_leader(
                rows,
                index,
                {policy: sign * estimates[policy].mean[index] for policy in rivals},
                lambda *pair, s=sign, e=end, i=index: s * getattr(difference(*pair), e)[i] < 0,
            )
    notes = _BOLD_NOTE, section.settings["note"], _ORACLE_NOTE if section.oracles else ""
    title = "Means, with their 95% intervals"
    return _by_policy(section, title, rows, " ".join(filter(None, notes)))


def differences_table(section: Section) -> Table:
    """The differences from the reference policy, marked where the interval leaves out zero."""
    rows = {}
    for policy in section.records:
        if policy == section.reference:
            continue
        estimate = section.difference(policy, section.reference)
        row = rows[policy] = _cells(section, estimate, sign="+")
        if len(section.records[policy]) < FEWEST_FOR_A_VERDICT:
            continue
        for index, (metric, _, low, high) in enumerate(
            zip(section.metrics, *estimate, strict=True)
        ):
            if metric.higher_is_better is not None and low * high > 0:
                better = (low > 0) == metric.higher_is_better
                row[index] = row[index]._replace(verdict="better" if better else "worse")
    note = (
        "Green is better and red is worse, where the interval leaves out zero and rests on five "
        "seeds or more."
    )
    return _by_policy(section, f"Difference from {section.reference} on the same seeds", rows, note)


def plans_table(section: Section) -> Table:
    """The mean of the headline metric on each plan. It has no rows if there is only one plan."""
    headline, rows = section.metrics[0], {}
    goal = next((m.column for m in section.metrics if m.column.startswith("reached")), "success")
    for plan, seeds in sorted(section.plans.items()) if len(section.plans) > 1 else ():
        row = rows[plan] = []
        for by_seed in section.records.values():
            runs = [by_seed[seed]["metrics"] for seed in seeds if seed in by_seed]
            mean = np.mean([run[headline.column] for run in runs] or math.nan)
            failed = sum(not run.get(goal, True) for run in runs)
            note = f"{failed} of {len(runs)} failed" if failed else ""
            row.append(TableCell(_cell(headline.format, float(mean)).mean, note))
    headings = [policy + " (oracle)" * (policy in section.oracles) for policy in section.records]
    return Table(f"{headline.heading} on each plan", "Plan", headings, rows, {})


def sizes_tables(sizes: dict[int, Section]) -> dict[str, Table]:
    """The headline and the overlap, by their columns, each with a column for every size of team."""
    first, tables = next(iter(sizes.values())), {}
    headings = [f"{size} robot{'s' * (size > 1)}" for size in sizes]
    means = [means_table(section) for section in sizes.values()]
    for index, metric in size_metrics(first).items():
        rows = {
            policy: [
                each.rows[policy][index] if policy in each.rows else TableCell("–")
                for each in means
            ]
            for policy in first.records
        }
        title = f"{metric.heading} against the team's size"
        tables[metric.column] = Table(title, "Policy", headings, rows, means[0].tags)
    return tables


def size_metrics(section: Section) -> dict[int, Metric]:
    """Those that are shown against the team's size, by their index."""
    metrics = enumerate(section.metrics)
    return {index: metric for index, metric in metrics if not index or metric.column == "overlap"}


def scores_table(suite: Suite, section: Section) -> Table:
    """The suite's scores: the policies that were run, and the baselines' stored ones."""
    entries = suite.entries(section)
    scores = {policy: suite.score(entry) for policy, entry in entries.items()}
    order = sorted(scores, key=lambda name: np.nan_to_num(scores[name][OVERALL].mean, nan=1e9))
    names, rows, tags = [OVERALL, *suite.sets], {}, {}
    for policy in order:
        rows[policy] = [_cell(".2f", *scores[policy][name]) for name in names]
        rows[policy].append(_cell(".1%", float(entries[policy].finished.mean())))
        tags[policy] = ", ".join(
            tag for tag in ("oracle", "stored") if getattr(entries[policy], tag)
        )
    ratio = cache(lambda *pair: suite.score(*map(entries.__getitem__, pair)))
    for index, name in enumerate(names):
        costs = {each: float(scores[each][name].mean) for each in order if not entries[each].oracle}
        _mark_leader(rows, index, costs, lambda *pair, name=name: ratio(*pair)[name].high < 1)
    note = (
        "Below 1 is quicker than frontier. A score is a geometric mean, with its 95% interval over "
        "plans, and the sets count alike overall. A run that never reaches 90% is charged the "
        f"longest time that the step limit allows. {_BOLD_NOTE} Stored rows come with scoutgym. "
        f"{_ORACLE_NOTE}"
    )
    title = f"Suite {suite.name}: time to 90%, as a multiple of frontier's reference time"
    headings = ["Overall", *(name.partition("/")[0] for name in suite.sets), "Runs finished"]
    return Table(title, "Policy", headings, rows, tags, note)


def _mark_leader(
    rows: dict[str, list[TableCell]],
    column: int,
    costs: dict[str, float],
    beats: Callable[[str, str], Any],
) -> None:
    """Mark the rival of the least cost, if it `beats` each of the others."""
    known = sorted((each for each in costs if not math.isnan(costs[each])), key=costs.__getitem__)
    if len(known) > 1 and all(beats(known[0], other) for other in known[1:]):
        rows[known[0]][column] = rows[known[0]][column]._replace(verdict="best")


def _by_policy(section: Section, title: str, rows: dict[str, list[TableCell]], note: str) -> Table:
    headings = [metric.heading for metric in section.metrics]
    return Table(title, "Policy", headings, rows, dict.fromkeys(section.oracles, "oracle"), note)


def _cells(section: Section, estimate: Estimate, sign: str = "") -> list[TableCell]:
    columns = zip(section.metrics, *estimate, strict=True)
    return [_cell(metric.format, *figures, sign=sign) for metric, *figures in columns]


def _cell(format: str, mean: Any, low: Any = 0, high: Any = 0, *, sign: str = "") -> TableCell:
    middle, *ends = (f"{value:{sign}z{format}}" for value in (mean, low, high))
    return TableCell("–" if math.isnan(mean) else middle, " to ".join(ends) * (ends[0] != ends[1]))
