"""A Bayesian model of when each node is busy, which knows how unsure it is.

Someone is at a node when a hidden level, plus unit noise, is above zero. The level is a sum of
waves, with FreMEn's longer candidate periods, and of a residual that fades. Each node keeps a
Gaussian over the waves' weights and the residual, updated at each visit by moment matching.

FreMEn assumes that samples are spread evenly over time, but a robot goes where it expects people.
Regression has no such bias. Which periods matter, and what the nodes share, is learnt from all.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...envs.common.kernels import hot_kernel
from ...envs.interaction.fremen import cosine
from ...envs.interaction.rules import WEEK

HARMONICS = 47
"""Periods of a week divided by 1 to this: down to three and a half hours."""
FIRST_GUESS = np.r_[8, 2 / (1 + (np.arange(1, HARMONICS + 1) / 20) ** 2)]
"""The variance of the level's mean and of each wave's weights. No one period stands out."""
MAX_VARIANCE = 400.0
"""Where visitors keep exact hours the weights would grow without end, past single precision."""
RESIDUALS = (0.1, 1.0, 4.0, 16.0)
"""The candidates for the residual's variance."""
FADING = 60.0
"""Minutes in which the residual falls to 1/e."""
OPTIMISM = 0.6
"""Standard deviations added to the level, so that doubt draws a visit."""
CURIOSITY = 0.25
"""Times sqrt(log(all visits) / a node's), is added too. Without it, a few unlucky visits could
write off a distant node for good."""
SHARED = 0.8
"""The share of the nodes' common rhythm that is expected of each."""
SPREAD = (0.2, 0.5)
"""The least and the most that the nodes' means may vary, over the variance of all else."""
FIRST_FIT = 150
GROWTH = 1.3
"""Refit after those visits, then whenever the record has grown by this factor."""
MEMORY = 30_000
"""The visits that a refit replays."""
KNOT = 15
"""Minutes between the points of a forecast."""
_LONG_AGO = -(2**40)

Floats = NDArray[np.float32]


class _Posterior(NamedTuple):
    """`Rhythms` in the kernels, which take it as a plain tuple.

    Attributes:
        means, covariances: [node] of the level's mean, the waves' weights and the residual.
        updated: [node] the minute of its last visit.
        counts: [node] its visits.
        knots: [node, knot] the forecast, from the minute in `knots_from`.
        scratch: room for two rows of weights.
    """

    means: Floats
    covariances: Floats
    updated: NDArray[np.int64]
    counts: NDArray[np.int64]
    knots: NDArray[np.float64]
    knots_from: NDArray[np.int64]
    scratch: Floats


