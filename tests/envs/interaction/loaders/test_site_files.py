import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.interaction.loaders.site_files import read_site
from scoutgym.envs.interaction.sites import CARE_SITE

SITE = """\
start: no
nodes:
  007: {x: 0, y: 0, tags: [desk]}
  no: {x: 3, y: 4, tags: desk}
  Café_2: {x: 3, y: 10}
  stray: {x: 9, y: 9}
edges:
  - [007, café_2, 100]
  - {from: Café_2, to: no, minutes: 0.5}
  - {from: no, to: 007, one_way: true}
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "site.yaml").write_text(text, encoding="utf-8")
        return tmp_path / "site.yaml"

    return write


def test_our_format(write, caplog):
    site = read_site(write(SITE), speed=0.5)
    assert (site.names, site.start, site.left_out) == (("007", "no", "Café_2"), 1, ("stray",))
    assert site.seconds.tolist() == [[0, 130, 100], [10, 0, 30], [40, 30, 0]]
    assert "without edges: stray" in caplog.text


def test_trips_pass_through_nodes_without_the_tag(write):
    env = gym.make("scoutgym/HomeInteraction-v0", site=write(SITE), tag="Desk", days=1)
    env.reset(seed=0)
    assert env.unwrapped.site.names == ("007", "no")
    assert [env.step(node)[4]["minutes"] for node in (0, 0, 1)] == [1 + 3, 4 + 3, 7 + 3 + 3]


def test_a_list_of_names_is_a_complete_graph(write):
    site = read_site(write("nodes: [a, 1.50, on]"))
    assert (site.names, site.seconds) == (("a", "1.50", "on"), None)


def test_an_edge_may_take_no_time(write):
    assert read_site(write("nodes: [a, b]\nedges: [[a, b, 0]]")).seconds.tolist() == [[0, 0]] * 2


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("café_2, 100", "cafe_2, 100", "line 8: Unknown node 'cafe_2'. Did you mean 'Café_2'"),
        ("100", "-100", "line 8: a travel time cannot be negative"),
        ("100", "1e9", "limit is a day"),
        ("  - [007, café_2, 100]\n", "", "line 3: '007' cannot be reached"),
        ("stray:", "NO:", "line 6: there is already a node"),
        ("stray:", "outside:", "line 6: 'outside' means away"),
        ("minutes", "time", "line 9: Unknown key 'time'"),
        ("x: 0, y: 0, ", "", "line 10: give this edge seconds"),
        ("start: no", "start: stray", "line 1: the start node"),
        ("start: no", "version: 3", "Upgrade scoutgym"),
    ],
)
def test_errors_name_the_line_or_the_node(write, old, new, message):
    with pytest.raises(ValueError, match=message):
        read_site(write(SITE.replace(old, new)))


def test_tags(write):
    with pytest.raises(ValueError, match="Did you mean 'desk'"):
        read_site(write(SITE), tag="dsk")
    with pytest.raises(ValueError, match="'stray' cannot be reached"):
        read_site(write(SITE.replace("y: 9", "y: 9, tag: desk")), tag="desk")


def test_the_built_in_care_site_is_the_real_one(data):
    path = data("sites/aaf_deployment.yaml")
    site = read_site(path, tag="InfoTerminal")
    assert site.names == CARE_SITE.names
    assert (np.ceil(site.seconds) == CARE_SITE.seconds).all()
    assert round(np.median(site.seconds[site.seconds > 0])) == 134
    assert len(read_site(path).names) == 91 - 6


def test_tmap2(data):
    site = read_site(data("sites/network_autogen.tmap2.yaml"))
    straight = np.linalg.norm(site.positions[:, None] - site.positions, axis=2) / 0.3
    assert len(site.names) == 190
    assert (site.seconds >= straight - 1e-9).all()
    assert np.isclose(site.seconds, straight).sum() >= 190 + 437
