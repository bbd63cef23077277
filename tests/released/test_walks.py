import runpy
from pathlib import Path

import numpy as np
import pytest

HERE = Path(__file__).parent
MAKER = runpy.run_path(HERE / "make_walks.py")


@pytest.mark.parametrize("number", range(len(MAKER["WALKS"])))
def test_a_seeded_walk_has_the_released_truth_and_all_but_its_belief(number):
    ours, released = MAKER["walk"](number), np.load(HERE / "0.1.0/walks.npz")
    for key, slack in (("truth", 1e-5), ("rewards", 3e-3), ("map", 12)):
        name = f"{key}-{number}"
        np.testing.assert_allclose(ours[name].astype(float), released[name], 1e-6, slack)
