"""Section 6 again, with the real site's travel times and simulated visitors."""

from itertools import pairwise
from typing import Any

import numpy as np

from ....envs.interaction.utilities import UTILITIES
from ..claims import Claim, Findings
from .trials import Setup, run_trials, seconds_per_step

ENV = "CareSiteInteraction-v0"
ORDERS = (0, 1, 2, 4)
HORIZONS = (20, 30, 40, 50)
ONE_STEP = {
    **{f"greedy {name}": f"greedy,utility={name}" for name in UTILITIES},
    **{f"Monte Carlo {name}": f"monte-carlo,utility={name}" for name in UTILITIES},
}
PLANNERS = {
    f"horizon {name}, {minutes} min": f"horizon,utility={name},minutes={minutes}"
    for name in UTILITIES
    for minutes in HORIZONS
}
VARIANTS = {
    "horizon artificial, 30 min, randomised": "horizon,utility=artificial,randomised=true",
    "greedy exploitation, per minute": "greedy,per_minute=true",
    "greedy artificial, per minute": "greedy,utility=artificial,per_minute=true",
}
OTHERS = {"random walk": "random", "tracker": "tracker", "Oraculum": "oracle"}
"""These do not use FreMEn, so its order does not matter."""

Hits = dict[tuple[str, int], float]
"""Interactions, by policy and order."""


def reproduce(seeds: int = 5, jobs: int | None = None, **keywords: Any) -> Findings:
    """Run each policy at each order for 28 days. `keywords` go to the env."""
    policies = ONE_STEP | PLANNERS | VARIANTS
    trials = {
        (name, order): Setup(policy, keywords | {"order": order})
        for name, policy in policies.items()
        for order in ORDERS
    } | {(name, 0): Setup(policy, keywords) for name, policy in OTHERS.items()}
    hits = {key: run["interactions"] for key, run in run_trials(ENV, trials, seeds, jobs).items()}

    scores = [["Interactions", *(f"Order {order}" for order in ORDERS)]]
    scores += [[name, *(f"{hits[name, order]:,.0f}" for order in ORDERS)] for name in policies]
    name, order = max((key for key in hits if key[0] in policies), key=hits.__getitem__)
    champion, gap = hits[name, order], max(hits["Oraculum", 0] - hits[name, order], 1)
    bounds = [["Policy", "Interactions", "Share of the gap to the Oraculum"]] + [
        [label, f"{count:,.0f}", f"{(count - champion) / gap:.0%}" if count >= champion else ""]
        for label, count in (
            (f"the best above: {name}, order {order}", champion),
            *((other, hits[other, 0]) for other in OTHERS),
        )
    ]
    seconds = seconds_per_step(ENV, "horizon,utility=artificial,minutes=50", **keywords)
    real_time = Claim(
        "Planning runs in real time: 220 s for a horizon of 50 minutes",
        f"{seconds * 1e6:.0f} µs",
        seconds < 220,
    )
    method = (
        "The real site's travel times with simulated visitors, since the paper's logs were not "
        f"found. Means of {seeds} seeds, each with visitors of its own."
    )
    claims = [*_claims(hits), real_time]
    return Findings("Kulich et al., section 6", method, [scores, bounds], claims)


def _claims(hits: Hits) -> list[Claim]:
    greedy, planned = (
        np.array([max(hits[name, order] for name in names) for order in ORDERS])
        for names in (ONE_STEP, PLANNERS)
    )
    table = np.array([[hits[name, order] for order in ORDERS] for name in PLANNERS])
    table = table.reshape(len(UTILITIES), len(HORIZONS), len(ORDERS))
    by_utility = dict(zip(UTILITIES, table.mean(axis=1), strict=True))
    ranking = sorted(UTILITIES, key=lambda name: -by_utility[name].mean())
    gains = planned / greedy - 1
    exploring = by_utility["exploration"] / greedy - 1
    static = by_utility["exploitation"][0] / by_utility["artificial"][0] - 1
    lengths = table.mean(axis=(0, 2))
    spread, rise = lengths.max() / lengths.min() - 1, planned[-1] / planned[0] - 1
    return [
        Claim("Planning beats the greedy policies at every order", _percent(gains), all(gains > 0)),
        Claim("It does so by 54 to 80%", _percent(gains), all((gains >= 0.54) & (gains <= 0.8))),
        Claim(
            "It gains most at order 0",
            f"at order {ORDERS[gains.argmax()]}",
            bool(gains.argmax() == 0),
        ),
        Claim(
            "Artificial and exploitation plan best, then mixture, then exploration",
            ", ".join(ranking),
            ranking[2:] == ["mixture", "exploration"],
        ),
        Claim(
            "Planned exploration still beats the greedy policies",
            _percent(exploring),
            all(exploring > 0),
        ),
        Claim(
            "Pure exploitation does poorly at order 0",
            f"{static:+.0%} against artificial",
            bool(static < -0.03),
        ),
        Claim(
            "Higher orders do better",
            ", ".join(f"{count:,.0f}" for count in planned),
            all(lower < higher for lower, higher in pairwise(planned)),
        ),
        Claim("Order 4 gains about 9% over order 0", f"{rise:+.0%}", bool(0.06 <= rise <= 0.12)),
        Claim(
            "The horizon's length matters little",
            f"{spread:.1%} between the best and the worst",
            bool(spread < 0.05),
        ),
    ]


def _percent(changes: Any) -> str:
    return f"{', '.join(f'{change:+.0%}' for change in changes)} at orders 0, 1, 2, 4"
