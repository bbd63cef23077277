import numpy as np
import pytest
from PIL import Image

from scoutgym.scripts import reproduce
from scoutgym.scripts.cli import main
from scoutgym.scripts.reproduce.thrun import mappers, position, ring


def test_statistics_of_scans_with_known_faults():
    scans = np.tile(1 + np.arange(24) / 10, (100, 1))
    scans[10:20, 5] = np.inf
    scans[50, 7] = 4
    figures = ring.statistics(scans)
    assert figures["no echo"] == pytest.approx(10 / 2400)
    assert figures["no echo after none"] == pytest.approx(0.9)
    assert figures["one-scan spikes over 0.5 m"] == pytest.approx(1 / (98 * 24))
    assert (figures["neighbours within 5 cm"], figures["beams at the nearest range"]) == (0, 1)


def test_the_simulated_sonar_resembles_a_real_ring(data):
    data(ring.RECORDING)
    real = ring.statistics(ring.real_scans())
    assert real["no echo"] == pytest.approx(0.138, abs=0.001)
    laps = np.vstack([ring.simulated_scans("office", seed) for seed in range(2)])
    simulated = ring.statistics(laps)
    for name, figure in real.items():
        assert figure / 3.5 < simulated[name] < figure * 3.5, name
    assert simulated["no echo after none"] > 0.7
    laps = [ring.simulated_scans(world, 0, "harsh") for world in ("office", "lab")]
    assert ring.statistics(np.vstack(laps)) == pytest.approx(real, rel=0.3)


def test_both_mappers_get_the_same_scans_and_map_them_well():
    (networks, classic), infos = mappers.shared_path("log-odds", 0, world="lab")
    assert infos[-1]["coverage"] > 0.9
    assert networks.belief.pose == classic.belief.pose
    np.testing.assert_array_equal(networks.belief_view.scan.ranges, classic.belief_view.scan.ranges)
    assert not np.array_equal(networks.map.model, classic.map.model)
    assert min(networks.map_accuracy(), classic.map_accuracy()) > 0.85


def test_the_command_prints_the_tables_and_saves_the_figures(tmp_path, monkeypatch, capsys):
    for module in (position, mappers):
        monkeypatch.setattr(module, "OFFICES_PER_SEED", 1)
    monkeypatch.setitem(reproduce.EXPERIMENTS, "thrun", reproduce.EXPERIMENTS["thrun"][:2])
    with pytest.raises(SystemExit) as stop:
        main(["reproduce", "thrun", "--seeds=1", "--jobs=1", "--markdown", f"--out={tmp_path}"])
    printed = capsys.readouterr().out
    assert not stop.value.code
    assert "| So is a turn by hand | in 0 of 1 trials; the pose graph, 1 | no |" in printed
    assert "| log-odds | " in printed
    for name in ("figure-5.png", "mappers.png"):
        with Image.open(tmp_path / name) as figure:
            assert np.asarray(figure).std() > 20
