from datetime import datetime, timedelta

import gymnasium as gym
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from scoutgym.envs.interaction import FreMEn
from scoutgym.envs.interaction.loaders import tables
from scoutgym.envs.interaction.sites import Site

START = datetime(2024, 1, 13, 11, 58)
MOVES = [(0, "hall"), (2, "Küche_1"), (3, "outside"), (5, "living room"), (6, "hall")]
NAMES = ("hall", "Küche_1", "living room")
TRUTH = [[1, 1, 0, 0, 0, 0, 1], [0, 0, 1, 0, 0, 0, 0], [0, 0, 0, 0, 0, 1, 0]]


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
    names = ("007", "<script>", "=1+1", "Nan's", "no")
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
        ("202413131158,hall", "line 2: cannot read"),
        ("45304.5,hall\n45305,hall", "day count"),
        ("13/01/2024,hall\n01/14/2024,hall", "line 3: .* differently"),
        ("2024-01-01 08:00Z,hall\n2024-01-01 09:00,hall", "line 3: .* no UTC offset"),
        ("2024-01-01,hall\n2204-01-01,hall", r"line 3: .*\(line 2\).* past the limit"),
        ("60,hall,east\n120,hall", "line 2: there are 3 cells"),
        ('60,"hall\n120,hall', "double quotes"),
        ('60,"hall\n120,"hall"\n180,hall', "line 2: a quote is never closed"),
        ('60,"hall\n"\n120,hal', "line 4: Unknown node"),
        ("60,hall\n120,hall,a,b,c,d,e,f", "line 3: there are too many cells"),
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
    fitted = read("time,node,interaction\n" + "".join(rows), Site(("desk", "unvisited")))[1]
    presence = fitted.thresholded()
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


def picture(site, presence):
    """Each node's minutes: # for someone, ? for a gap."""
    marks = np.where(presence.recorded(), np.where(presence.at(), "#", "."), "?")
    return dict(zip(site.names, map("".join, marks), strict=True))


def table(header, rows):
    """Rows such as "3,hall" start with their minute."""
    cells = (row.split(",", 1) for row in rows.split())
    return "\n".join([header, *(f"{round(60 * float(when))},{rest}" for when, rest in cells)])


def test_gaps_and_being_away_are_no_rooms_unless_the_site_says_so(read):
    text = table("time,node", "0,den 1,Away 2,NA 3,den 4,null 5,not_home 6,unavailable 7,loft")
    assert picture(*read(text)) == {"den": "#.?#?.?.", "loft": "..?.?.?#"}
    named = picture(*read(text, Site(("den", "loft", "NA", "away"))))
    assert (named["NA"], named["away"]) == ("..#.?.?.", ".#..?.?.")


def test_one_persons_gap_hides_nobody_else(read):
    text = table("time,node,person", "0,den,ada 0,loft,bo 1,unknown,bo 3,den,bo 3,den,ada")
    assert picture(*read(text)) == {"den": "####", "loft": "#??."}


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("time,room,occupancy", "0,den,2 1,loft,0 2,den,0 3,den,NA 2,loft,0.5 4,den,1 4,loft,0"),
        ("time,room,state", "0,den,ON 1,loft,off 2,den,off 3,den,NA 2,loft,on 4,den,on 4,loft,off"),
        ("Time,den,loft", "0,2, 1,1,0 2,0,1 3,,1 4,7,0"),
        ("time,den,loft", "0,on,NA 1,on,off 2,off,TRUE 3,null,yes 4,on,no"),
    ],
)
def test_an_occupancy_log_is_the_truth(read, header, rows):
    assert picture(*read(table(header, rows))) == {"den": "##.?#", "loft": "?.##."}


def home_assistant(**entities):
    rows = [
        f"{entity.replace('__', '.')},{state},2024-02-05T09:{when}.000Z\n"
        for entity, history in entities.items()
        for when, state in (change.split() for change in history.split(", "))
    ]
    return "entity_id,state,last_changed\n" + "".join(rows)


def test_home_assistants_people(read):
    text = home_assistant(
        sensor__ada_room="00:10 living_room, 01:00 not_home, 02:00 unavailable, 03:00 12",
        sensor__eda_room="00:00 12",
    )
    found = picture(*read(text, Site(("Living room", "12"))))
    assert found == {"Living room": "#.?.", "12": "####"}


