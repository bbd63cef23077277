from datetime import datetime, timedelta

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.interaction import FreMEn
from scoutgym.envs.interaction.loaders import tables
from scoutgym.envs.interaction.loaders.logs import read_log
from scoutgym.envs.interaction.sites import Site

START = datetime(2024, 1, 13, 11, 58)
MOVES = [(0, "hall"), (2, "Küche_1"), (3, "outside"), (5, "living room"), (6, "hall")]
NAMES = ("hall", "Küche_1", "living room")
TRUTH = [[1, 1, 0, 0, 0, 0, 1], [0, 0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0]]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("logs") / "log.csv"

    def read(content, *arguments, **options):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_log(path, *arguments, **options)

    return read


def log(spelling="%Y-%m-%d %H:%M:%S"):
    rows = [f'"{START + timedelta(minutes=minute):{spelling}}",{node}' for minute, node in MOVES]
    return "\n".join(["time,node", *rows, ""])


def assert_is_the_sample(site, presence):
    assert site.names == NAMES
    assert presence.at().tolist() == TRUTH
    assert presence.start == np.datetime64(START)


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%dT%H:%M:%S.%fZ", "%Y-%m-%dT%H:%M-05:00", "%Y/%m/%d %H:%M", "%d.%m.%Y %H:%M"),
        *("%d/%m/%y %H:%M", "%m/%d/%Y %I:%M:%S %p", "%d-%b-%Y %H:%M", "%B %d, %Y, %I:%M%p"),
        *("%a %b %d %H:%M:%S %Y", "%Y-%m-%d %H:%M:%S UTC", "%a, %d %b %Y %H:%M:%S +0100"),
    ],
)
def test_spellings_of_times(read, spelling):
    assert_is_the_sample(*read(log(spelling)))


@pytest.mark.parametrize("digits", ["", ".5", "000", "000000000"])
def test_unix_times(read, digits):
    rows = [f"{1705147080 + 60 * minute}{digits},{node}\n" for minute, node in MOVES]
    assert_is_the_sample(*read("time,node\n" + "".join(rows)))


@pytest.mark.parametrize(
    "change",
    [
        lambda text: (
            "\ufeffRooms, January;;\r\n;;\r\n" + text.replace(",", ";").replace("\n", ";\r\n")
        ),
        lambda text: "sep=\t\n" + text.replace(",", "\t").replace("\n", "\n\n"),
        lambda text: text.replace("time,node", " TIME , Room").replace(",hall", ", hall "),
        lambda text: text.replace("outside", ""),
        lambda text: text.replace("outside", "OUTSIDE").replace("hall", "Hall", 1),
        lambda text: text.replace("time,", "date,time,").replace("13 ", '13","'),
        lambda text: text + text + "# exported today\n",
        lambda text: "\n".join(np.array(text.splitlines())[[0, 4, 2, 5, 1, 3]]),
    ],
)
def test_files_as_people_save_them(read, change):
    assert_is_the_sample(*read(change(log())))


def test_names_stay_text_and_meet_the_sites_in_any_unicode_form(read):
    names = ("007", "<script>", "=1+1", "NA", "no")
    rows = "".join(f"{60 * minute},{name}\n" for minute, name in enumerate(names))
    assert read("time,node\n" + rows)[0].names == names
    site = Site(("living room", "Ku\u0308che_1"), left_out=("hall",))
    assert read(log(), site)[1].at().tolist() == TRUTH[:0:-1]


