"""Section 5 again, on the real Aruba data, as the text reads and with the stay rule."""

from typing import Any

import numpy as np
from scipy.stats import spearmanr

from ....envs.interaction.truth.people import simulate_residents
from ....envs.interaction.truth.presence import aruba
from ....envs.interaction.utilities import UTILITIES
from ..claims import Claim, Findings
from .residents import habits
from .trials import Setup, run_trials

READINGS = {False: "As the text reads", True: "With the stay rule"}
POLICIES = {
    **{f"greedy {name}": f"greedy,utility={name}" for name in UTILITIES},
    **{f"Monte Carlo {name}": f"monte-carlo,utility={name}" for name in UTILITIES},
    "random walk": "random",
}
OTHERS = {"tracker": "tracker", "Oraculum": "oracle", "SuperOraculum": "super-oracle"}
"""These do not use the stay rule."""

Results = dict[str, dict[str, float]]


def reproduce(seeds: int = 5, jobs: int | None = None, **keywords: Any) -> Findings:
    """Run each policy for 16 weeks. `keywords` go to the env."""
    resemblance = _resemblance()  # first, so that the workers find the data downloaded
    keywords = {"presence": "aruba"} | keywords
    trials = {
        (name, stay): Setup(f"{policy},stay={stay}", keywords)
        for name, policy in POLICIES.items()
        for stay in READINGS
    } | {(name, False): Setup(policy, keywords) for name, policy in OTHERS.items()}
    means = run_trials("HomeInteraction-v0", trials, seeds, jobs)
    others = {name: means[name, False] for name in OTHERS}
    readings = {stay: {name: means[name, stay] for name in POLICIES} for stay in READINGS}

    scores = [["Interactions / model error", *READINGS.values()]]
    scores += [[name, *(_cell(means[name, stay]) for stay in READINGS)] for name in POLICIES]
    scores += [[name, _cell(others[name]), ""] for name in OTHERS]
    champion = max(readings[True], key=lambda name: readings[True][name]["interactions"])
    halves = [["Interactions", "First half", "Second half"]] + [
        [name, f"{run['interactions'] - run['second_half']:,.0f}", f"{run['second_half']:,.0f}"]
        for name, run in (
            (f"{champion}, stay rule", readings[True][champion]),
            ("tracker (tuned on the first half)", others["tracker"]),
            ("Oraculum", others["Oraculum"]),
        )
    ]
    claims = [
        claim._replace(measured=f"{READINGS[stay]}: {claim.measured}")
        for pair in zip(*(_claims(readings[stay], others) for stay in READINGS), strict=True)
        for stay, claim in zip(READINGS, pair, strict=True)
    ]
    method = (
        f"The real resident of Aruba, FreMEn of order 2, means of {seeds} seeds. The stay rule, "
        "which the paper omits, keeps the robot at a node while the resident is there."
    )
    return Findings("Kulich et al., section 5", method, [scores, halves, resemblance], claims)


def _cell(run: dict[str, float]) -> str:
    return f"{run['interactions']:,.0f} / {run['model_error']:.2f}"


def _resemblance() -> list[list[str]]:
    real = aruba()
    simulated = [
        habits(simulate_residents(np.random.default_rng(seed), len(real.bits), real.minutes, 1))
        for seed in range(30)
    ]
    rows = [["Habits", "Aruba", "30 simulated residents: median (10% to 90%)"]]
    for name, value in habits(real).items():
        low, median, high = np.percentile([one[name] for one in simulated], [10, 50, 90])
        digits = 0 if value > 10 else 1 if value > 1 else 2
        spread = f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
        rows.append([name, f"{value:.{digits}f}", spread])
    return rows


def _claims(real: Results, others: Results) -> list[Claim]:
    """Each of the section's claims, judged on the paper's own policies under one reading."""
    hits, error, people = (
        {name: run[metric] for name, run in real.items()}
        for metric in ("interactions", "model_error", "expected_people")
    )
    by_hits = sorted(hits, key=lambda name: -hits[name])
    by_error = sorted(error, key=error.__getitem__)
    oracle, bound = others["Oraculum"], others["SuperOraculum"]["model_error"]
    pair = {"Monte Carlo artificial", "Monte Carlo exploitation"}
    lead = min(hits[name] for name in pair) / max(hits[name] for name in hits.keys() - pair) - 1
    explorer, mixer, randomised = "greedy exploration", "greedy mixture", "Monte Carlo exploration"
    settling = real[by_error[0]]["error_on_day_14"] / error[by_error[0]] - 1
    rest = [people[name] for name in real if name not in (explorer, mixer)]
    truth = oracle["true_people"]
    correlation: Any = spearmanr(list(hits.values()), list(error.values()))[0]
    return [
        Claim(
            "The Oraculum has the most interactions",
            f"{oracle['interactions']:,.0f}, then {hits[by_hits[0]]:,.0f}",
            oracle["interactions"] > hits[by_hits[0]],
        ),
        Claim(
            "Monte Carlo artificial and exploitation come next",
            f"{by_hits[0]}, then {by_hits[1]}",
            set(by_hits[:2]) == pair,
        ),
        Claim("They lead the others by 8%", f"{lead:+.1%}", 0.06 <= lead <= 0.10),
        Claim(
            "Greedy exploration is the worst, below the random walk",
            f"{hits[explorer]:,.0f} against {hits['random walk']:,.0f}",
            by_hits[-1] == explorer,
        ),
        Claim(
            "Monte Carlo exploration is only slightly better than that",
            f"{hits[randomised] / hits[explorer] - 1:+.0%}",
            1 < hits[randomised] / hits[explorer] < 1.15,
        ),
        Claim(
            "The Oraculum's model is the worst, and the SuperOraculum's the best",
            f"{oracle['model_error']:.2f} and {bound:.3f}; the others "
            f"{error[by_error[0]]:.3f} to {error[by_error[-1]]:.2f}",
            bound <= error[by_error[0]] and error[by_error[-1]] < oracle["model_error"],
        ),
        Claim(
            "Greedy exploration builds the best model, then the mixture",
            f"{by_error[0]}, then {by_error[1]}",
            by_error[:2] == [explorer, mixer],
        ),
        Claim(
            "Exploration's model is comparable to the SuperOraculum's",
            f"{error[explorer]:.2f} against {bound:.2f}",
            error[explorer] < 1.2 * bound,
        ),
        Claim(
            "The best model has almost settled after 14 days",
            f"its error is then {settling:+.0%} from the final one",
            abs(settling) < 0.1,
        ),
        Claim(
            "Exploration and mixture estimate the number of people best; the rest are too high",
            f"{people[explorer]:.2f} and {people[mixer]:.2f}; the rest {min(rest):.2f} to "
            f"{max(rest):.2f}; the truth {truth:.2f}",
            min(rest) - truth > max(abs(people[name] - truth) for name in (explorer, mixer)),
        ),
        Claim(
            "The more interactions, the worse the model",
            f"rank correlation {correlation:.2f}",
            correlation > 0.5,
        ),
    ]
