"""Frequency Map Enhancement (section 3): a binary signal as its mean and a few strongest waves.

The kernels work on `Spectra`, which holds a row for each signal. `FreMEn` wraps a single one.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..common.checks import check_number
from ..common.kernels import hot_kernel, merged_kernel, prefetch, scratch
from .sites import MAX_NODES

WEEK_SECONDS = 604_800
PERIODS = tuple(WEEK_SECONDS // harmonic for harmonic in range(1, 101))
"""The candidate periods, in whole seconds as in the authors' code."""
MAX_PERIODS = 2**18
EPS = 0.05
"""How far predictions keep from 0 and 1, so that no place is given up for good."""

TALLY = np.dtype([("samples", "f8"), ("hits", "f8"), ("first", "f8"), ("last", "f8")])
"""A signal's samples, those that were true, and the times of the first and the last."""
_SINE = tuple((-1) ** n * math.tau ** (2 * n + 1) / math.factorial(2 * n + 1) for n in range(7))


class Spectra(NamedTuple):
    """The FreMEn models of many signals.

    Attributes:
        candidates: the frequencies that a wave may have, in hertz.
        tallies: [signal] a TALLY.
        sums: [signal, state, real or imaginary, frequency]: the sum of exp(iωt) over the samples
            in each state. Kept apart, they cancel exactly for a signal that never changes.
        means: [signal] the share of true samples.
        frequencies, amplitudes, phases: [rank, signal] of the strongest waves. Phases are in turns.
        eps, min_cycles, threshold: as in `FreMEn`.
    """

    candidates: NDArray[np.float64]
    tallies: NDArray[Any]
    sums: NDArray[np.floating]
    means: NDArray[np.float64]
    frequencies: NDArray[np.float64]
    amplitudes: NDArray[np.float64]
    phases: NDArray[np.float64]
    eps: float
    min_cycles: float
    threshold: float


def make_spectra(
    signals: int,
    order: int,
    periods: ArrayLike = PERIODS,
    eps: float = EPS,
    min_cycles: float = 1.5,
    threshold: float = 0.0,
    precision: type[np.floating] = np.float32,
) -> Spectra:
    """Models that have seen nothing, and predict 0.5. `precision` is the sums', never time's."""
    candidates = 1 / np.asarray(periods, float)
    sums = np.zeros((signals, 2, 2, len(candidates)), precision)
    waves: Any = (np.zeros((min(order, len(candidates)), signals)) for _ in range(3))
    options: Any = map(float, (eps, min_cycles, threshold))
    spectra = Spectra(
        candidates, np.zeros(signals, TALLY), sums, np.zeros(signals), *waves, *options
    )
    forget(spectra, slice(None))
    return spectra


def forget(spectra: Spectra, signals: slice) -> None:
    """Return some of the models to their first state."""
    spectra.tallies[signals], spectra.means[signals] = (0, 0, np.inf, -np.inf), 0.5
    spectra.sums[signals] = spectra.amplitudes[:, signals] = 0


@hot_kernel
def cosine(turns: float) -> float:
    """cos(2π·turns) to 1e-9. Unlike the library's, a polynomial runs on vector registers."""
    angle = 0.25 - abs(turns - np.rint(turns))
    square = angle * angle
    high = _SINE[3] + square * (_SINE[4] + square * (_SINE[5] + square * _SINE[6]))
    return angle * (_SINE[0] + square * (_SINE[1] + square * (_SINE[2] + square * high)))


@merged_kernel
def prefetch_sums(spectra: Spectra, signal: int) -> None:
    """Start to fetch what `accumulate` and `select_waves` will read."""
    prefetch(spectra.tallies[signal:].ctypes.data)
    size = spectra.sums.strides[0]
    for offset in range(0, size + 64, 64):
        prefetch(spectra.sums.ctypes.data + signal * size + offset)


@merged_kernel
def accumulate(spectra: Spectra, signal: int, time: float, state: int) -> None:
    """Add one sample to the spectrum (section 3). Samples may come in any order."""
    tally = spectra.tallies[signal]
    tally["samples"] += 1
    tally["hits"] += state
    tally["first"], tally["last"] = min(tally["first"], time), max(tally["last"], time)
    spectra.means[signal] = tally["hits"] / tally["samples"]
    real, imaginary = spectra.sums[signal, state, 0], spectra.sums[signal, state, 1]
    for index in range(len(real)):
        turns = time * spectra.candidates[index]
        real[index] += cosine(turns)
        imaginary[index] += cosine(turns - 0.25)


@merged_kernel
def select_waves(spectra: Spectra, signal: int, ranking: NDArray[np.int64]) -> None:
    """Keep the strongest waves among those that the samples span. `ranking` is scratch space."""
    tally, mean = spectra.tallies[signal], spectra.means[signal]
    misses, hits = spectra.sums[signal, 0], spectra.sums[signal, 1]
    # g = (S − mean·B) / n, where S sums over the hits and B over the hits and the misses.
    per_hit, per_miss = (1 - mean) / tally["samples"], mean / tally["samples"]
    span = (tally["last"] - tally["first"]) * (1 + 1e-12)
    for index in range(len(ranking)):
        real = per_hit * hits[0, index] - per_miss * misses[0, index]
        imaginary = per_hit * hits[1, index] - per_miss * misses[1, index]
        admitted = span * spectra.candidates[index] >= spectra.min_cycles
        power = real * real + imaginary * imaginary if admitted else 0.0
        # With the index in the low bits, finding the strongest is a maximum, which vectorises.
        ranking[index] = int(power * 2.0**44) * MAX_PERIODS + (MAX_PERIODS - 1 - index)
    for rank in range(len(spectra.phases)):
        top = 0
        for index in range(len(ranking)):
            top = max(top, ranking[index])
        best = MAX_PERIODS - 1 - top % MAX_PERIODS
        ranking[best] = 0
        real = per_hit * hits[0, best] - per_miss * misses[0, best]
        imaginary = per_hit * hits[1, best] - per_miss * misses[1, best]
        strength = math.sqrt(real * real + imaginary * imaginary)
        kept = top >= MAX_PERIODS and strength > spectra.threshold
        spectra.frequencies[rank, signal] = spectra.candidates[best]
        spectra.amplitudes[rank, signal] = 2 * strength if kept else 0.0
        spectra.phases[rank, signal] = math.atan2(imaginary, real) / math.tau


