"""Section 4 again: position control under drift, and figure 5's turn by hand."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

import gymnasium as gym
import numpy as np
from joblib import Parallel, delayed
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from ....envs.sonar.geometry import relative, wrap
from ....policies.episode import play_out
from ....policies.evaluation.scorecards.portrait import portrait
from ....policies.registry import make_policy
from ..claims import Claim, Findings

OFFICES_PER_SEED = 8
CORRECTED = {"odometry": "drift", "position_control": True}
VARIANTS: dict[str, dict[str, Any]] = {
    "pose graph": CORRECTED,
    "the paper's matching": CORRECTED | {"position_control": "paper"},
    "pose graph without the walls": CORRECTED | {"right_angles": False},
    "no correction": {"odometry": "drift"},
    "pose graph, exact odometry": {"position_control": True},
}
TURN = math.radians(30)
GRACE = 10
"""Steps after a turn by hand at which the pose must be right again."""
_HEADING_SLACK, _POSITION_SLACK = math.radians(5), 0.5
_FIGURE_TURN, _FIGURE_STEPS = 40, 140


@dataclass(frozen=True)
class Track:
    """A run of `dp`. The errors have a row of x, y and heading for the start and each step."""

    errors: NDArray[np.float64]
    reckoning_errors: NDArray[np.float64]
    infos: list[dict[str, Any]]


def explorer_env(**keywords: Any) -> Any:
    """`SonarExplore-v0`, unwrapped."""
    return gym.make("scoutgym/SonarExplore-v0", **keywords).unwrapped


def drive(env: Any, seed: int, turn_at: int | None = None, steps: int | None = None) -> Track:
    """Run `dp`. After `turn_at` steps the robot is turned by hand, right if the seed is odd."""
    observation, info = env.reset(seed=seed)
    errors, infos = [np.zeros((2, 3))], [info]
    for step in islice(play_out(env, make_policy("dp", env, seed), observation), steps):
        knowledge, truth = env.belief.knowledge, relative(env.simulation.start, env.simulation.pose)
        errors.append(np.subtract((knowledge.pose, knowledge.reckoned), truth))
        infos.append(step.info)
        if len(infos) - 1 == turn_at:
            env.turn_by_hand(-TURN if seed % 2 else TURN)
    believed, reckoned = np.stack(errors, axis=1)
    return Track(believed, reckoned, infos)


def rms(errors: NDArray[np.float64]) -> float:
    """The root mean square of the position's error."""
    return math.sqrt(np.square(errors[:, :2]).sum(axis=1).mean())


def recovers(env: Any, seed: int) -> bool:
    """Whether the pose's error, `GRACE` steps after a turn by hand, is back near what it was."""
    turn_at = int(np.random.default_rng(seed).integers(10, 100))
    errors = drive(env, seed, turn_at, turn_at + GRACE).errors
    if len(errors) <= turn_at + GRACE:
        return False
    x, y, heading = errors[-1] - errors[turn_at]
    return abs(wrap(heading)) < _HEADING_SLACK and math.hypot(x, y) < _POSITION_SLACK


def trial(keywords: dict[str, Any], seed: int) -> tuple[float, ...]:
    """RMS errors with correction and by odometry, 90% coverage, accuracy, and recovery."""
    env = explorer_env(**keywords)
    track = drive(env, seed)
    outcome = track.infos[-1]["coverage"] >= 0.9, env.map_accuracy(), recovers(env, seed)
    return rms(track.errors), rms(track.reckoning_errors), *outcome


def reproduce(seeds: int = 5, jobs: int | None = None, **keywords: Any) -> Findings:
    """Explore offices with each variant. `keywords` go to the env."""
    offices = seeds * OFFICES_PER_SEED
    figure = figure_5(**keywords)  # first, so that the workers find the kernels compiled
    runs = Parallel(jobs or -1)(
        delayed(trial)(variant | keywords, seed)
        for variant in VARIANTS.values()
        for seed in range(offices)
    )
    results = np.array(runs).reshape(len(VARIANTS), offices, -1).swapaxes(1, 2)
    header = "RMS error", "Worst tenth", "Of odometry's", "90% coverage", "Map accuracy", "Recovers"
    table = [["", *header]]
    for name, (error, reckoning, covered, accuracy, recovered) in zip(
        VARIANTS, results, strict=True
    ):
        share = f"{np.median(error / reckoning):.2f}" if reckoning.min() > 1e-6 else ""
        errors = (f"{metres:.2f} m" for metres in np.percentile(error, (50, 90)))
        rates = f"{covered.mean():.0%}", f"{np.median(accuracy):.1%}", f"{recovered.mean():.0%}"
        table.append([name, *errors, share, *rates])

    graph, (error, reckoning, _, accuracy, recovered), _, (*_, uncorrected, _), _ = results
    claims = [
        Claim(
            "Without correction the model is wrong",
            f"accuracy {np.median(uncorrected):.0%}, against {np.median(accuracy):.0%} with it",
            bool(np.median(uncorrected) < np.median(accuracy) - 0.1),
        ),
        Claim(
            "Cumulative errors are corrected",
            f"{np.median(error):.2f} m, against {np.median(reckoning):.2f} m by odometry; "
            f"the pose graph, {np.median(graph[0]):.2f} m",
            bool(np.median(error / reckoning) <= 0.2),
        ),
        Claim(
            "So is a turn by hand",
            f"in {recovered.sum():.0f} of {offices} trials; the pose graph, {graph[-1].sum():.0f}",
            bool(recovered.mean() >= 0.9),
        ),
    ]
    method = (
        f"dp explores {offices} offices. Errors are of the position over an episode: the median "
        "office, the 90th percentile, and the median share of dead reckoning's on the same path. "
        f"In a second run the robot is turned by 30°. It recovers if, {GRACE} steps later, the "
        "pose's error is within 5° and 0.5 m of what it was before. The claims are judged on the "
        "paper's matching, and figure 5 shows the pose graph."
    )
    return Findings("Thrun, section 4", method, [table], claims, {"figure-5.png": figure})


def figure_5(seed: int = 0, **keywords: Any) -> Image.Image:
    """The maps of one path with a turn by hand, without correction and with it."""
    env = explorer_env(**CORRECTED | keywords)
    observation, _ = env.reset(seed=seed)
    blind = explorer_env(odometry="drift", **keywords)
    poses = [blind.reset(seed=seed)[1]["true_pose"]]
    for step in islice(play_out(env, make_policy("dp", env, seed), observation), _FIGURE_STEPS):
        poses.append(blind.step(step.action)[-1]["true_pose"])
        if len(poses) - 1 == _FIGURE_TURN:
            env.turn_by_hand(TURN)
            blind.turn_by_hand(TURN)
    turned = [min(_FIGURE_TURN, len(poses) - 1)]
    return side_by_side(
        {
            "(a) Without correction": portrait(blind.simulation, poses, turned),
            "(b) With position control": portrait(env.simulation, poses, turned),
        }
    )


def side_by_side(panels: dict[str, NDArray[np.uint8]]) -> Image.Image:
    """Pictures of one size in a row, under their titles."""
    (height, width, _), gap, top = next(iter(panels.values())).shape, 12, 30
    sheet = Image.new("RGB", ((width + gap) * len(panels) - gap, top + height), "white")
    for index, (title, panel) in enumerate(panels.items()):
        left = index * (width + gap)
        sheet.paste(Image.fromarray(panel), (left, top))
        ImageDraw.Draw(sheet).text((left + 2, 5), title, "black", ImageFont.load_default(17))
    return sheet
