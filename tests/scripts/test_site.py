import math
import re
from dataclasses import replace

import gymnasium as gym
import numpy as np
import pytest
from PIL import Image
from scipy import ndimage

from scoutgym.envs.interaction.loaders.maps import survey
from scoutgym.envs.interaction.loaders.site_files import read_site
from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.envs.sonar.truth.building import Building
from scoutgym.envs.sonar.worlds import FREE, WALL, FloorPlan, make_world, save_ros_map
from scoutgym.policies import make_policy
from scoutgym.policies.episode import play_out
from scoutgym.policies.provenance import file_digests
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.server import LockstepLink
from scoutgym.robot.presets import BODIES
from scoutgym.scripts.cli import main
from scoutgym.wrappers.rollout import RecordRollout


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def command(arguments):
        with pytest.raises(SystemExit) as exit_info:
            main(["site", *arguments.split()])
        return exit_info.value.code, "".join(capsys.readouterr())

    return command


@pytest.fixture
def flat(tmp_path):
    """Three rooms of 4 m along the y axis. The last door is too narrow for a Pioneer."""
    cells = np.full((43, 127), WALL, np.uint8)
    for left in (1, 43, 85):
        cells[1:-1, left : left + 41] = FREE
    cells[17:26, 42] = cells[19:24, 84] = FREE
    plan = FloorPlan(cells, 0.1, (10, 0, math.pi / 2))
    save_ros_map(plan, tmp_path / "maps/flat.yaml")
    return plan


def test_a_site_has_central_stops_the_bodys_times_and_its_map(run, flat, tmp_path):
    assert run("maps/flat.yaml --out sites/a.yaml")[0] == 0
    site = read_site("sites/a.yaml")
    assert site.positions.tolist() == [[7.85, 2.15], [7.85, 6.35], [7.85, 10.55]]
    assert site.seconds[0, 2] == pytest.approx(8.4 / 0.5 + 8.4 / 0.75 * (1 + 1 / math.pi), abs=1)
    assert site.map == tmp_path / "maps/flat.yaml" and site.start == 0
    assert "map: ../maps/flat.yaml" in (tmp_path / "sites/a.yaml").read_text()
    assert min(Image.open("sites/a-rooms.png").size) > 300
    assert "out of reach at a radius of 0.26 m" in run("maps/flat.yaml --body pioneer")[1]
    assert len(read_site("site.yaml").names) == 2


def test_without_its_edges_an_edited_site_is_timed_again(run, flat, tmp_path):
    run("maps/flat.yaml --body arduino")
    written, path = read_site("site.yaml"), tmp_path / "site.yaml"
    text = path.read_text().partition("\nedges:")[0]
    path.write_text(text.replace("room 2", "café"))
    assert read_site(path).seconds == pytest.approx(written.seconds, abs=1)
    assert read_site(path).names[1] == "café"
    path.write_text(text.replace("y: 6.35", "y: 5.35"))
    assert read_site(path).seconds[0, 1] == pytest.approx(written.seconds[0, 1] * 3.2 / 4.2, abs=2)
    for old, new, words in [
        ("x: 7.85, y: 6.35", "x: 9, y: 4.25", "line 10: .* drive to"),
        ("{x: 7.85, y: 6.35}", "", "line 10: give this node an x"),
        ("y: 6.35", "y: 1e308", "line 10: y must be a number from"),
        ("radius: 0.15", "radius: 15", "line 6: radius must be"),
        ("maps/flat", "lost", "lost.yaml does not exist"),
    ]:
        path.write_text(text.replace(old, new))
        with pytest.raises((ValueError, OSError), match=words):
            read_site(path)


def test_an_env_takes_a_map_as_its_site(run, flat):
    run("maps/flat.yaml --speed 0.3")
    for site in ("maps/flat.yaml", flat):
        env = gym.make("scoutgym/CareSiteInteraction-v0", site=site, days=1)
        assert np.array_equal(env.unwrapped.site.seconds, read_site("site.yaml").seconds)
    with pytest.raises(ValueError, match="scoutgym site MAP --resolution"):
        gym.make("scoutgym/CareSiteInteraction-v0", site="maps/flat.pgm")


