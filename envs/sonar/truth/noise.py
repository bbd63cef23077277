"""Random numbers inside kernels, from a state that is one integer in an array."""

import math

import numpy as np
from numpy.typing import NDArray

from ...common.kernels import hot_kernel

Stream = NDArray[np.uint64]


def new_stream(rng: np.random.Generator) -> Stream:
    """A stream seeded from `rng`."""
    return rng.bit_generator.random_raw(1)


@hot_kernel
def scramble(number: np.uint64) -> float:
    """A value in [0, 1) that depends on `number` alone: the output step of SplitMix64."""
    number = (number ^ (number >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    number = (number ^ (number >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return float(np.int64(number >> np.uint64(11))) * 2.0**-53


@hot_kernel
def uniform(stream: Stream) -> float:
    """The next value in [0, 1)."""
    stream[0] += np.uint64(0x9E3779B97F4A7C15)
    return scramble(stream[0])


@hot_kernel
def normal(stream: Stream) -> float:
    """The next standard normal value."""
    return math.sqrt(-2 * math.log(1 - uniform(stream))) * math.cos(math.tau * uniform(stream))
