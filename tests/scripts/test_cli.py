import re
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

from scoutgym.scripts.cli import main
from scoutgym.scripts.options import env_keywords


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_imports_nothing_heavy():
    code = (
        "import atexit, sys; atexit.register(lambda: print(*sys.modules));"
        "from scoutgym.scripts.cli import main; main(['--help'])"
    )
    words = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert {"compare", "benchmark"} <= words
    assert not words & {"numba", "scipy", "pandas", "matplotlib", "pygame", "torch", "rich"}


def test_keywords_are_typed_and_names_stay_text():
    line = "--world 2024 --coverage-goal 0.9 --position-control --people=3 --no-reflex --x -1"
    assert env_keywords([*line.split(), "--stochastic", "False", "--reward", "coverage"]) == {
        "world": "2024",
        "coverage_goal": 0.9,
        "position_control": True,
        "people": 3,
        "reflex": False,
        "x": -1,
        "stochastic": False,
        "reward": "coverage",
    }


def test_a_world_can_be_a_users_generator():
    assert env_keywords(["--world", "subprocess:run"]) == {"world": subprocess.run}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("compare --env SonarExplorer-v0", "Did you mean 'SonarExplore-v0'"),
        ("compare --world ofice", "Did you mean 'office'"),
        ("compare --wrld office", "Did you mean 'world'"),
        ("compare --world", "--world needs a value"),
        ("compare --world gone.yaml", "gone.yaml does not exist"),
        ("compare --policy dp frontier", "repeat --policy"),
        ("compare --env HomeInteraction-v0 --policy dp", "Choose from: greedy"),
        ("compare --presence aruba", "choose another env with --env"),
        ("benchmark sonr", "Did you mean 'sonar'"),
    ],
)
def test_bad_input_gets_one_line_and_no_traceback(capsys, line, message):
    with pytest.raises(SystemExit, match="2"):
        main(line.split())
    assert message in capsys.readouterr().err.splitlines()[-1]


def test_a_policy_that_fails_shows_its_author_the_line(capsys, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("faulty.py").write_text("def act(observation):\n    return int('x')\n")
    with pytest.raises(SystemExit, match="1"):
        main(["compare", "--env", "HomeInteraction-v0", "--policy", "faulty:act"])
    del sys.modules["faulty"]
    assert 'faulty.py", line 2, in act' in capsys.readouterr().err


def test_compare_with_no_env_covers_both_halves(capsys):
    with pytest.raises(SystemExit, match="0"):
        main(["compare", "--episodes", "1", "--jobs", "1", "--out", "run"])
    table, printed = pd.read_csv("run/results.csv"), capsys.readouterr().out
    assert table.env.nunique() == 3
    assert all(env.removeprefix("scoutgym/") in printed for env in table.env)
    assert table.query("policy == 'dp'").coverage.item() > 0.9
    page = Path("run/report.html").read_text(encoding="utf-8")
    assert set(re.findall(r'src="data:([^;]+);', page)) == {"image/svg+xml", "image/png"}
