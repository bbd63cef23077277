"""Means with bootstrap intervals, of numbers and of curves."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import ndtr, stdtrit

from ...threads import one_blas_thread

RESAMPLES = 4000


class Estimate(NamedTuple):
    """Means, and the ends of their 95% intervals. One episode gives no interval: NaN."""

    mean: NDArray[np.float64]
    low: NDArray[np.float64]
    high: NDArray[np.float64]


def bootstrap(*strata: ArrayLike) -> Estimate:
    """The mean of each column over the rows, with a percentile interval. NaN is left out.

    Several strata are each resampled by themselves, and count alike.
    """
    rng = np.random.default_rng(0)
    mean, means, counts = zip(*(_resample(samples, rng) for samples in strata), strict=True)
    mean, means, counts = np.mean(mean, axis=0), np.mean(means, axis=0), np.min(counts, axis=0)
    interval = np.full((2, len(mean)), np.nan)
    for size in np.unique(counts[counts > 1]):
        tail, alike = _tail(size), counts == size
        quantile = np.nanquantile if np.isnan(means[:, alike]).any() else np.quantile
        interval[:, alike] = quantile(means[:, alike], [tail, 1 - tail], axis=0)
    return Estimate(mean, *interval)


@one_blas_thread()
def _resample(samples: ArrayLike, rng: np.random.Generator) -> tuple[Any, Any, Any]:
    """Each column's mean, the means of its resamples, and its number of known values."""
    samples = np.asarray(samples, dtype=float)
    known = np.isfinite(samples)
    values, count = np.where(known, samples, 0.0), len(samples)
    means = np.empty((RESAMPLES, samples.shape[1]))
    with np.errstate(invalid="ignore"):
        for chunk in np.split(means, 20):  # in chunks, to bound the memory
            weights = rng.multinomial(count, np.full(count, 1 / count), len(chunk)).astype(float)
            chunk[:] = (weights @ values) / (weights @ known)
        return values.sum(axis=0) / known.sum(axis=0), means, known.sum(axis=0)


def _tail(size: int) -> float:
    """The share of resamples to leave out at each end: Hesterberg's expanded percentile interval.

    Leaving out 2.5% would give an interval that, for ten episodes, misses one time in ten.
    """
    return float(ndtr(np.sqrt(size / (size - 1)) * stdtrit(size - 1, 0.025)))
