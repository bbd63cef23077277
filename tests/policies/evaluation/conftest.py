import sys
import textwrap
from functools import partial
from pathlib import Path

import pytest

from scoutgym.policies import compare
from scoutgym.policies.evaluation.comparison import run


@pytest.fixture(autouse=True)
def desk(tmp_path, monkeypatch):
    """An empty current folder, whose modules are forgotten afterwards."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield tmp_path
    for file in tmp_path.glob("*.py"):
        sys.modules.pop(file.stem, None)


@pytest.fixture
def write():
    """Write a file in the current folder, and forget any module of that name."""

    def write(name, text):
        Path(name).write_text(textwrap.dedent(text))
        sys.modules.pop(Path(name).stem, None)

    return write


@pytest.fixture
def quick(monkeypatch):
    """`compare` on short episodes at home, in this process and without the report."""
    monkeypatch.setattr(run, "write_report", lambda results: None)
    return partial(compare, "HomeInteraction-v0", episodes=2, days=0.1, jobs=1, quiet=True)


@pytest.fixture
def played(monkeypatch):
    """The (policy, seed) of each episode that runs in this process."""
    jobs, run_job = [], run.run_job
    monkeypatch.setattr(
        run, "run_job", lambda job: jobs.append((job.label, job.seed)) or run_job(job)
    )
    return jobs
