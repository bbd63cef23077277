import hashlib
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

from scoutgym.envs.common import datasets

FILES = {"map.yaml": b"image: map.pgm", "map.pgm": b"P5"}


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The folder of a data set on a local server."""
    folder = tmp_path / "server" / "commit"
    folder.mkdir(parents=True)
    for name, content in FILES.items():
        (folder / name).write_bytes(content)
    server = HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder.parent)
    )
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    checksums = {name: hashlib.sha256(content).hexdigest() for name, content in FILES.items()}
    data_set = datasets.DataSet("commit", checksums, "its makers")
    monkeypatch.setattr(datasets, "HOST", f"http://127.0.0.1:{server.server_port}")
    monkeypatch.setattr(datasets, "DATA_SETS", {"maps/hut": data_set})
    monkeypatch.setenv("SCOUTGYM_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    yield folder
    server.shutdown()
    server.server_close()


def test_downloads_the_whole_set_once_and_credits_it(served, tmp_path, capsys):
    path = datasets.fetch("maps/hut/map.yaml")
    assert path == tmp_path / "data/maps/hut/map.yaml"
    assert {file.name: file.read_bytes() for file in path.parent.iterdir()} == FILES
    assert "Please cite its makers" in capsys.readouterr().err
    assert datasets.fetch("maps/hut/map.yaml") == path
    assert capsys.readouterr().err == ""  # the server logs every request there


@pytest.mark.parametrize("fault", ["altered", "gone"])
def test_a_failed_download_leaves_no_part_and_names_the_cure(served, tmp_path, fault):
    (served / "map.yaml").unlink()
    if fault == "altered":
        (served / "map.yaml").write_bytes(b"something else")
    with pytest.raises(OSError, match="set SCOUTGYM_DATA"):
        datasets.fetch("maps/hut/map.yaml")
    assert {file.name for file in (tmp_path / "data/maps/hut").iterdir()} <= {"map.pgm"}


def test_unknown_file():
    with pytest.raises(ValueError, match=r"Did you mean 'aruba/location\.min'"):
        datasets.fetch("aruba/location")


@pytest.mark.parametrize("folder", datasets.DATA_SETS)
def test_checksums_are_those_of_the_real_files(data, folder):
    for name, checksum in datasets.DATA_SETS[folder].checksums.items():
        assert hashlib.sha256(data(f"{folder}/{name}").read_bytes()).hexdigest() == checksum
