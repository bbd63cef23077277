import math
from itertools import cycle, islice

import gymnasium as gym
import numpy as np
import pytest

from scoutgym.envs.sonar.observation import observed_pose, to_action
from scoutgym.envs.sonar.worlds import FREE, WALL, FloorPlan
from scoutgym.policies import make_policy

STILL, AHEAD = to_action(0, 0), to_action(0, 1)
ROOM = FloorPlan(np.zeros((100, 120), np.uint8), 0.1)
CONDITIONS = [
    {},
    {"reward": "coverage"},
    {"half_life": 10},
    {"people": 8},
    {"odometry": "drift"},
    {"people": 8, "half_life": 10, "odometry": "drift", "position_control": True},
]


def make(**keywords):
    return gym.make("scoutgym/SonarExplore-v0", **keywords).unwrapped


def dp_return(env, seed, waits=lambda *_: 0):
    """`waits` gives the steps to stand still after a move, from the coverage before and after."""
    policy, (observation, info) = make_policy("dp", env), env.reset(seed=seed)
    total, standing = 0, 0
    while True:
        before, action = info["coverage"], STILL if standing else policy.act(observation)
        observation, reward, terminated, truncated, info = env.step(action)
        total, standing = (
            total + reward,
            standing - 1 if standing else waits(before, info["coverage"]),
        )
        if terminated or truncated:
            return total, terminated


def test_a_step_turns_drives_and_keeps_time():
    env = make(world=ROOM)
    env.reset(options={"start": (3, 4, math.pi / 2)})
    observation, reward, _, _, info = env.step(np.array([-0.5, 0], np.float32))
    assert info["true_pose"] == pytest.approx([3.5, 4, 0], abs=1e-6)
    assert observed_pose(observation) == pytest.approx((0, -0.5, -math.pi / 2), abs=1e-6)
    assert (info["distance"], info["time"]) == pytest.approx((0.5, 3))
    assert reward == pytest.approx(sum(v for key, v in info.items() if key.startswith("reward_")))


def test_it_stops_at_contact_and_feels_it():
    env = make(world=ROOM)
    env.reset(options={"start": (11.5, 5, 0)})
    observation, _, _, _, info = env.step(AHEAD)
    assert (observation["collision"], info["collisions"], info["reward_collision"]) == (1, 1, -0.25)
    assert info["true_pose"][0] == pytest.approx(11.8, abs=1e-3)
    assert env.step(to_action(math.pi, 1))[0]["collision"] == 0


@pytest.mark.parametrize("heading", [0, 1, -2.5])
def test_the_map_observation_is_the_map_with_the_heading_up(heading):
    env = make(world="lab")
    env.reset(seed=1)
    for _ in range(4):
        observation, *_ = env.step(to_action(heading, 0.5))
    x, y, facing = observed_pose(observation)
    down, across = np.indices((48, 48))
    points = complex(x, y) + np.exp(1j * facing) * ((23.5 - down) + 1j * (23.5 - across)) * 0.2032
    cells = tuple(np.array([env.map.cell(p.real, p.imag) for p in points.flat]).T)
    expected = np.array([env.map.model[cells], (env.map.confidence[cells] / 3).clip(max=1)]) * 255
    assert (np.abs(observation["map"].reshape(2, -1) - expected) < 1.5).mean() > 0.995


def test_a_loaded_map_keeps_its_own_frame():
    env = make(world=FloorPlan(ROOM.cells, 0.1, origin=(5, -3, math.pi / 2)))
    observation, info = env.reset(seed=0, options={"start": (4, 0, 0)})
    assert info["true_pose"] == pytest.approx([4, 0, 0], abs=1e-9)
    assert observation["sonar"][0] * 3.2 == pytest.approx(1, abs=0.02)


def test_reset_draws_a_new_building_unless_told_to_keep_it():
    env = make()
    first, plan = env.reset(seed=0)[1], env.plan
    again = env.reset(options={"keep_world": True})[1]
    assert env.plan is plan
    assert not np.allclose(first["true_pose"], again["true_pose"])
    env.reset()
    assert env.plan is not plan


@pytest.mark.parametrize(("side", "steps"), [(100, 300), (200, 1200)])
def test_truncation_follows_the_floors_area(side, steps):
    env = make(world=np.zeros((side, side), np.uint8))
    env.reset(seed=0)
    assert next(n for n in range(1, 2000) if env.step(STILL)[3]) == pytest.approx(steps, abs=1)