def test_nothing_is_replaced_unasked(run, flat, tmp_path):
    assert run("maps/flat.pgm --resolution 0.1")[0] == 0
    assert read_site("site.yaml").map == tmp_path / "site-map.yaml"
    before = {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    for arguments, words in [
        ("lab", "site.yaml exists.*--force"),
        ("maps/flat.yaml --out maps/flat.yaml --force", "is the map"),
        ("maps/flat.yaml --out maps", r"\.yaml file"),
        ("maps/flat.pgm --resolution 0.015 --force", "no room"),
    ]:
        code, text = run(arguments)
        assert code == 2 and re.search(words, text)
    assert before == {path: path.read_bytes() for path in tmp_path.rglob("*.*")}
    assert run("lab --force")[0] == 0


def test_a_rollouts_map_is_surveyed_for_its_own_robot(run, tmp_path):
    port = LockstepLink(Line(make_emulator("pioneer", np.zeros((40, 40)), start=(2, 2, 0))))
    with RecordRollout(gym.make("scoutgym/RealRobot-v0", port=port, max_steps=4), "run") as env:
        list(play_out(env, make_policy("dp", env), env.reset()[0]))
    assert run("run/map.yaml")[0] == 0
    assert "radius: 0.26" in (tmp_path / "site.yaml").read_text()


@pytest.mark.parametrize("world", ["office", "home", "warehouse"])
def test_every_stop_is_roomy_and_in_reach_of_the_others(world):
    plan, body = make_world(world)(np.random.default_rng(0)), BODIES["pioneer"]
    site, building = survey(plan, body).site, Building(plan, body.radius)
    solid = (np.argwhere(plan.cells != FREE)[:, ::-1] + 0.5) * 0.1
    gaps = np.linalg.norm((abs(site.positions[:, None] - solid) - 0.05).clip(0), axis=-1)
    assert len(site.names) > 4 and gaps.min() > body.radius + 0.12
    parts = ndimage.label(building.standable)[0]
    stops = [building.cell(*building.to_grid((x, y, 0))[:2]) for x, y in site.positions]
    assert len({parts[stop] for stop in stops} - {0}) == 1


def test_a_real_ring_that_reaches_past_the_map_is_told_so_and_gets_its_site(run, tmp_path, caplog):
    (tmp_path / "robot.yaml").write_text(
        "{wheel_diameter: 0.065, track: 0.2, ticks_per_turn: 1320, radius: 0.15, max_range: 5, "
        "sonars: [{pin: 8}, {pin: 7, bearing_degrees: 120}, {pin: 4, bearing_degrees: -120}]}"
    )
    emulator = make_emulator("arduino", np.zeros((40, 40)), "robot.yaml", start=(2, 2, 0))
    keywords = {"port": LockstepLink(Line(emulator)), "driver": "arduino", "max_steps": 4}
    real = gym.make("scoutgym/RealRobot-v0", settings="robot.yaml", **keywords)
    with RecordRollout(real, "run") as env:
        list(play_out(env, make_policy("dp", env), env.reset()[0]))
    assert "The sonars reach 5 m" in caplog.text
    assert run("run/map.yaml")[0] == run("run/map.yaml --body robot.yaml --force")[0] == 0


@pytest.mark.parametrize(
    "keywords", [{"site": "site.yaml"}, {"site": "maps/flat.yaml"}, {"prior_map": "maps/flat.yaml"}]
)
def test_results_depend_on_the_image_of_a_sites_map(run, flat, keywords):
    run("maps/flat.yaml")
    before = file_digests(keywords)
    Image.open("maps/flat.pgm").rotate(180).save("maps/flat.pgm")
    assert file_digests(keywords) != before


def test_a_broad_ring_is_a_corridor_with_its_stop_well_inside():
    cells = np.pad(np.zeros((200, 200), np.uint8), 1, constant_values=WALL)
    cells[41:161, 41:161] = WALL
    cells[42:160, 42:160] = cells[41, 92:110] = FREE
    site = survey(FloorPlan(cells, 0.1), BODIES["pioneer"]).site
    stops = dict(zip(site.names, site.positions, strict=True))
    assert stops.keys() == {"room 1", "corridor 1"}
    assert abs(stops["corridor 1"] - 10.1).max() == pytest.approx(8, abs=0.3)


def test_a_door_must_leave_the_body_some_leeway(flat):
    bodies = (replace(BODIES["columbus"], radius=radius) for radius in (0.19, 0.22))
    assert [len(survey(flat, body).numbers) for body in bodies] == [3, 2]
