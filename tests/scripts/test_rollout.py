"""The two commands, each in a process of its own, on the wall clock."""

import os
import random
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.robot.emulation.line import Line
from scoutgym.robot.emulation.ports import TerminalPort
from scoutgym.robot.emulation.server import LockstepLink, Server
from scoutgym.scripts.cli import main
from scoutgym.wrappers.rollout import replay

KILLS = 15 if os.environ.get("SCOUTGYM_TRIALS") == "full" else 0


@contextmanager
def command(*arguments, stdout=subprocess.PIPE):
    program = [sys.executable, "-c", "from scoutgym.scripts.cli import main; main()"]
    with subprocess.Popen([*program, *map(str, arguments)], stdout=stdout, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as exit_info:
        main(list(map(str, arguments)))
    return exit_info.value.code, "".join(capsys.readouterr())


def test_check_roll_out_and_replay_against_the_emulator(capsys, tmp_path):
    trace, out = tmp_path / "trace.csv", tmp_path / "run"
    with command("emulate", "--world", "lab", "--speed", 20, "--trace", trace) as emulator:
        port = emulator.stdout.readline().strip()
        code, text = run(capsys, "rollout", "--port", port, "--check")
        assert (code, text.count("°")) == (0, 16)
        assert "p3dx-sh" in text and "12.6 V" in text
        assert len(trace.read_text().splitlines()) == 2, "it has not moved"

        code, text = run(capsys, "rollout", "--port", port, "--steps", 2, "--out", out)
        assert code == 0 and "Steps: 2." in text
        assert len(trace.read_text().splitlines()) > 10
        code, text = run(capsys, "rollout", "--port", port, "--out", out)
        assert code == 2 and "never overwritten" in text

        with gym.make("scoutgym/RealRobot-v0", port=port) as env:
            env.close()
            assert env.reset()[0]["measured"].any(), "reset connects again"
    assert run(capsys, "rollout", "--replay", out)[0] == 0
    assert (out / "replayed.pgm").read_bytes() == (out / "map.pgm").read_bytes()


@pytest.mark.parametrize(
    ("driver", "seed"),
    [(driver, seed) for driver in ("pioneer", "arduino") for seed in range(KILLS)]
    or [("arduino", 0)],
)
def test_a_killed_rollout_leaves_the_robot_to_stop_and_every_step_on_disk(tmp_path, driver, seed):
    device, log = make_emulator(driver, "lab", seed=seed), tmp_path / "log"
    options = ["--driver", driver, "--policy", "random", "--out", tmp_path / "run"]
    with (
        closing(Server(Line(device), TerminalPort())) as server,
        log.open("w") as stdout,
        command("rollout", "--port", server.port.name, *options, stdout=stdout) as program,
    ):
        deadline, kill_at = time.monotonic() + 300, None
        for _ in server.serve(speed=20):
            assert program.poll() is None and time.monotonic() < deadline
            if kill_at is None and log.stat().st_size > 100:
                kill_at = device.now + random.Random(seed).uniform(0, 30 if KILLS else 3)
            if kill_at and device.now >= kill_at:
                break
        program.send_signal(signal.SIGKILL)
        program.wait()
        server.listen()
        # After the watchdog's two seconds, a Pioneer brakes for one and an Arduino robot coasts.
        server.advance(device.now + (3.05 if driver == "pioneer" else 2.3))
        assert not device.moving
    assert replay(tmp_path / "run").steps >= log.read_text().count("\nstep ") >= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("rollout", "--port"),
        ("rollout --port /dev/ttyNothing --check", "does not exist"),
        ("rollout --port loop:// --driver hero", "pioneer, arduino"),
        ("rollout --port loop:// --check --baud 1234", "baud must be"),
        ("rollout --replay nowhere", "steps.jsonl"),
        ("emulate --fault flop=0.1", "Did you mean 'flip'"),
        ("emulate --fault drop=2", "from 0 to 1"),
        ("emulate --speed 0", "--speed"),
        ("emulate --wrold lab", "Did you mean 'world'"),
    ],
)
def test_bad_input_gets_a_message(capsys, arguments, message):
    code, text = run(capsys, *arguments.split())
    assert code == 2 and message in text


def test_a_rollout_ends_when_nothing_is_left_to_explore(capsys, tmp_path, monkeypatch):
    make = gym.make
    for options, ended in (([], True), (["--keep-going"], False)):
        link = LockstepLink(Line(make_emulator("pioneer", np.zeros((20, 25)))))
        monkeypatch.setattr(gym, "make", lambda id, link=link, **k: make(id, **k | {"port": link}))
        out = tmp_path / str(ended)
        code, text = run(capsys, "rollout", "--port", "x", "--steps", 50, "--out", out, *options)
        assert code == 0
        assert ("Nothing is left to explore." in text) == ended != ("Steps: 50." in text)
