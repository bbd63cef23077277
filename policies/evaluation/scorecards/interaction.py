"""What is measured in an interaction episode: the paper's figures 5 to 7."""

from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.interaction.rules import DAY
from .base import Chart, Metric, Score, Scorecard

CHECKPOINTS = 28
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
        Metric("model_error", "Model error", ".2f", higher_is_better=False),
        Metric("expected_people", "Expected people", ".2f", higher_is_better=None),
        Metric("true_people", "True people", ".2f", higher_is_better=None),
    )
    charts = (
        Chart("interactions", "Interactions (the paper's figure 5)", "days", "interactions"),
        Chart("model_error", "Model error (figure 6)", "days", "squared error per minute"),
        Chart("expected_people", "Expected people (figure 7)", "days", "nodes forecast above 0.5"),
    )
    note = (
        "People are simulated unless presence names a log. Model error and expected people "
        "describe the env's FreMEn models, judged on the whole episode; true people is the mean "
        "number of occupied nodes. With stay=true a policy remains while someone is there, a rule "
        "that the paper omits."
    )

    def __init__(self, env: gym.Env[Any, Any], info: dict[str, Any]) -> None:
        super().__init__(env, info)
        self._interval, self._due = self.env.rules.minutes / CHECKPOINTS, 0.0
        self._sample = self._truth(CHECKPOINT_CELLS)
        self._rows: list[tuple[float, ...]] = []
        self.record(info)

    def record(self, info: dict[str, Any]) -> None:
        """Take note of one step."""
        self.info = info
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
        return Score(metrics | {"true_people": final.total(final.truth)}, curves)

    def _truth(self, cells: int) -> Sample:
        length = self.env.rules.minutes
        minutes, count = np.arange(length), cells // len(self.env.site.names)
        if length > count:
            minutes = np.sort(np.random.default_rng(0).choice(length, count, replace=False))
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
