import signal
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import psutil
import pytest

from scoutgym.policies import Policy, compare, load_results, make_policy, provenance
from scoutgym.policies.base import PolicyError
from scoutgym.scripts.cli import main


def test_rows_equal_a_loop_written_by_hand(quick):
    results = quick(["monte-carlo,stay=true", "oracle"], seed=5, episodes=3, days=0.5)
    table = pd.read_csv(results.folder / "results.csv")
    assert list(table.seed) == [5, 6, 7] * 2
    assert list(table.oracle) == [False] * 3 + [True] * 3
    env = gym.make("scoutgym/HomeInteraction-v0", days=0.5)
    for row in table.to_dict("records"):
        policy = make_policy(row["policy"], env, seed=row["seed"])
        observation, info = env.reset(seed=row["seed"])
        policy.reset()
        rewards, done = [], False
        while not done:
            observation, reward, _, done, info = env.step(policy.act(observation))
            rewards.append(reward)
        assert (row["interactions"], row["steps"]) == (info["interactions"], len(rewards))
        assert row["return"] == sum(rewards)


def test_processes_give_the_same_rows_even_for_a_policy_that_ignores_its_seed(quick, write):
    write("careless.py", "import numpy as np\ndef act(observation): return np.random.randint(9)")
    alone = quick(["careless:act", "random"], out="alone")
    spread = quick(["careless:act", "random"], out="spread", jobs=2)
    pd.testing.assert_frame_equal(alone.episodes(), spread.episodes())


def test_no_episode_sees_the_state_that_another_left_in_an_object(quick):
    class Restless:
        steps = 0

        def act(self, observation):
            self.steps += 1
            return self.steps // 50 % 9

    agent = Restless()
    later = quick({"mine": agent}, episodes=3).episodes().iloc[2:].reset_index(drop=True)
    pd.testing.assert_frame_equal(later, quick({"mine": agent}, seed=2, episodes=1).episodes())
    assert agent.steps == 0


def test_nor_in_an_object_that_a_module_holds(quick, write):
    write(
        "mine.py",
        """
        class Restless:
            steps = 0

            def act(self, observation):
                self.steps += 1
                return self.steps // 50 % 9

        agent = Restless()
        """,
    )
    table = quick(["mine:agent", "mine:Restless"], episodes=3, days=1).episodes()
    assert list(table.interactions[:3]) == list(table.interactions[3:])
    assert sys.modules["mine"].agent.steps == 0


def test_a_killed_run_resumes_to_the_same_rows(quick, write, played):
    write(
        "fatal.py",
        """
        import os
        from scoutgym.policies import make_policy

        def make(env, seed):
            if seed == 2 and os.environ.get("FATAL"):
                os._exit(9)
            return make_policy("random", env, seed)
        """,
    )
    provenance.release.cache_clear()  # the source may have been edited since an earlier test
    code = (
        "import os; os.environ['FATAL'] = '1'; from scoutgym.policies import compare;"
        "compare('HomeInteraction-v0', 'fatal:make', episodes=4, days=0.1, jobs=1, out='run')"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True).returncode == 9
    assert list(load_results("run").episodes().seed) == [0, 1]
    assert len(pd.read_csv("run/results.csv")) >= 1

    quick("fatal:make", episodes=4, out="run")
    assert [seed for _, seed in played] == [0, 2, 3]  # the first checks what is stored
    quick("fatal:make", episodes=4, out="whole")
    assert Path("run/results.csv").read_text() == Path("whole/results.csv").read_text()


def test_a_failing_policy_is_named_and_finished_episodes_are_kept(quick):
    class Brittle(Policy):
        def __init__(self, env, seed=None):
            super().__init__(env, seed)
            self.divisor = 1 - seed

        def act(self, observation):
            return 1 // self.divisor

    with pytest.raises(PolicyError, match=r"(?s)ZeroDivisionError.*'Brittle', seed 1"):
        quick(Brittle, out="run")
    assert list(pd.read_csv("run/results.csv").seed) == [0]


