from datetime import date

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest

from scoutgym.envs.interaction import Presence

CARE = "scoutgym/CareSiteInteraction-v0"
COUNTS = np.random.default_rng(0).integers(0, 3000, (48, 2))
TIMES = pd.date_range("2024-03-13 06:00", periods=48, freq="h")
SPELLINGS = {
    "time,a,b": "{0:%F %R},{1},{2}",
    "Date;a;b;Total": "{0:%d.%m.%Y %R};{1:,};{2:,};{3}",
    "time,007,102": "{0:%F %R},{1},{2}",
    "date,hour,a,b": "{0:%F},{0.hour},{1},{2}",
    "date,hour,a,weather,b": "{0:%F},{0.hour}.0,{1},rain,{2}",
    "date,hour,year,a,b": "{4:%F},{0.hour}:00-{0.hour}:59,2024,{1}.0,{2}.0",
    "date,time,a,b": "{0:%F},{0:%H}:00-{5:%H}:00,{1},{2}",
    "time,place,footfall": "{0:%F %R},a,{1}\n{0:%F %R},b,{2}",
}


def table(header="time,a,b"):
    rows = [
        SPELLINGS[header].format(t, a, b, a + b, t - pd.Timedelta("6h"), t + pd.Timedelta("1h"))
        for t, (a, b) in zip(TIMES, COUNTS, strict=True)
    ]
    return [header, *rows]


@pytest.mark.parametrize("header", SPELLINGS)
@pytest.mark.parametrize("chance", [None, 0.5])
def test_a_count_is_a_rate(read, header, chance):
    visitors = read("\n".join(table(header)), chance=chance)[1]
    chances = visitors.at(np.arange(visitors.minutes))
    assert (visitors.start, visitors.minutes) == (TIMES[0], 48 * 60)
    assert chances.mean() == pytest.approx(chance or 0.2, rel=1e-4)
    rates = -np.log1p(-chances[:, ::60].T)
    assert rates / rates.sum() == pytest.approx(COUNTS / COUNTS.sum(), rel=1e-4)


def test_gaps_are_not_zeros(read):
    rows = table()
    rows[3:6] = f"{TIMES[2]},,0", f"{TIMES[3]},NA,-1"  # and the next row is missing
    visitors = read("\n".join(rows))[1]
    recorded = visitors.drawn(np.random.default_rng(0)).recorded()
    assert np.argwhere(~recorded[:, ::60]).tolist() == [[0, 2], [0, 3], [0, 4], [1, 3], [1, 4]]
    assert visitors.at(np.arange(2880))[recorded].mean() == pytest.approx(0.2, rel=1e-4)


def test_occupants_are_told_from_passers_by(read, caplog):
    rooms = "time,a,b\n2024-03-13 06:00,0,4\n2024-03-13 07:00,1,0\n2024-03-13 08:00,0,2"
    assert isinstance(read(rooms)[1], Presence)
    assert "give occupancy=False" in caplog.text
    assert not isinstance(read(rooms, occupancy=False)[1], Presence)
    assert isinstance(read("\n".join(table()), occupancy=True)[1], Presence)
    with pytest.raises(ValueError, match="lower chance"):
        read(rooms, chance=0.6)


def test_auckland(data):
    counts = pd.read_csv(data("auckland/hourly_counts.csv"))
    env = gym.make(CARE, presence="auckland", since=date(2019, 12, 31), until="2020-01").unwrapped
    names, visitors = env.site.names, env.batch.scenario.visitors
    assert (len(names), env.rules.minutes) == (21, 32 * 1440)
    assert np.nanmean(visitors.chances) == pytest.approx(0.2, rel=1e-4)
    assert env.site.seconds.max() * 0.3 == pytest.approx(1750, rel=0.02)

    # The crowd of New Year's Eve is there at midnight, though the file dates it a day earlier.
    node = names.index("45 Queen Street")
    assert visitors.at(np.arange(0, 3 * 1440, 1440))[node].argmax() == 1
    rates = -np.log1p(-visitors.at(60 * np.arange(6, 30))[node])
    day = counts[counts["date"] == "2019-12-31"][names[node]].to_numpy()
    assert rates / rates.sum() == pytest.approx(day / day.sum(), rel=1e-3)
    env.reset(seed=0)
    silent = [
        name for name, row in zip(names, env.presence.recorded(), strict=True) if not row.any()
    ]
    assert silent == [name for name in names if "Quay" in name]