class Rhythms:
    """The belief about the visitors at `nodes` places, for forecasts of up to `horizon` minutes."""

    def __init__(self, nodes: int, horizon: int) -> None:
        self.variances, self.residual = FIRST_GUESS, 1
        """The prior: of the mean and each wave, and the index among RESIDUALS."""
        size = 2 * HARMONICS + 2
        self.centre = np.zeros(size)
        """The prior's mean: what the nodes have in common."""
        self._posterior = _Posterior(
            means=np.zeros((nodes, size), np.float32),
            covariances=np.zeros((nodes, size, size), np.float32),
            updated=np.zeros(nodes, np.int64),
            counts=np.zeros(nodes, np.int64),
            knots=np.zeros((nodes, horizon // KNOT + 3)),
            knots_from=np.zeros(nodes, np.int64),
            scratch=np.zeros((2, size), np.float32),
        )
        self._record: list[Any] = []
        self._seen, self._refit_at = 0, FIRST_FIT
        self._replay(np.zeros((0, 3), np.int64))

    def recall(self, visits: NDArray[np.int64]) -> None:
        """Learn from rows of (minute, node, met) at once, in place of a first `observe`."""
        recent = np.count_nonzero(visits[:, 0] > visits[-1, 0] - 16 * WEEK)
        visits = visits[-max(recent, MEMORY) :]
        if len(visits) > MEMORY:  # a sample of those weeks says more than their last few days
            visits = visits[np.sort(np.random.default_rng(0).permutation(len(visits))[:MEMORY])]
        self._seen, count = len(visits), FIRST_FIT
        while count < len(visits):
            self._replay(visits[-count:])
            self._record = visits[-count:].tolist()
            self._refit()
            count *= 2
        self._record = visits.tolist()
        self._replay(visits)

    def observe(self, minute: int, node: int, met: int) -> None:
        """Learn from a visit."""
        self._record.append((minute, node, met))
        _learn(tuple(self._posterior), RESIDUALS[self.residual], np.array(self._record[-1:]))
        self._seen += 1
        if self._seen >= self._refit_at:
            self._refit()

    def forecast(self, minute: int, probabilities: NDArray[np.float64]) -> None:
        """Fill [minutes after `minute`, node] with a hopeful chance of meeting someone."""
        self._forecast(self._posterior, KNOT, True, minute, probabilities)

    def expected(self, minute: int, minutes: int, hopeful: bool = False) -> NDArray[np.float64]:
        """[minutes after `minute`, node]: the chance, for any length of time but more coarsely."""
        nodes, knot = len(self._posterior.means), 3 * KNOT
        posterior = self._posterior._replace(
            knots=np.zeros((nodes, minutes // knot + 2)), knots_from=np.full(nodes, _LONG_AGO)
        )
        probabilities = np.zeros((minutes, nodes))
        self._forecast(posterior, knot, hopeful, minute, probabilities)
        return probabilities

    def _forecast(
        self, posterior: _Posterior, spacing: int, hopeful: bool, minute: int, table: NDArray[Any]
    ) -> None:
        hope = OPTIMISM * hopeful, CURIOSITY * hopeful * math.sqrt(math.log1p(self._seen))
        _forecast(tuple(posterior), RESIDUALS[self.residual], hope, spacing, minute, table)

    def _refit(self) -> None:
        """Move the prior towards the one under which the visits so far are likeliest."""
        del self._record[:-MEMORY]
        self._refit_at = min(self._seen * GROWTH, self._seen + MEMORY // 4)
        prior, (means, covariances, *_) = self._prior(), self._posterior
        determined = 1 - covariances.diagonal(0, 1, 2) / prior
        centre = np.average(means, axis=0, weights=determined[:, 0].clip(1e-9))
        self.centre = np.r_[centre[0], SHARED * centre[1:-1], 0]
        deviations = (means - self.centre) ** 2
        # MacKay's update: the weights' power, over the number of them that the data determine.
        power, count = (
            np.r_[total[0], total[1:-1].reshape(2, -1).sum(axis=0)]
            for total in (deviations.sum(axis=0), determined.sum(axis=0).clip(0))
        )
        # Half a weight's worth of a faint first guess keeps any period from being ruled out.
        faint = 0.05 * FIRST_GUESS * max(power.sum() / count.sum(), 1e-3)
        self.variances = np.minimum((power + 0.5 * faint) / (count + 0.5), MAX_VARIANCE)
        scale = 1 + RESIDUALS[self.residual] + self.variances[1:].sum()
        self.variances[0] = np.clip(self.variances[0], SPREAD[0] * scale, SPREAD[1] * scale)
        visits, evidence = np.array(self._record), {}
        for index in range(len(RESIDUALS))[max(self.residual - 1, 0) : self.residual + 2]:
            self.residual = index
            evidence[index] = self._replay(visits)
        self.residual = max(evidence, key=evidence.__getitem__)
        self._replay(visits)

    def _prior(self) -> NDArray[np.float64]:
        return np.r_[self.variances, self.variances[1:], RESIDUALS[self.residual]]

    def _replay(self, visits: NDArray[np.int64]) -> float:
        posterior = self._posterior
        posterior.means[:], posterior.covariances[:] = self.centre, np.diag(self._prior())
        posterior.updated[:] = posterior.knots_from[:] = _LONG_AGO
        posterior.counts[:] = 0
        return _learn(tuple(posterior), RESIDUALS[self.residual], visits)


@hot_kernel
def _normal_cdf(score: float) -> float:
    return 0.5 * math.erfc(-score / math.sqrt(2))


@hot_kernel
def _level(
    mean: Floats, covariance: Floats, minute: int, kept: float, scratch: Floats
) -> tuple[float, float]:
    """The level's mean and variance at `minute`, where a share `kept` of the residual is left.

    Leaves its covariance with each weight in `scratch[1]`.
    """
    features, shared = scratch[0], scratch[1]
    waves, turns = len(mean) // 2 - 1, minute % WEEK / WEEK
    cosines, sines = features[1:], features[1 + waves :]
    features[0], features[-1] = 1, kept
    for wave in range(waves):
        cosines[wave], sines[wave] = cosine((wave + 1) * turns), cosine((wave + 1) * turns - 0.25)
    level = variance = np.float32(0)
    for row in range(len(mean)):
        total = np.float32(0)
        for column in range(len(mean)):
            total += covariance[row, column] * features[column]
        shared[row] = total
        level += mean[row] * features[row]
        variance += total * features[row]
    return float(level), max(float(variance), 0.0)


@hot_kernel
def _learn(fields: Any, residual: float, visits: NDArray[np.int64]) -> float:
    """Learn from each (minute, node, met) in turn. Returns the log chance of those outcomes."""
    means, covariances, updated, counts, _, knots_from, scratch = _Posterior(*fields)
    evidence = 0.0
    for visit in visits:
        minute, node, sign = visit[0], visit[1], 2 * visit[2] - 1
        mean, covariance, shared = means[node], covariances[node], scratch[1]
        kept = math.exp((updated[node] - minute) / FADING)
        kept = kept if kept > 1e-4 else 0.0  # tiny numbers are slow
        counts[node] += 1
        updated[node], knots_from[node] = minute, _LONG_AGO
        mean[-1] *= kept
        for row in range(len(mean)):
            covariance[row, -1] *= kept
            covariance[-1, row] *= kept
        covariance[-1, -1] += residual * (1 - kept * kept)

        level, variance = _level(mean, covariance, minute, 1.0, scratch)
        spread = math.sqrt(1 + variance)
        score = max(sign * level / spread, -5.0)
        chance = _normal_cdf(score)
        evidence += math.log(chance)
        surprise = math.exp(-0.5 * score * score) / math.sqrt(math.tau) / chance
        if surprise < 1e-4:
            continue
        for row in range(len(mean)):
            mean[row] += sign * surprise / spread * shared[row]
            shrink = np.float32(surprise * (surprise + score) / (1 + variance) * shared[row])
            for column in range(len(mean)):
                covariance[row, column] -= shrink * shared[column]
    return evidence


@hot_kernel
def _forecast(
    fields: Any,
    residual: float,
    hope: tuple[float, float],
    spacing: int,
    minute: int,
    probabilities: NDArray[Any],
) -> None:
    means, covariances, updated, counts, knots, knots_from, scratch = _Posterior(*fields)
    for node in range(len(means)):
        if not 0 <= minute - knots_from[node] < spacing:
            knots_from[node] = minute
            for knot in range(knots.shape[1]):
                then = minute + knot * spacing
                kept = math.exp(max((updated[node] - then) / FADING, -20))
                level, variance = _level(means[node], covariances[node], then, kept, scratch)
                spread = math.sqrt(1 + variance + residual * (1 - kept * kept))
                score = (level + hope[0] * math.sqrt(variance)) / spread
                knots[node, knot] = _normal_cdf(score + hope[1] / math.sqrt(1 + counts[node]))
        for ahead in range(len(probabilities)):
            knot, past = divmod(minute + ahead - knots_from[node], spacing)
            rise = knots[node, knot + 1] - knots[node, knot]
            probabilities[ahead, node] = knots[node, knot] + rise * past / spacing
