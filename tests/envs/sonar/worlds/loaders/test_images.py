import csv
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from PIL import Image, ImageDraw

from scoutgym.envs.sonar.worlds import (
    BUILDINGS,
    FREE,
    SOFT,
    UNKNOWN,
    WALL,
    FloorPlan,
    make_world,
    save_ros_map,
)

GREYS = np.array([[0, 205, 254], [254, 254, 0]], np.uint8)
CELLS = [[FREE, FREE, WALL], [WALL, UNKNOWN, FREE]]
SETTINGS = {
    "image": "map.png",
    "resolution": 0.05,
    "origin": [1, -2, 0.5],
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


def load(world, **keywords):
    return make_world(world, **keywords)(None)


@pytest.fixture
def ros_map(tmp_path):
    """Load a map with the given pixels, and settings changed (or, with None, left out)."""

    def ros_map(pixels=GREYS, **changes):
        picture = pixels if isinstance(pixels, Image.Image) else Image.fromarray(np.uint8(pixels))
        picture.save(tmp_path / "map.png")
        settings = (SETTINGS | changes).items()
        lines = [f"{key}: {value}" for key, value in settings if value is not None]
        (tmp_path / "map.yaml").write_text("\n".join(lines))
        return load(tmp_path / "map.yaml")

    return ros_map


def test_real_maps_have_the_cell_counts_of_nav2(data):
    for row in csv.DictReader(data("maps/COUNTS.tsv").read_text().splitlines(), delimiter="\t"):
        path = data(f"maps/{row['yaml']}")
        free, occupied, unknown = (int(row[key]) for key in ("free", "occupied", "unknown"))
        if not free:
            with pytest.raises(ValueError, match="is a mask"):
                load(path)
            continue
        if "free_thresh: 0.25" in path.read_text():
            free, unknown = free - int(row["grey205"]), unknown + int(row["grey205"])
        cells = load(path).cells
        assert cells.shape == (int(row["height"]), int(row["width"]))
        assert np.bincount(cells.ravel(), minlength=4).tolist() == [free, occupied, 0, unknown]


@pytest.mark.parametrize("name", BUILDINGS)
def test_real_buildings_by_name(data, name):
    assert np.array_equal(load(data(BUILDINGS[name])).cells, load(name).cells)


@pytest.mark.parametrize("mode", ["L", "LA", "RGB", "RGBA", "P", "I;16"])
def test_every_kind_of_image_keeps_the_frame_with_the_bottom_row_first(ros_map, mode):
    deep = Image.fromarray(GREYS.astype(np.uint16) * 257)
    plan = ros_map(deep if mode == "I;16" else Image.fromarray(GREYS).convert(mode))
    assert (plan.cells.tolist(), plan.resolution, plan.origin) == (CELLS, 0.05, (1, -2, 0.5))


@pytest.mark.parametrize(
    "changes",
    [
        {"image": "/home/someone/maps/map.png"},
        {"image": r"C:\Users\someone\map.png"},
        {"image": "Map.PNG"},
        {"free_thresh": 0.25},
        {"negate": "false", "mode": "Trinary"},
        {"mode": "scale"},
        {"negate": None, "free_thresh": None, "occupied_thresh": None},
        {"resolution": None, "Resolution": "5e-2"},
        {"saved_by": "a tool of its own"},
        {"pixels": 255 - GREYS, "negate": 1},
        {"pixels": [[100, 255, 0], [0, 0, 100]], "mode": "raw"},
    ],
)
def test_quirks_give_the_same_map(ros_map, changes):
    assert ros_map(**changes).cells.tolist() == CELLS


def test_grey_205_follows_the_threshold_unless_a_saver_wrote_it(ros_map):
    assert ros_map([[205, 128]], free_thresh=0.25).cells.tolist() == [[FREE, UNKNOWN]]


def house(outside, floor, walls, mode="L"):
    """Two rooms with a door between them. Returns the picture, and where its floor is."""
    picture, inside = Image.new(mode, (230, 170), outside), Image.new("1", (230, 170))
    for image, fill, ink in ((picture, floor, walls), (inside, 1, 0)):
        ImageDraw.Draw(image).rectangle((41, 35, 190, 130), fill, ink, 2)
        ImageDraw.Draw(image).line((115, 35, 115, 108), ink, 2)
    return picture, np.asarray(inside)[::-1]


@pytest.mark.parametrize("free_thresh", [0.196, 0.25])
@pytest.mark.parametrize("grey", [0, 40, 128, 230])
def test_a_retouched_pixel_changes_no_other_cell(ros_map, free_thresh, grey):
    picture, floor = house(205, 254, 0)
    picture.putpixel((41, 35), grey)
    free = ros_map(picture, free_thresh=free_thresh).cells == FREE
    assert np.count_nonzero(free != floor) <= (grey == 230)


@pytest.mark.parametrize("free_thresh", [0.196, 0.25])
@pytest.mark.parametrize("quality", [50, 70, 75, 95])
def test_a_map_saved_as_jpeg_has_the_same_floor(ros_map, tmp_path, free_thresh, quality):
    picture, floor = house(205, 254, 0)
    picture.save(tmp_path / "map.jpg", quality=quality)
    free = ros_map(image="map.jpg", free_thresh=free_thresh).cells == FREE
    assert np.count_nonzero(free != floor) <= 3


CLEAR, INK = (0, 0, 0, 0), (20, 20, 60, 255)


@pytest.mark.parametrize(
    ("suffix", "colours", "has_margin"),
    [
        ("png", (CLEAR, CLEAR, INK, "RGBA"), True),
        ("gif", (CLEAR, CLEAR, INK, "RGBA"), True),
        ("png", (CLEAR, CLEAR, (150, 150, 150, 255), "RGBA"), True),
        ("png", (CLEAR, (200, 220, 255, 90), INK, "RGBA"), True),
        ("png", (CLEAR, "white", INK, "RGBA"), False),
        ("png", (CLEAR, "silver", INK, "RGBA"), False),
        ("png", (0, 128, 0), False),
        ("png", (170, 200, 0), False),
        ("jpg", (110, 190, 0), False),
        ("png", (255, 190, 0), True),
        ("png", ("white", "tan", "black", "RGB"), True),
    ],
)
def test_a_bare_image_may_have_a_grey_or_a_clear_floor(tmp_path, suffix, colours, has_margin):
    picture, floor = house(*colours)
    picture.save(path := tmp_path / f"plan.{suffix}")
    free = load(path, resolution=0.05).cells == FREE
    house_only = np.s_[39:135, 41:191]
    assert np.count_nonzero((free != floor)[house_only]) <= 20 * (suffix == "jpg")
    assert free[:30].mean() == has_margin


def test_grey_furniture_on_a_white_floor_stays_solid(tmp_path):
    picture, _ = house(255, 255, 0)
    ImageDraw.Draw(picture).rectangle((50, 50, 100, 100), 180, 0)
    picture.save(tmp_path / "plan.png")
    assert load(tmp_path / "plan.png", resolution=0.05).cells[90, 70] == UNKNOWN


def test_a_dark_picture_is_refused_with_the_cure(tmp_path):
    house(0, 60, 0)[0].save(tmp_path / "plan.png")
    with pytest.raises(ValueError, match="lighter than the walls"):
        load(tmp_path / "plan.png", resolution=0.05)


@pytest.mark.parametrize("name", ["map", "map.yaml", "map.yml", "map.pgm"])
def test_saving_replaces_its_own_map_and_no_other_image(tmp_path, name):
    plan = FloorPlan(np.array(CELLS), 0.1)
    save_ros_map(plan, tmp_path / name)
    save_ros_map(plan, tmp_path / name).rename(tmp_path / "lab.yaml")
    before = (tmp_path / "map.pgm").read_bytes()
    with pytest.raises(FileExistsError, match=r"map\.pgm.*another name"):
        save_ros_map(FloorPlan(np.zeros((5, 5)), 0.1), tmp_path / name)
    assert (tmp_path / "map.pgm").read_bytes() == before


def test_thresholds_are_inclusive(ros_map):
    plan = ros_map([[0, 1, 254, 255]], free_thresh=0, occupied_thresh=1)
    assert plan.cells.tolist() == [[WALL, UNKNOWN, UNKNOWN, FREE]]


def test_colours_are_averaged_and_clear_pixels_are_unknown(ros_map):
    pixels = [[[255, 255, 255, 255], [255, 255, 255, 254], [0, 255, 0, 255]]]
    assert ros_map(pixels).cells.tolist() == [[FREE, UNKNOWN, WALL]]


@pytest.mark.parametrize("yaw", ["-nan", "nan", ".NaN"])
def test_a_yaw_that_is_no_number_is_no_rotation(ros_map, yaw):
    assert ros_map(origin=f"[1, 2, {yaw}]").origin == (1, 2, 0)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"image": "other.png"}, "line 1: the image 'other.png' does not exist"),
        ({"image": "map.yaml"}, "is not a map"),
        ({"resolution": None}, "needs a value for 'resolution'"),
        ({"resolution": 0}, "line 2: resolution must be a number from"),
        ({"resolution": "0,05"}, "decimal point"),
        ({"origin": "[1,5, 2,5, 0]"}, "three numbers"),
        ({"origin": "[nan, 0, 0]"}, "finite"),
        ({"negate": None, "negat": 1}, "Did you mean 'negate'"),
        ({"free_thresh": 0.9}, "above occupied_thresh"),
        ({"mode": "binary"}, "trinary, scale, raw"),
        ({"pixels": [[0, 100]]}, "is a mask"),
    ],
)
def test_broken_maps_are_refused_with_the_cause(ros_map, changes, message):
    with pytest.raises(ValueError, match=message):
        ros_map(**changes)