def test_home_assistants_sensors(read):
    sensors = {
        "binary_sensor__den_motion": "00:00 off, 01:05 on, 01:35 off, 04:00 off",
        "binary_sensor__den_occupancy": "00:00 off, 03:00 on",
        "sensor__big_loft_people": "00:00 2, 01:00 unknown, 02:00 0",
    }
    assert picture(*read(home_assistant(**sensors))) == {"big_loft": "#?...", "den": ".#.##"}
    assert read(home_assistant(**sensors), Site(("Den", "Big loft")))[1].at()[1, 0]
    for other in ({"sensor__den_temperature": "00:00 21"}, {"person__ada": "00:00 home"}):
        with pytest.raises(ValueError, match=r"line \d+: .*den_.* does not fit"):
            read(home_assistant(**sensors, **other))


@pytest.mark.parametrize("lag", [0, 0.1])
def test_a_table_of_rooms_is_no_location_log(read, lag):
    rows = " ".join(f"{m},den,{m % 2} {m + lag},loft,0" for m in (0, 15, 30, 45, 60))
    with pytest.raises(ValueError, match=r"line 3: .* several places at once.* occupancy"):
        read(table("time,room,level", rows))


def test_passing_through_a_room_within_a_minute_is_fine(read):
    rows = "0,hall 0,den 2,hall 2,loft 5,hall 5,den 6,hall 6,loft"
    assert picture(*read(table("time,node", rows)))["den"] == "##...#."


@pytest.mark.parametrize(
    ("name", "leaves", "misspelt"),
    [
        *((typo, False, True) for typo in ("marai", "Mria", "maria.")),
        *((other, False, False) for other in ("MARIA", "maria 2", "maria b", "tom")),
        ("mario", True, False),
    ],
)
def test_a_misspelt_person_leaves_no_ghost(read, name, leaves, misspelt):
    text = table("time,node,person", " ".join(f"{m},{m % 3},Maria" for m in range(30)))
    text += f"\n90,2,{name}" + f"\n300,outside,{name}" * leaves
    if misspelt:
        with pytest.raises(ValueError, match=r"line 32: .* misspelling of 'maria'"):
            read(text)
    else:
        assert read(text)[1].at()[2, 1]


@pytest.mark.parametrize(("rate", "hours"), [(0.01, 24), (0.15, 24), (0.15, 8), (0.97, 24)])
def test_a_visit_logs_people_come_as_often_as_it_says(tmp_path, rate, hours):
    minutes = np.arange(0, 21 * 1440, 3)
    minutes = minutes[minutes % 1440 < 60 * hours]
    chance = rate + min(rate, 1 - rate) * np.sin(2 * np.pi * minutes / 1440)
    met = np.random.default_rng(0).random(len(minutes)) < chance
    rows = [f"{m},desk,{int(hit)}" for m, hit in zip(minutes, met, strict=True)]
    path = tmp_path / "visits.csv"
    path.write_text(table("time,node,interaction", " ".join([*rows, "1,desk,NA 1,NA,1 2,door,0"])))
    env, draws = gym.make("scoutgym/CareSiteInteraction-v0", presence=path).unwrapped, []
    for seed in [*range(12), 0]:
        env.reset(seed=seed)
        draws.append(env.presence.at())
    desk, door = np.mean(draws, axis=0)[:, minutes]
    assert desk.mean() == pytest.approx(met.mean(), abs=0.04 * min(rate, 1 - rate) + 0.001)
    assert np.corrcoef(desk, chance)[0, 1] > 0.1 and not door.any()
    assert (draws[0] == draws[-1]).all() and (draws[0] != draws[1]).any()
    paper = gym.make("scoutgym/CareSiteInteraction-v0", presence=path, stochastic=False)
    assert paper.unwrapped.presence.at()[0].mean() == (rate > 0.5)


def test_a_row_of_totals_is_no_measurement(read):
    table = "time,a,b\n2024-01-13 08:00,1,0\n2024-01-13 08:01,0,1\nTotal,1,1\n\n"
    assert read(table)[1].at().tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize(
    ("columns", "end", "rows", "words"),
    [
        (["node"], "\n", 5_000_001, "5,000,000 rows"),
        (["node"], "\r", 5_000_001, "5,000,000 rows"),
        (range(995), "\r\n", 20_001, "20,000 rows of 996 columns"),
        (range(2001), "\n", 1, "2,001 nodes"),
    ],
)
def test_a_table_past_a_limit_is_never_parsed(read, monkeypatch, columns, end, rows, words):
    content = ",".join(["time", *map(str, columns)]) + f"{end}0,1" * rows
    monkeypatch.delattr(tables.pd, "read_csv")
    with pytest.raises(ValueError, match=words):
        read(content)
