import gc
import hashlib
import io
import pickle
import threading
from collections import Counter
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence
from PIL import Image

from scoutgym.envs.common import datasets
from scoutgym.envs.sonar.truth import building
from scoutgym.envs.sonar.worlds import FloorPlan, catalogue, make_world, save_ros_map
from scoutgym.envs.sonar.worlds.loaders import folders

EXPLORE = "scoutgym:scoutgym/SonarExplore-v0"
RNG = np.random.default_rng(0)


def room(width):
    cells = np.ones((30, width), np.uint8)
    cells[1:-5, 1:-1] = 0
    return cells


@pytest.fixture
def maps(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for width, name in enumerate(("a/map.yaml", "b/map.yaml", "hall.yaml"), 30):
        save_ros_map(FloorPlan(room(width), 0.1), f"maps [1]/{name}")
    folder = Path("maps [1]")
    (folder / "hall.yaml").rename(folder / "foyer.YAML")
    np.save(folder / "den.npy", room(40))
    (folder / "hut.json").write_text('{"verts": [[0, 0], [4, 0], [4, 3], [0, 3]]}')
    for other in ("README.md", "._hut.json"):
        (folder / other).write_text("no map")
    return folder


def test_a_folder_a_glob_and_a_list_hold_each_plan_once(maps):
    names = [f"{maps}/a/map.yaml", f"{maps}/b/map.yaml", "den", "foyer", "hut"]
    assert make_world(maps).names == make_world("maps*").names == names
    assert make_world("*/**/*.yaml").names == names[:2]
    mixed = ["lab", maps / "den.npy", room(20), room(21), [maps / "a"], "lab"]
    assert make_world(mixed).names == ["lab", "den", "the array 3", "the array 4", "map", "lab"]
    assert make_world(room(20).tolist())(RNG).cells.shape == (30, 20)


def test_plans_are_drawn_evenly_from_the_seed_and_change_nothing_else(maps):
    env = gym.make(EXPLORE, world=maps)
    counts = Counter(env.reset(seed=seed)[1]["world"] for seed in range(200))
    assert len(counts) == 5
    assert min(counts.values()) >= 25
    for seed in range(6):
        drawn = env.reset(seed=seed)
        chosen = pickle.loads(pickle.dumps(env)).reset(
            seed=seed, options={"world": drawn[1]["world"]}
        )
        assert data_equivalence(drawn, chosen, exact=True)
    alone = gym.make(EXPLORE, world=maps / "den.npy").reset(seed=1)
    assert data_equivalence(alone, env.reset(seed=1, options={"world": "den"}), exact=True)
    assert env.reset(options={"world": "lab"})[1]["world"] == "lab"


def test_loaded_plans_are_bounded_and_leave_with_their_env(maps, monkeypatch):
    monkeypatch.setattr(building, "KEPT_BYTES", 20_000)
    monkeypatch.setattr(building, "_kept", {})
    env = gym.make(EXPLORE, world=maps)
    for seed in range(30):
        env.reset(seed=seed)
        assert 1 <= len(building._kept) <= 2
    del env
    gc.collect()
    assert not building._kept


@pytest.mark.parametrize(
    ("world", "keywords", "message"),
    [
        ("kth/tset", {}, "Did you mean 'kth/test'"),
        ("*.yaml", {}, "holds no map"),
        ("", {}, "Unknown world"),
        ([], {}, "a list of them"),
        ("*/*.pgm", {}, "bare image.*resolution=0.05"),
        ("*/a/", {"resolution": 0.1}, "resolution does not apply"),
        ("maps [1]", {"area": 200}, "area applies only"),
        (["lab", "office"], {"area": 100}, "of the office"),
    ],
)
def test_a_bad_set_is_refused_at_once(maps, world, keywords, message):
    with pytest.raises((ValueError, FileNotFoundError), match=message):
        gym.make(EXPLORE, world=world, **keywords)


def test_too_many_files_are_refused(maps, monkeypatch):
    monkeypatch.setattr(folders, "MAX_FILES", 5)
    with pytest.raises(ValueError, match="over 5 files"):
        make_world(maps)


@pytest.mark.parametrize(
    "values",
    [
        room(20),
        room(20) > 0,
        room(20) * 1.0,
        room(20).astype("i1") * 100,
        254 - 254 * room(20)[::-1],
    ],
)
def test_an_npy_file_holds_cells_occupancy_or_greys(tmp_path, values):
    np.save(tmp_path / "plan.npy", np.asfortranarray(values))
    plan = make_world(tmp_path / "plan.npy", resolution=0.2)(RNG)
    np.testing.assert_array_equal(plan.cells, room(20))


@pytest.mark.parametrize(
    "values",
    [
        np.array([[print]]),
        np.zeros((2, 2, 3)),
        np.zeros((0, 4)),
        [[0, np.nan]],
        [["a"]],
        b"",
        b"PK",
        b"\x93NUMPY\x01\x00\x03\x00{(\n",
    ],
)
def test_other_npy_files_are_refused_by_name(tmp_path, values):
    path = tmp_path / "odd.npy"
    path.write_bytes(values) if isinstance(values, bytes) else np.save(path, values)
    with pytest.raises(ValueError, match="odd"):
        make_world(path)


def test_a_part_of_a_set_is_downloaded_checked_and_credited(tmp_path, monkeypatch, capsys):
    picture, served = io.BytesIO(), tmp_path / catalogue.COLLECTIONS["ipa"].source
    Image.fromarray(255 - 255 * room(60)).save(picture, "png")
    served.mkdir(parents=True)
    for name in "ab":
        (served / f"{name}_furnitures.png").write_bytes(picture.getvalue())
    plans = dict.fromkeys("ab", hashlib.sha256(picture.getvalue()).hexdigest())
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as host:
        threading.Thread(target=host.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(datasets, "HOST", f"http://127.0.0.1:{host.server_port}")
        monkeypatch.setattr(catalogue, "listing", lambda: {"ipa/test": plans})
        monkeypatch.setenv("SCOUTGYM_DATA", str(tmp_path / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        world = make_world("ipa/test")
        host.shutdown()
    assert (world.names, world(RNG).resolution) == (["ipa/a", "ipa/b"], 0.05)
    assert "Bormann" in (shown := capsys.readouterr().err)
    assert "100%" in shown
    (tmp_path / "data/plans/ipa/b_furnitures.png").write_bytes(b"edited")
    with pytest.raises(ValueError, match=r"b_furnitures\.png is not the published file"):
        catalogue.named_files("ipa/test", verify=True)


@pytest.mark.parametrize(
    ("name", "sizes"), [("kth", (9, 5)), ("ipa", (10, 10)), ("houseexpo", (200, 100))]
)
def test_the_real_sets_match_their_checksums_and_splits(data, name, sizes):
    data(f"plans/{name}")
    train, test = ({*make_world(f"{name}/{split}").names} for split in ("train", "test"))
    assert (len(train), len(test)) == sizes
    assert {file.name for file in catalogue.named_files(name, verify=True)} == train | test
    assert make_world(min(train))(RNG).floor_area > 50


def test_the_doorways_of_a_kth_floor_are_open(data):
    env = gym.make(EXPLORE, world=data("plans/kth/50052754")).unwrapped
    assert env.reset(seed=0)[1]["world"] == "50052754"
    reachable = env.simulation.building.floor(env.simulation.region).sum() * 0.05**2
    assert reachable > 0.9 * env.plan.floor_area