def test_coverage_counts_only_the_floor_that_can_be_reached():
    cells = np.zeros((30, 100), np.uint8)
    cells[:, 30] = WALL
    cells[14:17, 30] = FREE  # too narrow to pass
    env = make(world=cells)
    assert env.reset(options={"start": (1.5, 1.5, 0)})[1]["coverage"] > 0.99
    assert env.step(STILL)[2]


def test_the_coverage_reward_pays_for_true_coverage():
    env = make(world=ROOM, reward="coverage")
    before = env.reset(options={"start": (3, 4, 0)})[1]["coverage"]
    info = env.step(AHEAD)[4]
    assert info["reward_gain"] == pytest.approx(0.1 * 120 * (info["coverage"] - before), rel=0.01)


@pytest.mark.parametrize("keywords", CONDITIONS, ids=str)
@pytest.mark.parametrize(
    "routine",
    [[STILL], [to_action(0.4, 0)], [to_action(math.pi, 0.6)]],
    ids=["stand", "spin", "pace"],
)
def test_idling_earns_next_to_nothing(keywords, routine):
    env = make(**keywords)
    for seed in range(3):
        env.reset(seed=seed)
        steps = [env.step(action) for action in islice(cycle(routine), 300)]
        assert sum(info["reward_gain"] for *_, info in steps) < 0.2 * 30  # an office pays 30
        assert sum(reward for _, reward, *_ in steps[50:]) < 0


@pytest.mark.parametrize("keywords", CONDITIONS, ids=str)
def test_dp_scores_less_when_it_dawdles_or_puts_off_finishing(keywords):
    env = make(world="home", coverage_goal=0.7, max_steps=2000, **keywords)

    def mean_return(waits):
        return np.mean([dp_return(env, seed, waits)[0] for seed in range(3)])

    def put_off(before, after):
        return 300 * (before < 0.6 <= after)

    prompt = mean_return(lambda *_: 0)
    assert prompt > mean_return(lambda *_: 6)
    assert prompt > mean_return(put_off)


def test_finishing_pays_out_the_rest_of_the_floor():
    env = make(world=ROOM, coverage_goal=0.5, time_cost=0, collision_cost=0)
    total, finished = dp_return(env, 0)
    assert env.step(STILL)[4]["reward_finish"] == 0
    env.reset(seed=0)
    first_scan = 0.1 * env.belief_view.gain
    assert finished
    assert total + first_scan == pytest.approx(0.1 * 120, rel=0.01)


def test_drift_has_the_stated_size_and_only_the_truth_shows_it():
    env, errors = make(world=ROOM, odometry="drift"), []
    for seed in range(300):
        env.reset(seed=seed, options={"start": (6, 5, 0)})
        observation, *_, info = env.step(to_action(math.pi / 2, 1))
        assert observed_pose(observation) == pytest.approx((0, 1, math.pi / 2), abs=1e-5)
        assert info["pose_error"] == pytest.approx(
            math.dist(info["true_pose"][:2], (6, 6)), abs=1e-5
        )
        errors.append((info["distance"] - 1, math.degrees(info["true_pose"][2]) - 90))
    assert np.std(errors, axis=0) == pytest.approx([0.03, math.hypot(1.8, 0.5)], rel=0.15)


def test_people_echo_block_and_keep_off_walls():
    env = make(world=ROOM, people=1)
    env.reset(seed=0, options={"start": (6, 5, 0)})
    walkers, robot = env.simulation.scene.discs[:, :3], env.simulation.pose
    walkers[0] = robot[0] + 0.6, robot[1], math.pi  # it faces the robot, so it waits
    observation, *_, info = env.step(AHEAD)
    assert observation["collision"] == 1
    assert info["distance"] == pytest.approx(0.6 - 0.38, abs=1e-3)
    assert observation["sonar"][0] * 3.2 == pytest.approx(0.2, abs=0.01)
    track = []
    for _ in range(200):
        env.step(STILL)
        track.append(env.simulation.building.to_world(tuple(walkers[0]))[:2])
    assert (np.ptp(track, axis=0) > 4).all()
    assert (np.abs(np.array(track) - (6, 5)) < (6 - 0.17, 5 - 0.17)).all()


def test_the_reflex_prevents_most_collisions():
    actions, totals = np.random.default_rng(0).uniform(-1, 1, (600, 2)), {}
    for reflex in (False, True):
        env = make(reflex=reflex, people=5)
        env.reset(seed=0)
        totals[reflex] = [env.step(action)[4] for action in actions][-1]
    assert totals[True]["collisions"] < totals[False]["collisions"] / 5
    assert totals[True]["distance"] > totals[False]["distance"] / 2


