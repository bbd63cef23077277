"""How closely the simulated residents resemble the real one."""

import numpy as np

from ....envs.interaction.rules import DAY
from ....envs.interaction.truth.presence import AWAY, Presence


def habits(presence: Presence) -> dict[str, float]:
    """Statistics of one resident that do not depend on which room is which."""
    occupied = presence.at()
    places = np.where(occupied.any(axis=0), occupied.argmax(axis=0), AWAY)
    starts = np.flatnonzero(np.diff(places, prepend=AWAY - 1))
    stays, visited = np.diff(starts, append=len(places)), places[starts]
    days = len(places) // DAY
    shares = np.sort(occupied.mean(axis=1))[::-1]
    by_hour = occupied[:, : days * DAY].reshape(-1, days, 24, 60).mean(axis=(1, 3))
    return {
        "changes of place a day": (len(stays) - 1) / days,
        "share of stays that last one minute": float(np.mean(stays == 1)),
        "minutes that a tenth of stays exceed": float(np.percentile(stays, 90)),
        "share of moves that return to the place before": float(
            np.mean(visited[2:] == visited[:-2])
        ),
        "outings a day": np.count_nonzero(visited == AWAY) / days,
        "share of time away": float(np.mean(places == AWAY)),
        "share of time in the two busiest rooms": float(shares[:2].sum()),
        "share of time in the third": float(shares[2]),
        "share of time in each hour's likeliest room": float(by_hour.max(axis=0).mean()),
    }
