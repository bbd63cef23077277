import json

import pytest

from scoutgym.envs.sonar.real.drivers import body_from_file, driver_class, robot_settings
from scoutgym.robot.arduino.settings import ArduinoSettings, Sonar
from scoutgym.robot.pioneer.driver import Pioneer
from scoutgym.robot.presets import BODIES

CLEAN = """\
wheel_diameter: 0.065
track: 0.2
ticks_per_turn: 1320
radius: 0.15
sonars:
  - {pin: 8, forward: 0.1}
  - {pin: 7, bearing_degrees: -90}
bumpers: [11]
"""
SONARS = (Sonar(8, 0.1), Sonar(7, bearing_degrees=-90))
EXPECTED = ArduinoSettings(0.065, 0.2, 1320, 0.15, SONARS, (11,))
MAPPING = {"wheel_diameter": 0.065, "track": 0.2, "ticks_per_turn": 1320, "radius": 0.15}
MAPPING |= {"sonars": [{"pin": 8, "forward": 0.1}, SONARS[1]], "bumpers": [11]}


@pytest.fixture
def read(tmp_path):
    def read(text, driver="arduino"):
        (tmp_path / "robot.yaml").write_text(text, newline="")
        return robot_settings(driver, tmp_path / "robot.yaml")

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff# My robot\r\n\r\n" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("wheel_diameter", "Wheel Diameter").replace("pin", "PIN"),
        CLEAN.replace("0.065", "65e-3").replace("pin: 8", "pin: '08'").replace("[11]", "11.0"),
        CLEAN + "speed:\n",
        json.dumps(MAPPING, default=vars),
    ],
)
def test_a_file_as_people_type_it(read, text):
    assert read(text) == EXPECTED


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.2\n", "200\n", "line 2: track must be .* metres"),
        ("0.2\n", "0,2\n", "line 2: .* decimal point"),
        ("0.2\n", "20 cm\n", "line 2: .* no unit"),
        ("track", "trak", "line 2: .* Did you mean 'track'"),
        ("track: 0.2\n", "", "needs a value for 'track'"),
        ("pin: 7", "pin: 7.5", "line 7: pin must be a whole number"),
        ("pin: 7", "pin: A0", "line 7: .*A0 is 14"),
        ("bearing_degrees", "bearing", "line 7: .* Did you mean 'bearing_degrees'"),
        ("pin: 7, ", "", "line 7: .* needs a value for 'pin'"),
        ("pin: 7", "pin: 7, Pin: 6", "line 7: 'pin' appears twice"),
        ("[11]", "&pins [*pins]", "line 8: .* too many values"),
        ("[11]", "[11, x]", "line 8: an item of bumpers must be a whole number"),
        ("[11]", "[11]\nreports_no_echo: maybe", "line 9: .* true or false"),
        ("0.15", "nan", "line 4: radius must be"),
        ("pin: 7", "pin: 1", "line 7: .* from 2 to 69"),
    ],
)
def test_a_mistake_is_named_with_its_line(read, old, new, message):
    with pytest.raises(ValueError, match=message):
        read(CLEAN.replace(old, new))


def test_a_mapping_will_do():
    assert robot_settings("arduino", MAPPING) == EXPECTED
    with pytest.raises(TypeError, match="Did you mean 'speed'"):
        robot_settings("pioneer", {"sped": 0.2})
    with pytest.raises(ValueError, match="need wheel_diameter"):
        robot_settings("arduino", {})
    with pytest.raises(ValueError, match="True or False"):
        robot_settings("pioneer", {"bumpers": "false"})


def test_a_file_gives_the_body_to_train_on(read, tmp_path):
    read(CLEAN)
    assert body_from_file(tmp_path / "robot.yaml") == EXPECTED.body()
    assert not read("Model: Amigo-SH\nbumpers: No\n", "pioneer").bumpers
    assert body_from_file(tmp_path / "robot.yaml") == BODIES["amigobot"]


def test_drivers_by_name_or_by_class():
    assert driver_class("scoutgym.robot.pioneer.driver:Pioneer") is driver_class(Pioneer) is Pioneer
    for wrong in ("pionner", "json:dumps", "json:Nothing", 3):
        with pytest.raises(ValueError, match="pioneer, arduino"):
            driver_class(wrong)
