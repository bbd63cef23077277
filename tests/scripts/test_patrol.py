"""`scoutgym patrol` in a process of its own, on the wall clock."""

import os
import random
import subprocess
import sys
import time

import pytest

from scoutgym.scripts.cli import main

PROGRAM = [sys.executable, "-c", "from scoutgym.scripts.cli import main; main()"]


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code, "".join(capsys.readouterr())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--hours", "9am-5pm"], "09:00-17:00"),
        (["--signal", "door"], "an input's number"),
        (["--dwel", "1"], "Did you mean 'dwell'"),
        (["--start", "attic"], "Unknown start node"),
    ],
)
def test_bad_options_are_refused_before_the_port_is_opened(capsys, tmp_path, options, words):
    site = tmp_path / "site.yaml"
    run(capsys, "site", "home", "--out", site)
    files = "--port", tmp_path / "none", "--site", site, "--log", tmp_path / "visits.csv"
    code, text = run(capsys, "patrol", *files, *options)
    assert code == 2 and words in text


@pytest.mark.skipif(os.environ.get("SCOUTGYM_TRIALS") != "full", reason="takes minutes")
@pytest.mark.parametrize(("driver", "speed"), [("pioneer", 15), ("arduino", 10)])
def test_kills_lose_no_visit_and_leave_no_robot_moving(capsys, tmp_path, driver, speed):
    site, log, trace = (tmp_path / name for name in ("site.yaml", "visits.csv", "trace.csv"))
    run(capsys, "site", "home", "--body", driver, "--out", site)

    def start(*arguments):
        words = [*PROGRAM, *map(str, arguments), "--driver", driver]
        return subprocess.Popen(words, stdout=subprocess.PIPE, text=True)

    def last_traced():
        return trace.read_text().splitlines()[-1]

    rng, printed, moving = random.Random(0), [], 0
    with start("emulate", "--world", "home", "--speed", speed, "--trace", trace) as emulator:
        try:
            files = "--port", emulator.stdout.readline().strip(), "--site", site, "--log", log
            for kill in range(21):
                with start("patrol", *files, "--dwell", 0, "--headless") as patrol:
                    assert "on patrol" in patrol.stdout.readline()
                    if kill % 5 == 0:
                        printed.append(patrol.stdout.readline())
                        assert printed[-1].endswith(("nobody\n", "met someone\n")), "it carries on"
                    time.sleep(rng.uniform(0, 8))
                    moving += last_traced().endswith(",1")
                    patrol.kill()
                    printed += patrol.stdout.readlines()
                time.sleep(1)
                assert last_traced().endswith(",0")
        finally:
            emulator.kill()
    print(f"{len(printed)} visits, {moving} kills in motion")
    assert all(f"{line[4:12]},{line[14:].split(':')[0]}," in log.read_text() for line in printed)
