"""Means with bootstrap intervals, of numbers and of curves."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

RESAMPLES = 4000


class Estimate(NamedTuple):
    """Means, and the ends of their 95% intervals. One episode gives no interval: NaN."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def bootstrap(samples: ArrayLike) -> Estimate:
    """The mean of each column over the rows, with a percentile interval. NaN is left out."""
    samples = np.asarray(samples, dtype=float)
    known = np.isfinite(samples)
    values, count = np.where(known, samples, 0.0), len(samples)
    rng = np.random.default_rng(0)
    means = np.empty((RESAMPLES, samples.shape[1]))
    with np.errstate(invalid="ignore"):
        for chunk in np.split(means, 20):  # in chunks, to bound the memory
            weights = rng.multinomial(count, np.full(count, 1 / count), len(chunk)).astype(float)
            chunk[:] = (weights @ values) / (weights @ known)
        mean = values.sum(axis=0) / known.sum(axis=0)
    interval = np.full((2, len(mean)), np.nan)
    counts = known.sum(axis=0)
    for size in np.unique(counts[counts > 1]):
        tail, alike = _tail(size), counts == size
        quantile = np.quantile if size == count else np.nanquantile
        interval[:, alike] = quantile(means[:, alike], [tail, 1 - tail], axis=0)
    return Estimate(mean, *interval)


def _tail(size: int) -> float:
    """The share of resamples to leave out at each end: Hesterberg's expanded percentile interval.

    Leaving out 2.5% would give an interval that, for ten episodes, misses one time in ten.
    """
    return float(ndtr(np.sqrt(size / (size - 1)) * stdtrit(size - 1, 0.025)))


def mean_curve(curves: list[list[list[float]]], x: NDArray[np.float64]) -> Estimate:
    """The mean of (x, y) curves at `x`. An episode that has ended keeps its last value."""
    return bootstrap([np.interp(x, xs, ys) for xs, ys in curves])
