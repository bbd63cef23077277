import numpy as np

from scoutgym.policies.sonar.lookahead.foresight import Foresight, load_foresight
from scoutgym.policies.sonar.lookahead.traces import BEST_CHANCE, KNOWN, MODEL
from scoutgym.policies.sonar.lookahead.training.examples import RIM, collect


class Only:
    def __init__(self, world):
        self.draw = lambda rng: {"world": world}


def examples_in(world, count):
    weights = load_foresight().weights
    sight = Foresight({name: each for name, each in weights.items() if name.startswith("sight")})
    return list(collect(count, sight, Only(world), np.random.default_rng(0)))


def test_labels_lie_on_the_inputs():
    for example in examples_in("office", 8):
        features = example.features[2 * RIM : -2 * RIM, 2 * RIM : -2 * RIM] / 127
        standable = example.standable.reshape(len(features), 2, -1, 2).mean((1, 3)) / 127
        surely_free = (features[..., KNOWN] > 0.8) & (features[..., MODEL] < -0.7)
        assert standable[surely_free].mean() > 0.9
        assert example.unseen[features[..., BEST_CHANCE] > 0.97].mean() / 127 < 0.05
        assert np.nanmax(example.gain[standable == 0]) == 0


def test_no_viewpoint_shows_more_than_is_unseen_within_its_reach():
    shown = []
    for example in examples_in("office", 8):
        middle = example.gain[16:-16, 16:-16].astype(float)
        for row, column in np.argwhere(middle > 0):
            around = example.unseen[row : row + 33, column : column + 33]
            assert middle[row, column] <= around.sum() / 127 * 0.2032**2 + 0.5
        shown.append(np.nanmax(middle))
    assert max(shown) > 3
