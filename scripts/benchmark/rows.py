"""What the benchmark measures, in groups. To time something new, add a row here."""

from collections.abc import Callable
from functools import partial as do

from ... import wrappers as wrapping
from ...envs.sonar.worlds import BUILDINGS, GENERATORS
from ...policies.registry import POLICIES
from . import samples
from .planning import full_plan, replanning, scipy_plan
from .sharing import side_by_side
from .timing import Row, Work
from .training import env_share
from .workloads import (
    command,
    deciding,
    first_step,
    importing,
    making,
    peak_memory,
    rendering,
    reporting,
    resetting,
    stepping,
    stepping_within,
    team_stepping,
    thinking,
    vector_memory,
    vector_stepping,
)
from .yardsticks import CARTPOLE, IR_SIM, IR_SIM_LIDAR, JAXNAV, JAXNAV_LIDAR

EXPLORE, NAVIGATE = "SonarExplore-v0", "SonarNavigate-v0"
LIDAR, TEAM = "LidarExplore-v0", "TeamExplore-v0"
HOME, CARE_SITE = "HomeInteraction-v0", "CareSiteInteraction-v0"
TASKS = {"explore": EXPLORE, "navigate": NAVIGATE, "home": HOME, "care-site": CARE_SITE}
LARGE = 46_450
"""The paper's 500,000 sq ft, in m²."""

OFFICE = Row("office", do(stepping, EXPLORE), target=30, yardstick=IR_SIM)
LIDAR_OFFICE = Row("lidar office", do(stepping, LIDAR), target=10, yardstick=IR_SIM)


def sonar() -> list[Row]:
    """Sonar envs: random steps, with resets"""
    targets = {"willow": 0.8, "intel-lab": 0.8}
    options = {
        "odometry=drift": {"odometry": "drift"},
        "reward=coverage": {"reward": "coverage"},
        "people=5": {"people": 5},
        "reflex=True": {"reflex": True},
        "mapper=log-odds": {"mapper": "log-odds"},
    }
    corrected = do(stepping, EXPLORE, odometry="drift", position_control=True)
    return [
        OFFICE,
        *(
            Row(name, do(stepping, EXPLORE, world=name), "steps/s", targets.get(name), OFFICE)
            for name in (*GENERATORS, *BUILDINGS)
            if name != "office"
        ),
        Row(
            "500,000 sq ft, no resets",
            lambda: stepping_within(EXPLORE, world=samples.building(LARGE)),
            yardstick=OFFICE,
        ),
        Row("navigating", do(stepping, NAVIGATE), yardstick=OFFICE),
        *(Row(name, do(stepping, EXPLORE, **on), yardstick=OFFICE) for name, on in options.items()),
        Row("body=pioneer", do(stepping, EXPLORE, body="pioneer"), target=0.75, yardstick=OFFICE),
        Row("position_control=True", corrected, target=2, yardstick=IR_SIM),
    ]


def lidar() -> list[Row]:
    """Lidar: random steps, with resets"""
    options = {
        "willow": {"world": "willow"},
        "1,080 rays to 30 m": {"rays": 1080, "max_range": 30},
        "position control": {"odometry": "drift", "position_control": True},
    }
    batch = do(vector_stepping, LIDAR, 256)
    return [
        LIDAR_OFFICE,
        Row("lidar office, like for like", do(stepping, LIDAR), yardstick=IR_SIM_LIDAR),
        *(
            Row(f"lidar, {name}", do(stepping, LIDAR, **on), yardstick=LIDAR_OFFICE)
            for name, on in options.items()
        ),
        Row("256 lidar offices", batch, yardstick=JAXNAV_LIDAR, wall=True, warm_up=False),
        Row("lidar: frontier", do(deciding, LIDAR, "frontier")),
    ]


def teams() -> list[Row]:
    """Teams: each robot's random steps in offices, with resets; and a policy's steps for four"""
    return [
        *(Row(f"{n} robots", do(team_stepping, n), target=0.8, yardstick=OFFICE) for n in (4, 32)),
        *(
            Row(
                f"{n} lidar robots",
                do(team_stepping, n, sensor="lidar"),
                "steps/s",
                0.8,
                LIDAR_OFFICE,
            )
            for n in (4, 32)
        ),
        *(Row(f"team: {name}", do(deciding, TEAM, name)) for name in ("assign", "frontier")),
    ]


