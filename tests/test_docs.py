import json
import re
import textwrap
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.emulated import make_emulator
from scoutgym.policies import run_episode
from scoutgym.robot.emulation.line import Faults, Line
from scoutgym.robot.emulation.server import LockstepLink

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
PORT = re.compile(r'"(/dev/|COM\d|socket://|rfc2217://)[^"]*"')


def text_of(page):
    return page.read_text(encoding="utf-8")


def examples(language):
    """Each fenced block of every page, those inside lists included."""
    return [
        pytest.param(textwrap.dedent(code), id=f"{page.stem}-{number}")
        for page in PAGES
        for number, code in enumerate(
            re.findall(rf"```{language}\n(.*?)```", text_of(page), re.DOTALL), 1
        )
    ]


def emulated_port(driver):
    return LockstepLink(Line(make_emulator(driver, "lab"), Faults(), seed=0))


@pytest.mark.parametrize("example", examples("python"))
def test_an_example_runs_by_itself(example, tmp_path, monkeypatch, data):
    """It runs as written, but for a robot's port: an emulator on a pseudo-terminal stands in."""
    for name in re.findall(r'"(kth|ipa|houseexpo)/', example):
        data(f"plans/{name}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    driver = "arduino" if re.search(r'(?m)^[^#\n]*driver="arduino"', example) else "pioneer"
    code = PORT.sub(f"emulated_port({driver!r})", example)
    exec(code, {"__name__": "example", "emulated_port": emulated_port})


def test_the_notebook_draws_its_three_figures(monkeypatch):
    from matplotlib import pyplot

    pyplot.switch_backend("agg")
    monkeypatch.setattr(pyplot, "show", lambda: pyplot.gcf().canvas.draw())
    cells, names = json.loads(text_of(ROOT / "docs/beliefs.ipynb"))["cells"], {}
    for cell in (cell for cell in cells if cell["cell_type"] == "code"):
        exec("".join(cell["source"]), names)
    assert len(pyplot.get_fignums()) == 3
    assert np.corrcoef(names["forecast"].ravel(), names["truth"].ravel())[0, 1] > 0.3
    pyplot.close("all")


def test_only_the_recipe_for_slurm_is_not_run():
    (untried,) = (each.values[0] for each in examples("py"))
    assert "SLURMCluster" in untried
    compile(untried, "the recipe", "exec")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text_of(page)):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", text_of(target), re.MULTILINE)
            slugs = [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
            assert anchor in slugs, f"{path}#{anchor}"


def test_the_readme_lists_every_page():
    assert [p.name for p in PAGES[1:] if f"docs/{p.name}" not in text_of(PAGES[0])] == []


@pytest.mark.parametrize("example", examples("csv"))
def test_an_example_log_loads(example, tmp_path):
    (log := tmp_path / "log.csv").write_text(example, encoding="utf-8")
    env = gym.make("scoutgym/HomeInteraction-v0", presence=log)
    assert run_episode(env, "oracle", seed=0).metrics["interactions"] > 0


def test_the_example_site_and_robot_load(tmp_path):
    for example in examples("yaml"):
        (tmp_path / f"{example.id}.yaml").write_text(example.values[0], encoding="utf-8")
    env = gym.make("scoutgym/CareSiteInteraction-v0", site=tmp_path / "own-data-1.yaml")
    assert env.unwrapped.site.seconds[0, 2] == 100 + 90
    written, emulated = (
        gym.make("scoutgym/SonarExplore-v0", body=body).unwrapped.body
        for body in (tmp_path / "real-robot-1.yaml", "arduino")
    )
    assert written == emulated
