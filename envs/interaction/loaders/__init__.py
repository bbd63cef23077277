"""From the keywords `site` and `presence` to a site and its people.

Each format's reader is imported on first use, because pandas and scipy are slow to import.
"""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from ...common.checks import check_choice, unknown
from ...sonar.worlds import FloorPlan, is_named
from ..settings import InteractionSettings
from ..sites import HOME, SITES, Site
from ..truth.presence import Presence, aruba
from ..truth.visitors import USUAL_CHANCE, LoggedVisits, Visitors

People = Presence | Visitors | LoggedVisits


def find_site(settings: InteractionSettings) -> Site | None:
    """The site that `settings` name, if they name one."""
    site = settings.site
    if isinstance(site, FloorPlan) or (isinstance(site, str) and is_named(site)):
        from .maps import site_of_map

        return site_of_map(site, settings.tag, settings.speed)
    if site is None or isinstance(site, Site) or site in SITES:
        if settings.tag is not None:
            raise ValueError("tag chooses among the nodes of a file: give its path as site.")
        return site if isinstance(site, Site) else SITES.get(str(site))
    from .site_files import read_site

    return read_site(_existing("site", site, SITES), settings.tag, settings.speed)


def find_people(settings: InteractionSettings, default: Site) -> tuple[Site, People | None]:
    """The site and its recorded people. Simulated ones are None, and live on the `default` site."""
    site, presence = find_site(settings), settings.presence
    if presence is None or isinstance(presence, Presence):
        site = site or default
        if presence and len(presence.bits) != len(site.names):
            raise ValueError(
                f"presence has {len(presence.bits)} nodes and the site has {len(site.names)}. "
                "Give site=Site(names), with a name for each row."
            )
        return site, presence
    if presence == "aruba":
        return site or HOME, _on_site(aruba(), site or HOME)
    if presence == "auckland":
        from .counts import auckland

        city, visitors = auckland(settings.speed, settings.chance or USUAL_CHANCE)
        for name in site.names if site else ():
            check_choice("place in Auckland", name, city.names)
        rows = [city.names.index(name) for name in (site or city).names]
        return site or city, replace(visitors, chances=visitors.chances[rows])
    from .logs import read_log

    path = _existing("presence", presence, ["aruba", "auckland"])
    spelling = settings.timezone, settings.dayfirst
    return read_log(path, site, *spelling, settings.chance, settings.occupancy)


def _existing(keyword: str, path: str | os.PathLike[str], names: Iterable[str]) -> Path:
    if not Path(path).expanduser().is_file():
        raise FileNotFoundError(
            f"{unknown(keyword, str(path), names)} Or give the path of a file: there is none there."
        )
    return Path(path)


def _on_site(rooms: Presence, site: Site) -> Presence:
    """Move the presence in `HOME`'s rooms to the nodes of the same names."""
    presence = Presence.nobody(len(site.names), rooms.minutes, rooms.start)
    for room, bits in zip(HOME.names, rooms.bits, strict=True):
        if room in site.names:
            presence.bits[site.names.index(room)] = bits
        elif bits.any() and room not in site.left_out:
            raise ValueError(
                f"The site has no node {room!r}. Aruba needs: {', '.join(HOME.names)}."
            )
    return presence
