import copy
import importlib
import json
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scoutgym.envs.sonar.worlds import FloorPlan, save_ros_map
from scoutgym.policies import compare, load_results
from scoutgym.policies.evaluation.comparison import run
from scoutgym.policies.provenance import describe

LOG = "time,node\n2024-01-01 00:00,hall\n2024-01-01 01:00,{}\n2024-01-01 03:00,hall\n"
MINE = """
    from pathlib import Path
    from helper import OFFSET

    def make(env):
        node = int(Path("weights.txt").read_text()) + OFFSET
        return lambda observation: node
"""


def contents(folder):
    return {path: path.read_bytes() for path in Path(folder).rglob("*") if path.is_file()}


def test_the_same_command_twice_runs_nothing_again_and_another_gets_its_own_folder(quick, played):
    first = quick("random")
    before = contents(first.folder)
    assert quick("random").folder == first.folder
    assert len(played) == 2
    others = [quick("random", order=1), quick("greedy"), quick("random", seed=7)]
    assert len({first.folder, *(other.folder for other in others)}) == 4
    assert contents(first.folder) == before


def test_a_folder_takes_more_seeds_and_policies_and_loses_no_row(quick, played):
    quick("random", out="run")
    played.clear()
    quick(["random", "greedy"], episodes=3, out="run")
    assert sorted(played) == [("greedy", 0), ("greedy", 1), ("greedy", 2), ("random", 2)]
    assert len(quick("greedy", episodes=1, out="run").episodes()) == 1
    assert len(pd.read_csv("run/results.csv")) == len(load_results("run").episodes()) == 6


def test_other_keywords_are_refused_and_nothing_is_touched(quick):
    quick("random", out="run")
    before = contents("run")
    with pytest.raises(FileExistsError, match=r"days was 0\.1; order was not given"):
        quick("random", out="run", days=0.2, order=1)
    assert contents("run") == before


@pytest.mark.parametrize(
    ("file", "text", "named"),
    [
        ("log.csv", LOG.format("attic"), "log.csv"),
        ("mine.py", MINE.replace("+ OFFSET", "* OFFSET"), "module mine"),
        ("helper.py", "OFFSET = 1", "module helper"),
    ],
)
def test_a_changed_file_counts_as_another_setting(quick, write, file, text, named):
    write("log.csv", LOG.format("kitchen"))
    write("mine.py", MINE)
    write("helper.py", "OFFSET = 0")
    write("weights.txt", "0")
    quick("mine:make", presence="log.csv", out="run")
    unnamed = quick("mine:make", presence="log.csv").folder
    write("mine.py", MINE)  # as in a new process, it is imported afresh
    write(file, text)
    with pytest.raises(FileExistsError, match=f"{named} has changed"):
        quick("mine:make", presence="log.csv", out="run")
    assert quick("mine:make", presence="log.csv").folder != unnamed


def sitting_at(quick, node):
    return list(quick(lambda observation: node, days=1).episodes().interactions)


@pytest.mark.parametrize("compared_before", [True, False])
def test_a_module_edited_in_a_live_session_runs_as_its_file_now_reads(
    quick, write, desk, monkeypatch, compared_before
):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    write("mine.py", "from helper import NODE\ndef act(observation): return NODE")
    write("helper.py", "NODE = 0")
    sys.path.insert(0, str(desk))
    mine = importlib.import_module("mine")
    if compared_before:
        quick("mine:act", days=1, out="run")
    else:
        time.sleep(0.02)  # a file's date is no finer
    Path("helper.py").write_text("NODE = 1")
    found = quick(["mine:act", mine.act], days=1).episodes()
    assert list(found.interactions) == 2 * sitting_at(quick, 1) != 2 * sitting_at(quick, 0)
    if compared_before:
        with pytest.raises(FileExistsError, match="module helper has changed"):
            quick("mine:act", days=1, out="run")


def test_an_edit_between_the_trial_and_the_workers_start_stores_nothing(quick, write):
    edit = "open('mine.py', 'w').write('def make(env): return lambda obs: 1')"
    write("mine.py", f"def make(env): {edit}; return lambda obs: 0")
    with pytest.raises(ValueError, match="module mine was edited during the run"):
        quick("mine:make", jobs=2, out="run")
    assert not Path("run/episodes").exists()