@given(st.lists(st.tuples(st.integers(1, 1500), st.sampled_from("ab "), st.integers(0, 2))))
def test_several_people_against_brute_force(read, rows):
    rows = [(0, "a", 0), *sorted(rows, key=lambda row: row[0]), (1501, "b", 0)]
    expected = np.zeros((2, 26), bool)
    for minute in range(26):
        places = {person: node for time, node, person in rows if time // 60 <= minute}
        expected[:, minute] = [node in places.values() for node in "ab"]
    text = "time,node,person\n" + "".join(f"{time},{node},{who}\n" for time, node, who in rows)
    assert (read(text)[1].at() == expected).all()


@pytest.mark.parametrize(
    ("times", "timezone"),
    [
        (["02:50+02:00", "02:10+01:00", "03:00+01:00"], None),
        (["02:50", "02:10", "03:00"], "Europe/Vienna"),
        (["00:50Z", "01:10Z", "02:00Z"], "Europe/Vienna"),
    ],
)
def test_the_hour_that_autumn_repeats(read, times, timezone):
    rows = "".join(f"2024-10-27 {time},{node}\n" for time, node in zip(times, "abc", strict=True))
    presence = read("time,node\n" + rows, timezone=timezone)[1]
    assert presence.at().sum(axis=1).tolist() == [20, 50, 1]
    assert presence.start == np.datetime64("2024-10-27T02:50")


def test_day_and_month_are_never_guessed(read):
    text = "time,node\n01/02/2024 08:00,a\n01/03/2024 08:00,b\n"
    with pytest.raises(ValueError, match=r"line 2: .*dayfirst"):
        read(text)
    assert read(text, dayfirst=True)[1].minutes == 29 * 1440 + 1
    assert read(text, dayfirst=False)[1].minutes == 1440 + 1


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("60,hall\n\n120,hal", r"line 4: Unknown node 'hal'. Did you mean 'hall'"),
        ("60,hall\nsoon,hall", "line 3: cannot read the time 'soon'"),
        ("08:00,hall\n09:00,hall", "line 2: cannot read"),
        ("1.7E+09,hall", "line 2: cannot read"),
        ("202401131158,hall", "line 2: cannot read"),
        ("45304.5,hall\n45305,hall", "day count"),
        ("13/01/2024,hall\n01/14/2024,hall", "line 3: .* differently"),
        ("2024-01-01 08:00Z,hall\n2024-01-01 09:00,hall", "line 3: .* no UTC offset"),
        ("2024-01-01,hall\n2204-01-01,hall", r"line 3: .*\(line 2\).* past the limit"),
        ("60,hall,east\n120,hall", "line 2: there are 3 cells"),
        ('60,"hall\n120,hall', "double quotes"),
        ("60,hall", "two minutes"),
        ("", "no rows"),
    ],
)
def test_errors_name_the_line(read, rows, message):
    with pytest.raises(ValueError, match=message):
        read("time,node\n" + rows, Site(("hall",)))


def test_other_faults(read, monkeypatch):
    with pytest.raises(ValueError, match="no header"):
        read("60,hall\n")
    with pytest.raises(ValueError, match="UTF-8"):
        read(log().encode("cp1252"))
    with pytest.raises(ValueError, match=r"line 2: the clocks .* skipped"):
        read("time,node\n2024-03-31 02:30,a\n", timezone="Europe/Vienna")
    with pytest.raises(ValueError, match="Did you mean 'Europe/Vienna'"):
        read(log(), timezone="Europe/Viena")
    with pytest.raises(ValueError, match="line 3: interaction must be"):
        read("time,node,interaction\n0,a,1\n60,a,\n")
    with pytest.raises(ValueError, match="2,001 nodes"):
        read("time,node\n" + "".join(f"{60 * n},{n}\n" for n in range(2001)))
    monkeypatch.setattr(tables, "MAX_ROWS", 4)
    with pytest.raises(ValueError, match="limit of 4 rows"):
        read(log())


def test_a_visit_log_becomes_truth_as_in_section_6(read):
    times = np.arange(0, 14 * 86400, 1020)
    met = times % 86400 // 3600 >= 12
    rows = [f"{t},desk,{'TRUE' if hit else 0}\n" for t, hit in zip(times, met, strict=True)]
    presence = read("time,node,interaction\n" + "".join(rows), Site(("desk", "unvisited")))[1]
    model, minutes = FreMEn(2), np.arange(presence.minutes)
    model.add(times, met)
    desk, unvisited = presence.at()
    assert (desk == (model.predict(60 * minutes) > 0.5)).all()
    assert np.mean(desk == (minutes % 1440 >= 720)) > 0.98
    assert not unvisited.any()


def test_an_env_replays_a_log_to_its_end(tmp_path):
    (tmp_path / "log.csv").write_text(log(), encoding="utf-8")
    env = gym.make("scoutgym/HomeInteraction-v0", presence=tmp_path / "log.csv")
    env.reset(seed=0)
    steps = [env.step(node)[1:4:2] for node in (0, 1, 1, 0, 2, 0)]
    assert steps == [(1, False), (1, False), (0, False), (0, False), (1, False), (1, True)]
    assert env.unwrapped.rules.week_start == 5 * 1440 + 11 * 60 + 58
