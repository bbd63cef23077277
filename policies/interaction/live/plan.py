"""What a scheduler expects of the coming hours, as a table and as a picture."""

from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ....envs.interaction.sites import Site

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MAX_ROWS = 100
"""The most nodes in the picture."""


@dataclass(frozen=True)
class DayPlan:
    """A forecast and a route. Their times are those of the site's clock.

    Attributes:
        forecast: the chance of meeting someone, with a row for each minute and a column a node.
        route: a row for each visit: its `time`, its `node` and that `chance`.
    """

    forecast: pd.DataFrame
    route: pd.DataFrame

    def table(self) -> pd.DataFrame:
        """A row for each hour: its visits, the interactions expected, and where."""
        hours: Any = self.forecast.resample("h").mean()
        visits: Any = self.route.set_index("time")
        rows = []
        for hour, chances in hours.iterrows():
            own = visits[visits.index.floor("h") == hour]
            counts = own["node"].value_counts()
            route = [f"{name} ×{count}" for name, count in counts[:3].items()]
            likeliest = [f"{name} {chance:.0%}" for name, chance in chances.nlargest(2).items()]
            route += [f"{len(counts) - 3} more"] * (len(counts) > 3)
            expected = round(own["chance"].sum(), 1)
            rows.append(
                (f"{hour:%a %H:%M}", len(own), expected, *map(", ".join, (route, likeliest)))
            )
        return pd.DataFrame(rows, columns=["Hour", "Visits", "Expected", "Route", "Likeliest"])

    def plot(self) -> "Figure":
        """Each node's forecast as a row, and the route across them."""
        from matplotlib import dates
        from matplotlib.figure import Figure

        route: Any = self.route
        names = self.forecast.columns
        worth = self.forecast.max() + names.isin(route["node"])
        shown = names[names.isin(worth.nlargest(MAX_ROWS).index)]
        figure = Figure(
            (11, 2.2 + len(shown) * (0.28 if len(shown) < 30 else 0.13)), layout="constrained"
        )
        axes = figure.subplots()
        first, last = dates.date2num(self.forecast.index[[0, -1]])
        extent = first, last + 1 / 1440, len(shown) - 0.5, -0.5
        options: Any = {"aspect": "auto", "interpolation": "nearest", "vmin": 0, "vmax": 1}
        picture = axes.imshow(self.forecast[shown].T, "Blues", extent=extent, **options)
        route = route[route["node"].isin(shown)]
        times, rows = dates.date2num(route["time"]), shown.get_indexer(route["node"])
        axes.plot(times, rows, color="tab:orange", linewidth=0.6, alpha=0.5)
        axes.plot(times, rows, ".", color="tab:orange", markersize=5, label="a planned visit")
        size = 9 if len(shown) < 30 else 7
        axes.set_yticks(
            range(len(shown)), [name[:40] for name in shown], size=size, parse_math=False
        )
        axes.xaxis.set_major_locator(dates.AutoDateLocator())
        axes.xaxis.set_major_formatter(dates.DateFormatter("%a %H:%M"))
        axes.set_xlim(extent[:2])
        axes.set_title(
            f"From {self.forecast.index[0]:%A %Y-%m-%d %H:%M}: {len(self.route):,} visits, "
            f"{self.route['chance'].sum():,.0f} interactions expected",
            loc="left",
        )
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), frameon=False, borderaxespad=0)
        figure.colorbar(picture, label="chance of meeting someone", pad=0.015, aspect=30)
        return figure


def make_plan(
    site: Site, start: datetime, forecast: NDArray[np.float64], stops: list[tuple[int, int]]
) -> DayPlan:
    """From a forecast of [minute from `start` on, node], and the (minute, node) of each visit."""
    start = start.replace(second=0, microsecond=0, tzinfo=None)
    times = pd.date_range(start, periods=len(forecast), freq="min", name="time")
    minutes, nodes = np.array(stops, int).reshape(-1, 2).T
    names = np.array(site.names, object)
    route = {"time": times[minutes], "node": names[nodes], "chance": forecast[minutes, nodes]}
    return DayPlan(pd.DataFrame(forecast, times, names), pd.DataFrame(route))