def wrappers() -> list[Row]:
    """Wrappers: random steps in offices. A waypoint is several moves"""
    names = [name for name in wrapping.__all__ if not name.startswith("Vector")]
    options = {"TimeDiscount": {"half_life": 100}}

    def wrapped(name: str, **keywords: object) -> Work:
        return stepping(EXPLORE, do(getattr(wrapping, name), **options.get(name, {}), **keywords))

    return [
        *(Row(name, do(wrapped, name), yardstick=OFFICE) for name in names),
        Row(
            "Compact, utility=False",
            do(wrapped, "CompactObservation", utility=False),
            yardstick=OFFICE,
        ),
    ]


def interaction() -> list[Row]:
    """Interaction envs: random steps, with resets"""
    home = Row("home", do(stepping, HOME), target=0.5, yardstick=CARTPOLE)
    year = f"stepping({CARE_SITE!r}, site={str(samples.site(200))!r}, days=365)()"
    return [
        home,
        Row("care site", do(stepping, CARE_SITE), target=0.5, yardstick=CARTPOLE),
        Row("home, order=8", do(stepping, HOME, order=8), yardstick=home),
        Row("home, reward=mixture", do(stepping, HOME, reward="mixture"), yardstick=home),
        Row("100 nodes", do(stepping, CARE_SITE, site=samples.site(100)), yardstick=home),
        Row("a year on 200 nodes, peak", do(peak_memory, year), "MB", 500),
    ]


def vector() -> list[Row]:
    """Vector envs: random steps, with resets, on all cores unless stated"""
    batch, offices = do(Row, wall=True, warm_up=False), do(vector_stepping, EXPLORE)
    serial = batch("64 offices, 1 thread", do(offices, 64, threads=1), yardstick=IR_SIM)
    return [
        batch("64 offices, 2 threads", do(offices, 64, threads=2), target=1.7, yardstick=serial),
        batch("1,024 offices", do(offices, 1024), target=0.55, yardstick=JAXNAV),
        batch("1,024 homes", do(vector_stepping, HOME, 1024), target=15, yardstick=CARTPOLE),
        batch("1,024 care sites", do(vector_stepping, CARE_SITE, 1024), "steps/s", 15, CARTPOLE),
        Row("each office, at its peak", do(vector_memory, EXPLORE, 128), "MB", 0.4),
    ]


def policies() -> list[Row]:
    """Policies: whole episodes, env included"""
    targets = {(EXPLORE, "dp"): 1000, (EXPLORE, "lookahead"): 300}
    aruba = do(deciding, HOME, per_episode=True, presence="aruba")
    return [
        *(
            Row(f"{task}: {name}", do(deciding, env, name), "steps/s", targets.get((env, name)))
            for task, env in TASKS.items()
            for name in POLICIES[task]
        ),
        *(
            Row(f"all of Aruba: {name}", do(aruba, f"{name},utility=mixture"), "s", 3)
            for name in ("greedy", "monte-carlo")
        ),
    ]


def sharing() -> list[Row]:
    """Two processes side by side: the speed of each, against one alone"""
    return [
        Row(f"{task}: {name}", do(side_by_side, env, name), "×", 0.8)
        for task, env in TASKS.items()
        for name in POLICIES[task]
    ]


def planning() -> list[Row]:
    """Planning: on 2150 × 2150 cells, and over a horizon"""
    horizon = do(thinking, CARE_SITE, after=3000)
    scipy = Row("Dijkstra", scipy_plan, "s", warm_up=False)
    full = Row("full plan", full_plan, "s", 3, scipy)
    both = f"from {full_plan.__module__} import *; full_plan()(); replanning(everywhere=True)()"
    return [
        full,
        Row("replan, for the robot", do(replanning, everywhere=False), "s", 20, full),
        Row("replan, for every cell", do(replanning, everywhere=True), "s", 20, full),
        Row("planning, peak", do(peak_memory, both), "MB", 1000),
        Row("horizon: 50 min, 12 nodes", do(horizon, "horizon,minutes=50"), "s", 100e-6),
        Row(
            "horizon: a day, 100 nodes",
            do(horizon, "horizon,minutes=1440", site=samples.site(100)),
            "s",
            50e-3,
        ),
    ]