@pytest.mark.parametrize("name", ["dp", "frontier", "lookahead"])
def test_a_door_that_has_opened_is_found(name):
    cells = np.zeros((40, 90), np.uint8)
    cells[:, 40] = WALL
    env = make(world=cells, half_life=30, max_steps=1000)
    policy, (observation, _) = (
        make_policy(name, env),
        env.reset(seed=0, options={"start": (2, 2, 0)}),
    )
    for _ in range(100):
        observation, *_ = env.step(policy.act(observation))
    cells[15:25, 40] = FREE
    env.change_plan(FloorPlan(cells, 0.1))
    for _ in range(400):
        observation, *_, info = env.step(policy.act(observation))
        if info["true_pose"][0] > 5:
            break
    assert info["true_pose"][0] > 5
    assert 0.5 < info["coverage"] <= 1


def test_a_door_shut_in_place_and_reopened_forgets_nothing():
    cells = np.zeros((40, 90), np.uint8)
    cells[:, 40] = WALL
    cells[15:25, 40] = FREE
    env = make(world=cells)
    before = env.reset(options={"start": (3.2, 2, 0)})[1]["coverage"]
    env.plan.cells[:, 40] = WALL
    env.change_plan(env.plan)
    observation, *_, shut = env.step(STILL)
    assert observation["sonar"][0] * 3.2 == pytest.approx(0.8, abs=0.01)
    assert shut["coverage"] > before + 0.2
    env.step(to_action(math.pi, 0))
    env.plan.cells[15:25, 40] = FREE
    env.change_plan(env.plan)
    assert env.step(STILL)[4]["coverage"] == pytest.approx(before, abs=0.003)
    env.plan.cells[:, 40] = WALL
    env.change_plan(env.plan)
    assert env.reset(options={"start": (3.2, 2, 0)})[1]["coverage"] == before


@pytest.mark.parametrize("as_generator", [False, True])
def test_a_world_that_is_edited_in_place_is_read_again(as_generator):
    plan = FloorPlan(ROOM.cells, 0.1)
    env = make(world=(lambda rng: plan) if as_generator else plan)
    assert env.reset(seed=0, options={"start": (3, 4, 0)})[0]["sonar"][0] == 1
    plan.cells[:, 40] = WALL
    sonar = env.reset(seed=0, options={"start": (3, 4, 0)})[0]["sonar"]
    assert sonar[0] * 3.2 == pytest.approx(1, abs=0.01)


def test_a_changed_plan_may_wall_off_the_rim_but_not_move_or_bury_the_robot():
    env = make(world=ROOM)
    env.reset(options={"start": (3, 4, 0)})
    buried = np.indices((100, 120))[1] < 60
    for wrong in (FloorPlan(ROOM.cells, 0.05), FloorPlan(buried, 0.1)):
        with pytest.raises(ValueError, match="The changed plan must"):
            env.change_plan(wrong)
    env.plan.cells[:, 38:] = WALL
    env.change_plan(env.plan)
    assert env.step(AHEAD)[4]["true_pose"][0] == pytest.approx(3.6, abs=1e-3)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"wrold": "lab"}, "Did you mean 'world'"),
        ({"world": "ofice"}, "Did you mean 'office'"),
        ({"odometry": "noisy"}, "exact, drift"),
        ({"reward": "area"}, "confidence, coverage"),
        ({"body": "hero"}, "columbus, "),
        ({"mapper": "grid"}, "networks, log-odds"),
        ({"coverage_goal": 95}, "coverage_goal must be a number from 0.01 to 1"),
        ({"people": 2.5}, "people must be a whole number"),
        ({"position_control": "no"}, "must be True or False"),
        ({"radius": -1}, "radius"),
        ({"world": np.zeros((3, 3), np.uint8)}, "no room for a robot"),
    ],
)
def test_bad_keywords_are_explained(keywords, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make(**keywords)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strat": (1, 1, 0)}, "Did you mean 'start'"),
        ({"start": (1, 1)}, "x, y, heading"),
        ({"start": (1, math.nan, 0)}, "x, y, heading"),
        ({"start": (0.1, 1, 0)}, "does not fit"),
        ({"start": (1e30, 1, 0)}, "does not fit"),
    ],
)
def test_bad_options_are_explained_and_lose_nothing(options, message):
    env = make(world=ROOM)
    env.reset(options={"start": (3, 4, 0)})
    with pytest.raises(ValueError, match=message):
        env.reset(options=options)
    assert env.step(AHEAD)[4]["true_pose"] == pytest.approx([4, 4, 0])
