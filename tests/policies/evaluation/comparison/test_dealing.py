from collections import Counter
from functools import partial
from pathlib import Path

import gymnasium as gym
import numpy as np
import pandas as pd
import pytest
from scipy.stats import gmean

from scoutgym.policies import compare, load_results, run_episode
from scoutgym.policies.env_registry import make_env
from scoutgym.policies.evaluation.comparison import run, suite
from scoutgym.scripts.cli import main


@pytest.fixture
def short(monkeypatch):
    monkeypatch.setattr(run, "write_report", lambda results: None)
    Path("maps").mkdir()
    for width, name in enumerate(("a", "b", "=c"), 40):
        np.save(f"maps/{name}.npy", np.zeros((30, width), bool))
    return partial(compare, policies="random", max_steps=3, jobs=1, quiet=True)


def test_plans_are_dealt_evenly_and_named_in_every_row(short):
    results = short(world=["maps", "lab"], area=40, seed=6, out="out")
    episodes = results.episodes()
    assert Counter(episodes.world) == dict.fromkeys(("=c", "a", "b", "lab"), 3)
    assert set(pd.read_csv("out/results.csv").world) == {"'=c", "a", "b", "lab"}
    means = results.by_plan().set_index("world")
    assert means.distance["b"] == pytest.approx(episodes.query("world == 'b'").distance.mean())
    row = episodes.query("world == 'b'").iloc[0]
    for env in (
        gym.make("scoutgym/SonarExplore-v0", world="maps/b.npy", max_steps=3),
        make_env("SonarExplore-v0", world=["maps", "lab"], max_steps=3),
    ):
        assert run_episode(env, "random", int(row.seed)).metrics["distance"] == row.distance


@pytest.mark.parametrize("world", ["maps", "maps/*.npy"])
@pytest.mark.parametrize("file", ["b", "new"])
def test_a_changed_set_never_reuses_results(short, played, world, file):
    for episodes in (2, 3):
        short(world=world, episodes=episodes, out="out")
    assert len(played) == 3
    np.save(f"maps/{file}.npy", np.zeros((50, 50), bool))
    with pytest.raises(FileExistsError, match=r"the plans in maps.* has changed"):
        short(world=world, episodes=3, out="out")


def test_the_command_takes_several_worlds_and_a_glob_that_the_shell_expanded(short, capsys):
    worlds = "--world lab --world maps/a.npy maps/b.npy --max-steps 2 --people 0,1"
    with pytest.raises(SystemExit, match="0"):
        main(f"compare --policy random --episodes 4 --jobs 1 --out out {worlds}".split())
    assert list(load_results("out").episodes().world) == ["lab", "a", "b", "lab"]
    shown = capsys.readouterr()
    assert "on each plan" in shown.out
    assert "each of the 3 plans equally often" in shown.err


def test_the_suite_holds_each_test_plan_and_every_shipped_policy():
    from scoutgym.envs.sonar.worlds.catalogue import listing
    from scoutgym.policies.registry import POLICIES

    real = suite.load_suite("real")
    tests = [(name.partition("/")[0], listing()[name]) for name in real.keywords["world"]]
    assert set(real.plans) == {f"{group}/{plan}" for group, plans in tests for plan in plans}
    assert real.baselines.keys() == POLICIES["explore"].keys()
    assert {len(each["seconds"]) for each in real.baselines.values()} == {len(real.reference)}
    with pytest.raises(ValueError, match="leave out seed and people"):
        compare(suite="real", seed=0, people=2)


def test_a_score_is_a_geometric_mean_in_which_plans_and_sets_count_alike():
    real, rng = suite.load_suite("real"), np.random.default_rng(0)
    runs = pd.DataFrame({"plan": real.plans, "ratio": rng.lognormal(size=len(real.plans))})
    runs["set"] = runs.plan.str.partition("/")[0] + "/test"
    finished = np.ones(len(runs))
    score = real.score(
        suite.SuiteRuns(runs.ratio.to_numpy() * real.reference, finished, False, False)
    )
    expected = runs.groupby(["set", "plan"]).ratio.agg(gmean).groupby("set").agg(gmean)
    for name, ratio in [*expected.items(), ("overall", gmean(expected))]:
        assert score[name].low < score[name].mean == pytest.approx(ratio)
        assert score[name].high > ratio


def test_a_users_policy_stands_beside_the_stored_baselines(data, monkeypatch, capsys):
    for name in ("kth", "ipa", "houseexpo"):
        data(f"plans/{name}")
    real = suite.load_suite("real")
    homes = [run for run in real.sets["houseexpo/test"] if real.reference[run] < 400][:2]
    missing = run._run_missing
    monkeypatch.setattr(
        run,
        "_run_missing",
        lambda jobs, seeds, *rest: missing(jobs, [seeds[n] for n in homes], *rest),
    )
    results = compare(policies={"mine": "frontier"}, suite="real", jobs=1, figures="paper")
    assert list(results.episodes().world) == [real.plans[number] for number in homes]
    scores = results.scores().query("set == 'houseexpo/test'").set_index("policy")
    assert 0.6 < scores.score["mine"] < 1.5
    assert scores.score["tour"] < 0.6
    assert scores.finished["random"] == 0 < 0.9 < scores.finished["dp"]
    assert "tour (oracle, stored)" in capsys.readouterr().out
    assert "mine" in Path("paper/scores.tex").read_text()
