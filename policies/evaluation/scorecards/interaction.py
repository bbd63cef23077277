"""What is measured in an interaction episode: the paper's figures 5 to 7."""

import math
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.interaction.rules import DAY
from .base import Chart, Metric, Score, Scorecard

CHECKPOINTS = 28
MOMENTS = 997
"""When a policy's forecast is judged. It is a prime, so that they fall on every time of day."""
FINAL_CELLS, CHECKPOINT_CELLS = 1_500_000, 60_000
"""The most nodes × minutes on which a model is judged. Past it, a fixed sample of the minutes."""


class Sample(NamedTuple):
    """The minutes on which a model is judged, and [node, minute] the truth, where `recorded`."""

    minutes: NDArray[np.int64]
    truth: NDArray[np.bool_]
    recorded: NDArray[np.bool_]
    counts: NDArray[np.int64]

    def total(self, values: NDArray[Any]) -> float:
        """Each node's mean over its recorded minutes, summed over the nodes."""
        return float(
            (np.einsum("nt,nt->n", values, self.recorded, dtype=float) / self.counts).sum()
        )


class InteractionScorecard(Scorecard):
    """Counts interactions, and now and then judges the FreMEn models on the whole episode."""

    metrics = (
        Metric("interactions", "Interactions", ",.0f"),
        Metric("forecast_error", "Policy's forecast: error", ".2f", higher_is_better=None),
        Metric("forecast_people", "Policy's forecast: people", ".2f", higher_is_better=None),
        Metric("true_people", "People really there", ".2f", higher_is_better=None),
        Metric("model_error", "Env's FreMEn: error", ".2f", higher_is_better=None),
        Metric("expected_people", "Env's FreMEn: nodes over 0.5", ".2f", higher_is_better=None),
    )
    charts = tuple(
        Chart(key, title, "days", y_label, is_timed=True)
        for key, title, y_label in (
            ("interactions", "Interactions (the paper's figure 5)", "interactions"),
            ("model_error", "Error of the env's FreMEn (figure 6)", "error of the env's FreMEn"),
            (
                "expected_people",
                "People that the env's FreMEn expects (figure 7)",
                "people in the env's FreMEn",
            ),
        )
    )
    note = (
        "People are simulated unless presence names a log. A policy's forecast is the one that it "
        "acts on, judged against the next minute's truth; a dash means that it has none. The env "
        "also fits FreMEn to the visits of every policy, used or not. Those columns say how well "
        "the visits sampled the site, and not how good the policy is. With stay=true a policy "
        "remains while someone is there, a rule that the paper omits."
    )

    def __init__(self, env: gym.Env[Any, Any], info: dict[str, Any], policy: Any = None) -> None:
        super().__init__(env, info, policy)
        self._interval, self._due = self.env.rules.minutes / CHECKPOINTS, 0.0
        self._sample = self._truth(CHECKPOINT_CELLS)
        self._rows: list[tuple[float, ...]] = []
        self._forecasts: dict[int, NDArray[np.float64]] = {}
        self._next_moment = 1.0
        self.record(info)

    def record(self, info: dict[str, Any]) -> None:
        """Take note of one step."""
        self.info = info
        if self._next_moment <= info["minutes"] < self.env.rules.minutes:
            self._note_forecast(int(info["minutes"]))
        if info["minutes"] >= self._due:
            self._rows.append(self._measure(self._sample))
            self._due = (info["minutes"] // self._interval + 1) * self._interval

    def finish(self) -> Score:
        """The score, once the episode has ended."""
        last = self._measure(final := self._truth(FINAL_CELLS))
        rows = [*(row for row in self._rows if row[0] < last[0]), last]
        days, *columns = map(list, zip(*rows, strict=True))
        curves = {chart.key: (days, ys) for chart, ys in zip(self.charts, columns, strict=True)}
        metrics = {key: ys[-1] for key, (_, ys) in curves.items()}
        return Score(metrics | {"true_people": final.total(final.truth)} | self._own(), curves)

    def _note_forecast(self, minute: int) -> None:
        """Ask the policy for the minute that has just come, of which it has seen nothing yet."""
        interval = self.env.rules.minutes / MOMENTS
        self._next_moment = (minute // interval + 1) * interval
        if chances := getattr(self.policy, "chances", None):
            self._forecasts[minute] = np.array(chances(minute), float)
        elif getattr(self.policy, "acts_on_fremen", False):
            self._forecasts[minute] = self.env.forecast([minute])[:, 0]

    def _own(self) -> dict[str, float]:
        """The squared error of the policy's own forecasts, and the people that they add up to."""
        if not self._forecasts:
            return {"forecast_error": math.nan, "forecast_people": math.nan}
        sample, chances = (
            self._at(np.array([*self._forecasts])),
            np.array([*self._forecasts.values()]).T,
        )
        error = sample.total((chances - sample.truth) ** 2)
        return {"forecast_error": error, "forecast_people": sample.total(chances)}

    def _truth(self, cells: int) -> Sample:
        length = self.env.rules.minutes
        minutes, count = np.arange(length), cells // len(self.env.site.names)
        if length > count:
            minutes = np.sort(np.random.default_rng(0).choice(length, count, replace=False))
        return self._at(minutes)

    def _at(self, minutes: NDArray[np.int64]) -> Sample:
        presence = self.env.presence
        truth, recorded = map(np.asfortranarray, (presence.at(minutes), presence.recorded(minutes)))
        return Sample(minutes, truth, recorded, recorded.sum(axis=1).clip(1))

    def _measure(self, sample: Sample) -> tuple[float, ...]:
        """Section 5's model error, per minute, and its expected number of people.

        The second follows the paper's text. Its formula also divides by the number of nodes.
        """
        forecasts = self.env.forecast(sample.minutes)
        error, people = sample.total((forecasts - sample.truth) ** 2), sample.total(forecasts > 0.5)
        return self.info["minutes"] / DAY, self.info["interactions"], error, people