@hot_kernel
def predict(
    spectra: Spectra,
    first: int,
    time: float,
    delays: NDArray[np.float64],
    probabilities: NDArray[np.float64],
) -> None:
    """Equation 1 (section 3), for the signals from `first` on, each at `time` plus its delay."""
    means = spectra.means[first:]
    for signal in range(len(delays)):
        probabilities[signal] = means[signal]
    for rank in range(len(spectra.phases)):
        frequency, phase = spectra.frequencies[rank][first:], spectra.phases[rank][first:]
        amplitude = spectra.amplitudes[rank][first:]
        for signal in range(len(delays)):
            turns = (time + delays[signal]) * frequency[signal] - phase[signal]
            probabilities[signal] += amplitude[signal] * cosine(turns)
    for signal in range(len(delays)):
        probabilities[signal] = min(max(probabilities[signal], spectra.eps), 1 - spectra.eps)


def forecast(spectra: Spectra, signals: range, times: NDArray[Any]) -> NDArray[np.float64]:
    """`predict` for each of `signals` (rows) at each of `times` (columns)."""
    table = np.empty((len(times), len(signals)))
    tabulate(tuple(spectra), signals.start, np.array(times, float), table)
    return table.T


@hot_kernel
def tabulate(fields: Any, first: int, times: NDArray[np.float64], table: NDArray[Any]) -> None:
    """Fill [time, signal from `first` on] with what the spectra with these `fields` predict."""
    spectra, delays = Spectra(*fields), scratch(MAX_NODES, np.float64)[: table.shape[1]]
    for signal in range(len(delays)):
        delays[signal] = 0.0
    for row in range(len(times)):
        predict(spectra, first, times[row], delays, table[row])


@hot_kernel
def _accumulate_all(
    spectra: Spectra, times: NDArray[np.float64], states: NDArray[np.int64]
) -> None:
    for index in range(len(times)):
        accumulate(spectra, 0, times[index], states[index])


class FreMEn:
    """Learns when a binary signal is true, from samples at any times, in any order.

    >>> door = FreMEn(order=1)
    >>> hours = np.arange(24 * 14)
    >>> door.add(hours * 3600, hours % 24 >= 12)
    >>> door.predict([6 * 3600, 18 * 3600])
    array([0.05, 0.95])

    Args:
        order: how many waves a prediction uses. With 0 it is the mean.
        periods: the candidates, in seconds. By default a week divided by 1 to 100.
        eps: predictions are clipped to [eps, 1 − eps].
        min_cycles: a period is admitted once the samples span this many of it.
        threshold: waves whose coefficient (half the amplitude) is no larger are left out.
    """

    def __init__(
        self,
        order: int = 2,
        *,
        periods: ArrayLike = PERIODS,
        eps: float = EPS,
        min_cycles: float = 1.5,
        threshold: float = 0.0,
    ) -> None:
        check_number("order", order, 0, whole=True)
        check_number("eps", eps, 0, 0.5)
        check_number("min_cycles", min_cycles, 0)
        check_number("threshold", threshold, 0)
        periods = np.asarray(periods, float)
        if periods.ndim != 1 or not (np.isfinite(periods) & (periods > 0)).all():
            raise ValueError("periods must be a list of positive numbers of seconds.")
        check_number("The number of periods", len(periods), 0, MAX_PERIODS)
        self._spectra = make_spectra(1, order, periods, eps, min_cycles, threshold, np.float64)

    def add(self, times: ArrayLike, states: ArrayLike) -> None:
        """Learn from one sample or many. Times are in seconds, Unix times for example."""
        times, states = _seconds(times).ravel(), np.ravel(states)
        if len(times) != len(states):
            raise ValueError(f"There are {len(times)} times but {len(states)} states.")
        if not ((states == 0) | (states == 1)).all():
            raise ValueError("Each state must be 0 or 1, False or True.")
        if len(times):
            _accumulate_all(self._spectra, times, states.astype(np.int64))
            select_waves(self._spectra, 0, np.empty_like(self._spectra.candidates, np.int64))

    def predict(self, times: ArrayLike) -> Any:
        """The probability of a true state: a number for one time, an array for many."""
        times = _seconds(times)
        return forecast(self._spectra, range(1), times.ravel()).reshape(times.shape)[()]

    @property
    def mean(self) -> float:
        """The share of true samples; 0.5 before the first."""
        return float(self._spectra.means[0])

    @property
    def components(self) -> list[tuple[float, float, float]]:
        """Each wave a·cos(2πt/period − phase) as (period, a, phase), the strongest first."""
        spectra = self._spectra
        waves = np.hstack([spectra.frequencies, spectra.amplitudes, spectra.phases]).tolist()
        return [(1 / hertz, size, turns * math.tau) for hertz, size, turns in waves if size]


def _seconds(times: ArrayLike) -> NDArray[np.float64]:
    times = np.asarray(times)
    if times.dtype.kind == "M":
        times = (times - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    seconds = times.astype(float)
    if not np.isfinite(seconds).all():
        raise ValueError("Times must be finite numbers of seconds.")
    return seconds
