import numpy as np
import pytest

from scoutgym.envs.common.threads import claim, share


@pytest.mark.parametrize(("size", "threads", "least"), [(1, 1, 1), (7, 3, 16), (1000, 4, 1)])
def test_each_env_is_stepped_once_before_it_returns(size, threads, least):
    def work(queue):
        first, last = claim(queue, 0, least)
        while first < last:
            steps[first:last] += 1
            first, last = claim(queue, last - first, least)

    steps = np.zeros(size, int)
    for done in range(1, 50):
        share(work, size, threads, lambda: None)
        assert (steps == done).all()


def test_an_error_in_any_thread_reaches_the_caller():
    def work(queue):
        first, last = claim(queue, 0, 8)
        if first < last:
            raise IndexError("in a kernel")

    for _ in range(20):
        with pytest.raises(IndexError, match="in a kernel"):
            share(work, 8, 2, lambda: sum(range(100_000)))
