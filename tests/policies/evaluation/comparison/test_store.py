import json
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from scoutgym.envs.sonar.worlds import FloorPlan, save_ros_map
from scoutgym.policies import compare, load_results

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
        ("weights.txt", "1", "weights.txt"),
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
    with pytest.raises(FileExistsError, match=r"settings: map\.pgm has changed"):
        on_map(world=path)
