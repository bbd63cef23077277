from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

DATES = [
    *(
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%Y.%m.%d",
        "%Y%m%d",
        "%d.%m.%Y",
        "%d. %m. %Y",
        "%d/%m/%y",
        "%d.%m.%y",
    ),
    *("%d-%m-%y", "%m/%d/%Y", "%m-%d-%Y", "%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %d %b %Y"),
]
CLOCKS = [
    *("%H:%M", "%H:%M:%S", "%H:%M:%S,250", "%H.%M", "%H.%M.%S", "%Hh%M", "%H h %M", "%H%M"),
    *("%H%M%S", "%H-%M-%S", "%I:%M %p", "%I.%M%p", "%I:%M:%S\u202f%p", "%H:%M Uhr", "%H:%M CET"),
    *("%H:%M:%S GMT+0100 (Central European Time)", "%H%M%SZ", "%H:%M:%S+05:45", "%H:%M AKST"),
]


def minutes(read, times, header="time", **options):
    """The first time, and the minutes from each to the next."""
    rows = "".join(f"{time};{index}\n" for index, time in enumerate(times))
    presence = read(f"{header};node\n{rows}", **options)[1]
    return presence.start.item(), presence.at().sum(axis=1).tolist()[:-1]


@pytest.mark.parametrize(("between", "header"), [(" ", "time"), (";", "date;time")])
@pytest.mark.parametrize("clock", CLOCKS)
def test_every_date_with_every_clock(read, clock, between, header):
    times = datetime(2023, 11, 19, 0, 25), datetime(2023, 11, 19, 12, 7), datetime(2023, 11, 20, 21)
    for date in DATES:
        texts = [time.strftime(date + between + clock) for time in times]
        assert minutes(read, texts, header) == (times[0], [702, 1973]), texts


@given(
    st.datetimes(datetime(2013, 1, 1), datetime(2040, 1, 1)),
    st.lists(st.sampled_from([*DATES, *CLOCKS, "%H", "%Y", "%M", "%d/%m"]), min_size=1, max_size=3),
    st.sampled_from([" ", "T", "_", ", ", "-"]),
)
def test_a_time_is_read_whole_or_refused(read, first, parts, between):
    first, spelling = first.replace(second=0, microsecond=0), between.join(parts)
    if "%M" not in spelling or "%d" not in spelling:
        return
    try:
        found = minutes(read, [f"{first + timedelta(minutes=n):{spelling}}" for n in (0, 1447)])
    except ValueError as error:
        assert "line" in str(error)
    else:
        assert found == (first, [1447])


@pytest.mark.parametrize(
    ("header", "times"),
    [
        ("date;time", ["2024-05-21;25", "2024-05-21;1405"]),
        ("date;time", ["2024-05-21 00:00:00;00:25", "2024-05-21 00:00:00;14:05"]),
        ("date;time", ["Tuesday;2024-05-21 00:25", "Tuesday;21.05.2024 14:05"]),
        ("date;time;AM/PM", ["2024-05-21;12:25;AM", "2024-05-21;2:05;PM"]),
        ("time", ["202405210025", "202405211405"]),
        ("time", ["20240521002500", "20240521140500"]),
        ("time", ["20240521T002500", "2024-W21-2T14:05"]),
        ("time", ["2024-05-20 24:00", "2024-05-21 14:05"]),
    ],
)
def test_times_in_pieces_or_run_together(read, header, times):
    start, (length,) = minutes(read, times, header)
    assert start + timedelta(minutes=length) == datetime(2024, 5, 21, 14, 5)
    assert start == datetime(2024, 5, 21, 0, 0 if "24:00" in times[0] else 25)


@pytest.mark.parametrize(
    ("times", "message"),
    [
        (["23/11/19 08:00", "23/11/22 08:00"], "line 2: .* 4 with the year first"),
        (["23-Nov-19 08:00", "23-Nov-22 08:00"], "year first"),
        (["11-02-03 08:00", "11-02-09 08:00"], "year first"),
        (["19 Nov 08:00", "20 Nov 08:00"], "year is missing"),
        (["2023-11-19 7.5", "2023-11-19 9.5"], "line 2: cannot read"),
        (["2023-11-19 06:00-06:59", "2023-11-19 07:00-07:59"], "no UTC offset"),
        (["2023-11-19 08:00 09:00", "2023-11-19 10:00 11:00"], "neither the date nor the clock"),
        (["2023-11-19 08:00 AKST", "2023-11-19 10:00 AKDT"], "line 3: .* needs its timezone"),
        (["0815", "1930"], "Add a date column"),
    ],
)
def test_doubts_are_refused_with_their_cause(read, times, message):
    with pytest.raises(ValueError, match=message):
        minutes(read, times)


def test_dayfirst_settles_the_year_too_but_never_swaps(read):
    times = ["23/11/19 08:00", "23/11/20 08:00"]
    assert minutes(read, times, dayfirst=True) == (datetime(2019, 11, 23, 8), [366 * 1440])
    assert minutes(read, ["2024-03-04 8:00", "2024-03-05 8:00"], dayfirst=True)[1] == [1440]
    with pytest.raises(ValueError, match="no such month"):
        minutes(read, times, dayfirst=False)


@pytest.mark.parametrize(
    ("times", "timezone"),
    [
        (["02:50+02:00", "02:10+01:00", "03:00+01:00"], None),
        (["02:50 CEST", "02:10 CET", "03:00 CET"], None),
        (["02:50", "02:10", "03:00"], "Europe/Vienna"),
        (["00:50Z", "01:10Z", "02:00Z"], "Europe/Vienna"),
    ],
)
def test_the_hour_that_autumn_repeats(read, times, timezone):
    found = minutes(read, [f"2024-10-27 {time}" for time in times], timezone=timezone)
    assert found == (np.datetime64("2024-10-27T02:50"), [20, 50])
