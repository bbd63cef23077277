import json
import subprocess
import sys

import pytest
from PIL import Image

from scoutgym.envs.interaction.sites import CARE_SITE
from scoutgym.policies import Scheduler
from scoutgym.scripts.cli import main
from scoutgym.scripts.schedule import answer


def test_what_it_has_answered_survives_a_kill(tmp_path, capsys):
    arguments = ["schedule", "--site", "care-site", "--log", str(tmp_path / "visits.csv")]
    command = [sys.executable, "-c", "from scoutgym.scripts.cli import main; main()", *arguments]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as child:
        node = "Lift2"
        for minute in range(10, 30):
            request = {"time": f"2024-03-14T09:{minute}+01:00", "node": node, "met": minute % 2}
            child.stdin.write(json.dumps(request).encode() + b"\n")
            child.stdin.flush()
            node = json.loads(child.stdout.readline())["next"]
            assert node in CARE_SITE.names
        with pytest.raises(ValueError, match="Another scheduler"):
            Scheduler("care-site", tmp_path / "visits.csv")
        main_plan = [*arguments, "--plan", "--time", "2024-03-15T09:00", "--hours", "8"]
        with pytest.raises(SystemExit, match="0"):
            main([*main_plan, "--out", str(tmp_path / "plan.png")])
        child.kill()
    assert "Fri 16:00" in capsys.readouterr().out
    assert Image.open(tmp_path / "plan.png").width > 1000
    with Scheduler("care-site", tmp_path / "visits.csv") as scheduler:
        assert len(scheduler._visits) == 20


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"hall", "not JSON"),
        (b"[]", "JSON object"),
        (b'{"nod": "bath"}', "Did you mean 'node'"),
        (b'{"node": "bath"}', "both node and met"),
        (b'{"node": "bath", "met": "no"}', "met must be"),
        (b'{"time": "noon"}', "Cannot read the time"),
        (b'{"time": 1710406800000}', "Unix seconds"),
        (b'{"at": ["bath"]}', "Unknown node"),
    ],
)
def test_a_bad_line_gets_an_error(line, message):
    reply = answer(Scheduler("home", policy="random"), line)
    assert list(reply) == ["error"]
    assert message in reply["error"]
