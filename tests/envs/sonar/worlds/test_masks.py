import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from scoutgym.envs.sonar.worlds.masks import connected, disc, grow, largest_region


def speckles(seed):
    rng = np.random.default_rng(seed)
    return rng.random(rng.integers(1, 30, 2)) < rng.random()


@given(st.integers(0, 2**32))
def test_regions_are_scipys(seed):
    mask = np.pad(speckles(seed), 1)
    labels, count = ndimage.label(mask)
    sizes = np.bincount(labels[mask], minlength=1)
    np.testing.assert_array_equal(largest_region(mask), mask & (labels == sizes.argmax()))
    for cell in np.argwhere(mask)[:: max(count, 20)]:
        np.testing.assert_array_equal(connected(mask, *cell), labels == labels[tuple(cell)])


@given(st.integers(0, 2**32), st.floats(0, 40))
def test_growing_is_scipys_distance_transform(seed, radius):
    mask = speckles(seed)
    expected = mask.any() & (ndimage.distance_transform_edt(~mask) < radius + 1e-9)
    np.testing.assert_array_equal(grow(mask, disc(radius, touching=False)), expected)
