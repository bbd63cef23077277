import os
import subprocess
import sys

import numpy as np
import pytest

CALLEE = """
from scoutgym.envs.common.kernels import hot_kernel
{}
@hot_kernel
def answer(): return {}
"""
CALLER = """
from scoutgym.envs.common.kernels import kernel
from scoutgym.callee import answer
@kernel
def ask(): return answer()
"""
ASK = """
import scoutgym
scoutgym.__path__.append(".")
from scoutgym.caller import ask
print(ask(), len(ask.stats.cache_hits))
"""
STEP = """
import gymnasium as gym, numpy as np, scoutgym
from scoutgym.policies import make_policy
env = gym.make("scoutgym/SonarExplore-v0", world=np.eye(25, dtype=bool), people=1, odometry="drift")
observation, _ = env.reset(seed=0)
observation, reward, *_ = env.step(make_policy("dp", env).act(observation))
print(reward, *observation["sonar"])
"""


@pytest.mark.parametrize(
    ("statement", "value"),
    [
        ("from .constant import (\n    VALUE,\n)", "VALUE"),
        ("from . import constant", "constant.VALUE"),
    ],
)
def test_the_cache_is_used_until_a_callees_constant_changes(tmp_path, statement, value):
    def ask():
        return subprocess.check_output([sys.executable, "-B", "-c", ASK], cwd=tmp_path).split()

    (tmp_path / "caller.py").write_text(CALLER)
    (tmp_path / "callee.py").write_text(CALLEE.format(statement, value))
    (tmp_path / "constant.py").write_text("VALUE = 1")
    assert [ask(), ask()] == [[b"1", b"0"], [b"1", b"1"]]
    (tmp_path / "constant.py").write_text("VALUE = 2")
    assert ask() == [b"2", b"0"]


def test_the_kernels_give_the_same_as_plain_python():
    compiled, plain = (
        subprocess.check_output(
            [sys.executable, "-c", STEP], env=os.environ | {"NUMBA_DISABLE_JIT": flag}
        ).split()
        for flag in "01"
    )
    np.testing.assert_allclose(np.array(plain, float), np.array(compiled, float), atol=2e-3)