def test_a_bare_image_needs_its_resolution(tmp_path):
    path = tmp_path / "plan.PGM"
    path.write_text("P2\n# a comment\n3 2\n255\n0 205 254\n254 254 0\n")
    assert load(str(path), resolution=0.2).cells.tolist() == CELLS
    with pytest.raises(ValueError, match=r"resolution=0\.05"):
        load(path)


@pytest.mark.parametrize(
    ("size", "message"), [("50 50", "cut short"), ("9000 9000", "limit"), ("99999 99999", "limit")]
)
def test_size_is_checked_before_the_pixels_are_read(tmp_path, size, message):
    (tmp_path / "plan.pgm").write_text(f"P5\n{size}\n255\nabc")
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "plan.pgm", resolution=0.1)


@given(
    arrays(np.uint8, st.tuples(st.integers(1, 9), st.integers(1, 9)), elements=st.integers(0, 3)),
    st.floats(0.001, 1),
    st.tuples(*[st.floats(-1e3, 1e3)] * 3),
    st.sampled_from(["map.yaml", "map", "map.pgm", "v0.1", "no", "büro #2.yml"]),
)
def test_saved_maps_load_again(cells, resolution, origin, name):
    cells[0, 0] = FREE
    with tempfile.TemporaryDirectory() as folder:
        plan = load(save_ros_map(FloorPlan(cells, resolution, origin), Path(folder, name)))
        assert len(list(Path(folder).iterdir())) == 2
    assert np.array_equal(plan.cells, np.where(cells == SOFT, WALL, cells))
    assert (plan.resolution, plan.origin) == (resolution, origin)