@pytest.mark.parametrize(
    ("code", "jobs"),
    [
        ("raise SystemExit", 1),
        ("def mine(env): raise SystemExit", 1),
        ("class mine:\n def reset(self): raise SystemExit\n def act(self, obs): return 0", 1),
        ("def mine(obs): raise SystemExit(0)", 1),
        ("def mine(env, seed): return lambda obs: __import__('sys').exit() if seed else 0", 2),
    ],
)
def test_a_policy_that_exits_has_failed(write, capsys, code, jobs):
    write("quits.py", code)
    with pytest.raises(SystemExit, match="1"):
        main(f"compare --env HomeInteraction --days 0.1 --policy quits:mine --jobs {jobs}".split())
    assert "The policy failed with SystemExit" in capsys.readouterr().err


def test_workers_end_with_a_killed_run(write):
    write(
        "slow.py",
        """
        import multiprocessing, os, time

        def act(observation):
            if multiprocessing.current_process().name != "MainProcess":
                os.write(1, b"working\\n")
                time.sleep(60)
            return 0
        """,
    )
    code = "from scoutgym.policies import compare; compare('HomeInteraction', 'slow:act', jobs=2)"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", code], **pipes) as run:
        assert run.stdout.readline() == b"working\n"
        children = psutil.Process(run.pid).children(recursive=True)
        run.send_signal(signal.SIGKILL)
        assert len(children) >= 2
        run.communicate(timeout=30)  # the pipe closes only when the last of them has ended


def test_the_callers_global_generators_are_left_as_they_were(quick):
    before = np.random.get_state()  # noqa: NPY002
    quick("random")
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_start_places_the_robot_in_every_episode_and_is_a_setting():
    cells = np.zeros((60, 200), bool)
    cells[:, 40] = True  # a small room, and a large one in which the robot would otherwise start
    on_plan = partial(compare, policies="random", episodes=2, jobs=1, quiet=True, max_steps=5)
    small = on_plan(world=cells, start=(2, 3, 0), out="run").episodes()
    assert small.coverage.min() > 0.9 > 0.7 > on_plan(world=cells).episodes().coverage.max()
    with pytest.raises(FileExistsError, match=r"start was \[2, 3, 0\]"):
        on_plan(world=cells, start=(9, 3, 0), out="run")
    with pytest.raises(ValueError, match="does not fit at start"):
        on_plan(world=cells, start="4.05,3,0")


def test_start_is_still_a_node_in_the_interaction_envs(quick, write):
    write("site.yaml", "nodes: [hall, attic]")
    with pytest.raises(ValueError, match="Did you mean 'attic'"):
        quick("random", site="site.yaml", start="atic")


class Locked:
    def __init__(self):
        self.lock = threading.Lock()

    def act(self, observation):
        return 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"policies": "gready"}, "Did you mean 'greedy'"),
        ({"policies": "greedy,sty=true"}, "Did you mean 'stay'"),
        ({"policies": lambda observation: np.nan}, "node's index"),
        ({"policies": Locked()}, "Give a function that builds it"),
        ({"policies": [Locked(), Locked()]}, "Two policies are called 'Locked'"),
        ({"oder": 3}, "Did you mean 'order'"),
        ({"episodes": 0}, "episodes must be"),
        ({"seed": -1}, "seed must be"),
        ({"jobs": 0}, "jobs must be"),
    ],
)
def test_bad_input_is_refused_before_anything_is_written(quick, desk, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        quick(**arguments)
    assert not list(desk.iterdir())


@pytest.mark.parametrize(
    "env", ["RealRobot-v0", "scoutgym:scoutgym/RealRobot-v0", "scoutgym:scoutgym/RealPatrol"]
)
def test_a_real_robot_is_never_driven(env):
    with pytest.raises(
        ValueError, match="scoutgym patrol" if "Patrol" in env else "scoutgym rollout"
    ):
        compare(env)