def loading() -> list[Row]:
    """Loading: gym.make and the first reset"""
    return [
        Row("office", do(making, EXPLORE), "s"),
        *(Row(name, do(making, EXPLORE, world=name), "s", 1) for name in BUILDINGS),
        Row("ROS map, 3,000 m²", lambda: making(EXPLORE, world=samples.ros_map(3000)), "s", 1),
        Row("HouseExpo plan", lambda: making(EXPLORE, world=samples.houseexpo_plan()), "s", 1),
        Row("home", do(making, HOME), "s"),
        Row("Aruba", do(making, HOME, presence="aruba"), "s"),
        Row("site, 200 nodes", lambda: making(CARE_SITE, site=samples.site(200)), "s"),
        Row("location log, 100,000 rows", lambda: making(HOME, presence=samples.log(100_000)), "s"),
        Row(
            "visit log, 100,000 rows",
            lambda: making(CARE_SITE, presence=samples.log(100_000, visits=True)),
            "s",
        ),
    ]


def resets() -> list[Row]:
    """Resets"""
    return [
        Row("office", do(resetting, EXPLORE), "s", 3e-3),
        Row("willow", do(resetting, EXPLORE, world="willow"), "s"),
        Row("navigating", do(resetting, NAVIGATE), "s"),
        Row("home", do(resetting, HOME), "s"),
        Row("care site", do(resetting, CARE_SITE), "s"),
    ]


def drawing() -> list[Row]:
    """Drawing"""
    return [
        Row("office", do(rendering, EXPLORE), "frames/s", 200),
        Row("willow", do(rendering, EXPLORE, world="willow"), "frames/s", 200),
        Row("home", do(rendering, HOME), "frames/s", 200),
        Row("care site", do(rendering, CARE_SITE), "frames/s", 200),
        Row("the report of 3 episodes", do(reporting, EXPLORE, 3), "s"),
    ]


def start() -> list[Row]:
    """Starting: a new process"""
    started = do(Row, unit="s", wall=True)
    return [
        started("scoutgym --help", do(command, "--help"), target=0.3),
        started("import, beyond gymnasium", importing, target=0.05),
        started("first step: sonar", do(first_step, EXPLORE), target=1.5),
        started("first step: home", do(first_step, HOME), target=1.5),
    ]


def commands() -> list[Row]:
    """Commands: a whole run, with the kernels cached"""
    lines = (
        "play --policy dp --headless --steps 1",
        "record --dataset dp-v0",
        "compare --episodes 1",
        "compare --world willow",
        "compare",
        "train --steps 10000",
    )
    return [Row(line, do(command, *line.split()), "s", wall=True, warm_up=False) for line in lines]


def training() -> list[Row]:
    """Training: the env's share of PPO's time"""
    envs = {"office": EXPLORE, "home": HOME, "care site": CARE_SITE}
    return [
        Row("office, SB3's MlpPolicy", do(env_share, EXPLORE, tuned=False), "%", 20),
        *(Row(f"{name}, tuned", do(env_share, env), "%", 20) for name, env in envs.items()),
    ]


def cold() -> list[Row]:
    """Starting for the first time: a new process that compiles"""
    once = do(Row, unit="s", wall=True, warm_up=False)
    return [
        once("first step: sonar", do(first_step, EXPLORE, cold=True), target=20),
        once("first step: home", do(first_step, HOME, cold=True), target=20),
        once("scoutgym compare", do(command, "compare", cold=True), target=60),
    ]


GROUPS: dict[str, Callable[[], list[Row]]] = {
    group.__name__: group
    for group in (
        *(sonar, lidar, teams, wrappers, interaction, vector, policies, planning),
        *(loading, resets, drawing, start, commands, training, sharing, cold),
    )
}
ON_REQUEST = {"commands", "training", "sharing", "cold"}
"""Groups that take a minute or more, and run only by name or with `all`."""
