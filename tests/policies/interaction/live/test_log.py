import csv
from datetime import UTC, datetime

import pytest

from scoutgym.envs.interaction import Site
from scoutgym.envs.interaction.loaders.logs import read_log
from scoutgym.policies import Scheduler

SITE = Site(("hall", "café", "=1+1", 'a;b, "c"', "'-x", "007", "NA"))
LATER = datetime(2024, 3, 14, 10)


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.setattr("os.fsync", lambda descriptor: None)
    return tmp_path / "visits.csv"


def as_the_env_reads(log, site=SITE):
    visits = read_log(log, site)[1]
    return str(visits.start), visits.listed().tolist()


@pytest.mark.parametrize("time", [LATER, LATER.replace(tzinfo=UTC)])
@pytest.mark.parametrize(
    "content",
    [
        "time,node,interaction\n2024-03-14 09:00,hall,1",
        "\ufeffVisits;;\r\nMet;Notes;Room;Timestamp\r\nTRUE;;hall;14.03.2024 09:00\r\n;;;\r\n",
        "date\ttime\tAM/PM\tnode\tmet\r3/14/24\t9:00\tAM\thall\tyes\r",
        "date,time,node,met\n2024-03-14,900,hall,1\n",
        "date|node|met\n2024031409|hall|1\n",
        "time,node,interaction\n1710406800000,hall,1\n",
        "time,node,interaction\n2024-03-14T09:00:00Z,hall,1\n",
    ],
)
def test_a_users_log_stays_readable(log, content, time, monkeypatch):
    if datetime.now().astimezone().utcoffset():
        pytest.skip("times in UTC are taken to this computer's zone")
    log.write_bytes(content.encode())
    with Scheduler(SITE, log) as scheduler:
        for node, name in enumerate(SITE.names):
            scheduler.record(time.replace(minute=node), name, node % 2)
    rows = [[60 + node, node, node % 2] for node in range(len(SITE.names))]
    assert as_the_env_reads(log) == ("2024-03-14T09:00", [[0, 0, 1], *rows])
    assert log.read_bytes().startswith(content.encode())


def test_names_are_no_formulas(log):
    with Scheduler(SITE, log) as scheduler:
        for minute, name in enumerate(SITE.names[2:5]):
            scheduler.record(LATER.replace(minute=minute), name, True)
    assert [row[1] for row in csv.reader(log.read_text().splitlines())][1::2] == ["'=1+1", "''-x"]
    assert set(read_log(log)[0].names) == set(SITE.names[2:5])


@pytest.mark.parametrize("order", [(0, 1, 2), (2, 0, 1), (1, 2, 0)])
def test_a_line_may_be_cut_anywhere(log, order):
    rows = [("time", "node", "interaction")]
    rows += [(f"2024-03-14T09:0{minute}:00+01:00", "café", "1") for minute in range(3)]
    lines = [",".join(row[column] for column in order).encode() + b"\n" for row in rows]
    for length in range(len(lines[-1])):
        log.write_bytes(b"".join(lines[:-1]) + lines[-1][:length])
        with Scheduler(SITE, log, policy="random", timezone="Europe/Vienna") as scheduler:
            scheduler.record(LATER, "hall", False)
        last = [[2, 1, 1]] * (length == len(lines[-1]) - 1)
        assert as_the_env_reads(log)[1] == [[0, 1, 1], [1, 1, 1], *last, [60, 0, 0]]


@pytest.mark.parametrize("content", [b"", b"time,no", b"time,node,interaction\n\0\0\0"])
def test_a_log_may_be_cut_before_its_first_row(log, content):
    log.write_bytes(content)
    with Scheduler(SITE, log) as scheduler:
        scheduler.record(LATER, "hall", None)
    lines = log.read_text().splitlines()
    assert (lines[0], lines[-1]) == ("time,node,interaction", "2024-03-14T10:00:00,hall,NA")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("time,node\n2024-03-14 09:00,hall\n", "no visit log"),
        ("time,node,met\n2024-03-14 09:00,hall,perhaps\n2024-03-14 09:05,hall,1", "line 2"),
        ("time,node,met\n01/02/2024 09:00,hall,1\n", "dayfirst"),
        ("my thesis", "no header"),
    ],
)
def test_a_file_that_is_refused_is_left_alone(log, content, message):
    log.write_text(content)
    for _ in range(2):  # nor is it left locked
        with pytest.raises(ValueError, match=message):
            Scheduler(SITE, log)
    assert log.read_text() == content


def test_it_cannot_be_opened_twice_but_may_be_read(log, tmp_path):
    (tmp_path / "link.csv").symlink_to(log)
    with Scheduler(SITE, log) as first:
        with pytest.raises(ValueError, match="Another scheduler"):
            Scheduler(SITE, tmp_path / "link.csv")
        reader = Scheduler(SITE, log, "home", "greedy", read_only=True)
        first.record(LATER, "007", True)
        assert reader.choose(LATER) == "007"
        with pytest.raises(ValueError, match="read_only"):
            reader.record(LATER, "hall", True)
    Scheduler(SITE, log).close()


def test_a_spreadsheet_may_save_it_meanwhile(log, tmp_path):
    with Scheduler(SITE, log) as scheduler:
        scheduler.record(LATER, "hall", True)
        (tmp_path / "saved").write_text("time;node;interaction\n14.03.2024 10:00;hall;1\n")
        (tmp_path / "saved").replace(log)
        scheduler.record(LATER.replace(minute=5), "café", False)
    assert as_the_env_reads(log)[1] == [[0, 0, 1], [5, 1, 0]]