def test_episodes_that_no_longer_repeat_are_set_aside_and_run_again(quick, write, played, capsys):
    Path(".cache").mkdir()
    write(".cache/weights.txt", "0")
    write(
        "mine.py",
        """
        class Late:
            steps = 0

            def act(self, observation):
                self.steps += 1
                return int(open(".cache/weights.txt").read()) if self.steps == 100 else 0
        """,
    )
    quick(["mine:Late", "greedy"], episodes=3, out="run")
    played.clear()
    quick(["mine:Late", "greedy"], out="run")
    assert played == [("mine:Late", 0)]

    played.clear()
    write(".cache/weights.txt", "1")
    quick(["mine:Late", "greedy"], out="run", quiet=False)
    assert played == [("mine:Late", 0), ("mine:Late", 0), ("mine:Late", 1)]
    assert "mine:Late no longer repeats its stored episode" in capsys.readouterr().err
    assert list(pd.read_csv("run/results.csv").seed) == [0, 1, 0, 1, 2]
    assert len(list(Path("run/outdated").glob("*/*.json"))) == 3


def test_the_rerun_sees_new_weights_that_this_process_imported_earlier(quick, write):
    write("mine.py", "NODE = int(open('weights.txt').read())\ndef act(observation): return NODE")
    for node in (0, 1):
        write("weights.txt", str(node))
        found = quick("mine:act", days=1, jobs=2, out="run").episodes()
        assert list(found.interactions) == sitting_at(quick, node)


def test_a_second_run_cannot_enter_the_folder_of_one_that_has_stored_nothing_yet(
    quick, monkeypatch
):
    run_job = run.run_job

    def play_after_an_intruder(job):
        monkeypatch.setattr(run, "run_job", run_job)
        with pytest.raises(ValueError, match="Another run is writing to run"):
            quick("random", days=0.2, out="run")
        return run_job(job)

    monkeypatch.setattr(run, "run_job", play_after_an_intruder)
    quick("random", out="run")
    assert set(load_results("run").episodes().steps) == {143}


def test_a_folder_may_have_a_baselines_name(quick, played):
    for _ in range(3):
        quick("greedy", out="greedy")
    assert len(played) == 2


def test_a_torch_model_is_known_by_its_weights():
    torch = pytest.importorskip("torch")
    model = torch.nn.Linear(3, 2)
    assert describe(copy.deepcopy(model)) == describe(model) != describe(torch.nn.Linear(3, 2))


def test_another_object_under_the_same_label_is_refused(quick):
    def sitting(node):
        return {"mine": lambda observation: node}

    quick(sitting(1), out="run")
    quick(sitting(1), out="run")
    with pytest.raises(FileExistsError, match="policy mine has changed"):
        quick(sitting(2), out="run")


@pytest.mark.parametrize("name", ["results.csv", "report.html", "settings.json"])
def test_files_of_another_program_are_not_overwritten(quick, write, name):
    write(name, "precious")
    with pytest.raises((FileExistsError, ValueError), match="another folder"):
        quick("random", out=".")
    assert Path(name).read_text() == "precious"


def test_a_newer_format_is_refused(write):
    write("settings.json", json.dumps({"format": 2}))
    with pytest.raises(ValueError, match="Upgrade scoutgym"):
        load_results(".")


def test_a_map_whose_image_has_changed_is_another_map():
    cells = np.zeros((40, 40), np.uint8)
    on_map = partial(compare, policies="random", episodes=1, max_steps=3, out="run", quiet=True)
    path = save_ros_map(FloorPlan(cells, 0.1), "map.yaml")
    on_map(world=path)
    cells[0] = 1
    save_ros_map(FloorPlan(cells, 0.1), "map.yaml")
    with pytest.raises(FileExistsError, match=r"settings: the image of map\.yaml has changed"):
        on_map(world=path)


@pytest.mark.parametrize("file", ["settings.json", "episodes/*.json"])
def test_a_file_that_lacks_a_part_is_named(tmp_path, monkeypatch, file):
    monkeypatch.setenv("HOME", str(tmp_path))
    shutil.copytree(Path(__file__).parents[3] / "released/0.1.0/interaction", tmp_path / "old")
    assert len(load_results("~/old").episodes()) == 4
    path = next((tmp_path / "old").glob(file))
    path.write_text(path.read_text().replace('"metrics"', '"metric"'))
    with pytest.raises(ValueError, match=path.name):
        load_results("~/old")
