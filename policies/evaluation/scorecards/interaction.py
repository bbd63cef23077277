"""What is measured in an interaction episode: the paper's figures 5 to 7."""

from typing import Any

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.interaction.truth.presence import DAY
from .base import Chart, Metric, Score, Scorecard

CHECKPOINTS = 28
FINAL_CELLS, CHECKPOINT_CELLS = 1_500_000, 60_000
"""The most nodes × minutes on which a model is judged. Past it, a fixed sample of the minutes."""


def model_error(forecasts: NDArray[np.float64], truth: NDArray[np.bool_]) -> float:
    """Section 5's error, per minute: the squared differences, summed over the nodes."""
    differences = forecasts - truth
    return float(np.einsum("nt,nt", differences, differences)) / truth.shape[1]


def expected_people(forecasts: NDArray[np.float64]) -> float:
    """Section 5's expected number of people: how many nodes are above 0.5, on average.

    This follows the paper's text. Its formula also divides by the number of nodes.
    """
    return int(np.count_nonzero(forecasts > 0.5)) / forecasts.shape[1]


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
            self._rows.append(self._measure(*self._sample))
            self._due = (info["minutes"] // self._interval + 1) * self._interval

    def finish(self) -> Score:
        """The score, once the episode has ended."""
        minutes, truth = self._truth(FINAL_CELLS)
        last = self._measure(minutes, truth)
        rows = [*(row for row in self._rows if row[0] < last[0]), last]
        days, *columns = map(list, zip(*rows, strict=True))
        curves = {chart.key: (days, ys) for chart, ys in zip(self.charts, columns, strict=True)}
        metrics = {key: ys[-1] for key, (_, ys) in curves.items()}
        return Score(metrics | {"true_people": float(truth.sum() / len(minutes))}, curves)

    def _truth(self, cells: int) -> tuple[NDArray[np.int64], NDArray[np.bool_]]:
        length = self.env.rules.minutes
        minutes, count = np.arange(length), cells // len(self.env.site.names)
        if length > count:
            minutes = np.sort(np.random.default_rng(0).choice(length, count, replace=False))
        return minutes, np.asfortranarray(self.env.presence.at(minutes))

    def _measure(self, minutes: NDArray[np.int64], truth: NDArray[np.bool_]) -> tuple[float, ...]:
        forecasts = self.env.forecast(minutes)
        judged = model_error(forecasts, truth), expected_people(forecasts)
        return self.info["minutes"] / DAY, self.info["interactions"], *judged
