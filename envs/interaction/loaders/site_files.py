"""A site's file: our own small YAML, a STRANDS or tmap2 topological map, or a floor plan."""

import logging
import math
import os
from dataclasses import dataclass, field
from itertools import combinations, permutations
from pathlib import Path, PureWindowsPath

import numpy as np
import yaml
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra

from ...common.checks import unknown
from ...common.documents import Entry, read_document
from ...sonar.worlds.plan import FARTHEST
from ..sites import AWAY_NAME, MAX_TRIP, Site, check_node_count, fold

VERSION = 2
"""Of our own format."""
MAX_WAYPOINTS = 20_000
"""The most nodes in a file, counting those that the robot only passes through."""

_ADVICE = """\
# Each node is a stop for the robot, in metres in the map's frame. Each edge is a trip, in seconds.
# To rename, move, add or remove stops, delete the edges: trips are then planned on the map, for the
# body, whenever this file is read.
"""

logger = logging.getLogger(__name__)


@dataclass
class _Node:
    name: str
    entry: Entry
    position: tuple[float, float] | None
    tags: list[str]


@dataclass
class _Graph:
    """A file's nodes, and its one-way edges with their seconds."""

    speed: float
    nodes: list[_Node] = field(default_factory=list)
    indices: dict[str, int] = field(default_factory=dict)
    edges: dict[tuple[int, int], float] = field(default_factory=dict)

    def add_node(self, node: _Node) -> None:
        if fold(node.name) in ("", AWAY_NAME):
            raise node.entry.error(
                f"{node.name!r} means away in a log. Give the node another name."
            )
        if fold(node.name) in self.indices:
            raise node.entry.error(f"there is already a node {node.name!r}. Rename one.")
        if len(self.nodes) == MAX_WAYPOINTS:
            raise node.entry.error(f"the limit is {MAX_WAYPOINTS:,} nodes. Use a part of the map.")
        self.indices[fold(node.name)] = len(self.nodes)
        self.nodes.append(node)

    def find(self, name: Entry) -> int:
        if (index := self.indices.get(fold(name.text()))) is None:
            raise name.error(unknown("node", name.text(), [node.name for node in self.nodes]))
        return index

    def add_edge(self, start: int, end: int, seconds: float | None, entry: Entry) -> None:
        if seconds is None:
            here, there = self.nodes[start].position, self.nodes[end].position
            if here is None or there is None:
                raise entry.error("give this edge seconds or minutes, or its nodes x and y.")
            seconds = math.dist(here, there) / self.speed
        self.edges[start, end] = min(seconds, self.edges.get((start, end), math.inf))


def read_site(path: str | os.PathLike[str], tag: str | None = None, speed: float = 0.3) -> Site:
    """The site in a file, cut down to the nodes with `tag`. Trips may pass through the others.

    An edge without a time of its own takes its length at `speed`, in metres per second.
    """
    if Path(path).suffix.lower() in (".png", ".pgm", ".jpg", ".jpeg", ".npy"):
        raise ValueError(
            f"{path} does not say its scale. Give its ROS map's YAML file, or write a site file "
            "with `scoutgym site MAP --resolution N`."
        )
    document, graph, start = read_document(path), _Graph(speed), None
    if (map := map_of(document)) == document.path:
        from .maps import site_of_map  # which brings in the sonar's worlds and planner

        return site_of_map(document.path, tag, speed)
    listed = document if document.is_list else document["nodes"]
    topological = document.is_list or (listed.is_list and any("node" in item for item in listed))
    if topological:
        _read_topological_map(listed, graph)
    else:
        _read_own_format(document, graph, map)
        start = document.get("start")
    if not graph.nodes:
        raise listed.error("there are no nodes.")

    timed = topological or bool(graph.edges)
    chosen = _choose(graph, None if tag is None else str(tag), timed, path)
    check_node_count(len(chosen), str(path), "Choose some of them with tag.")
    if start is not None and graph.find(start) not in chosen:
        raise start.error(f"the start node {start.text()!r} is not among those chosen.")
    positions = [graph.nodes[index].position for index in chosen]
    others = sorted(set(range(len(graph.nodes))) - set(chosen))
    return Site(
        names=tuple(graph.nodes[index].name for index in chosen),
        seconds=_quickest_trips(graph, chosen) if timed else None,
        positions=None if None in positions else np.array(positions),
        start=0 if start is None else chosen.index(graph.find(start)),
        left_out=tuple(graph.nodes[index].name for index in others),
        map=None if topological else map,
    )


def write_site(path: Path, site: Site, body: dict[str, float]) -> None:
    """Write a site whose `map` is a path from the file's folder, and the figures of its `body`."""
    assert site.positions is not None and site.seconds is not None and isinstance(site.map, Path)
    names, places = site.names, site.positions.tolist()
    document = {
        "version": VERSION,
        "map": site.map.as_posix(),
        "body": {name: round(float(figure), 3) for name, figure in body.items()},
        "start": names[site.start],
        "nodes": {name: {"x": x, "y": y} for name, (x, y) in zip(names, places, strict=True)},
        "edges": [
            [names[one], names[other], int(site.seconds[one, other])]
            for one, other in combinations(range(len(names)), 2)
        ],
    }
    with path.open("w", encoding="utf-8") as file:
        file.write(_ADVICE)
        yaml.dump(
            document,
            file,
            yaml.CSafeDumper,
            sort_keys=False,
            default_flow_style=None,
            allow_unicode=True,
        )


def map_of(document: Entry) -> Path | None:
    """The floor plan that a site's file names, or its own path if it is one."""
    if "image" in document or "verts" in document:
        return document.path
    if "map" not in document:
        return None
    return (document.path.parent / PureWindowsPath(document["map"].text()).as_posix()).resolve()


def _read_topological_map(items: Entry, graph: _Graph) -> None:
    for item in items:
        node, meta = item["node"], item.get("meta")
        xy = _position(node["pose"]["position"])
        graph.add_node(_Node(node["name"].text(), item, xy, _tags(meta) if meta else []))
    for start, item in enumerate(items):
        for edge in item["node"].get("edges") or ():
            graph.add_edge(start, graph.find(edge["node"]), None, edge)


def _read_own_format(document: Entry, graph: _Graph, map: Path | None) -> None:
    if (version := document.get("version")) and version.number() > VERSION:
        raise version.error(f"this release reads sites up to version {VERSION}. Upgrade scoutgym.")
    document.check_keys(("version", "name", "start", "map", "body", "nodes", "edges"))
    nodes = document["nodes"]
    if nodes.is_mapping:
        named = nodes.items()
    else:
        named = [((item["name"] if item.is_mapping else item).text(), item) for item in nodes]
    for name, entry in named:
        graph.add_node(_own_node(name, entry))
    for edge in document.get("edges") or ():
        start, end, seconds, one_way = _own_edge(edge)
        ends = graph.find(start), graph.find(end)
        graph.add_edge(*ends, seconds, edge)
        if not one_way:
            graph.add_edge(ends[1], ends[0], seconds, edge)
    if map and not graph.edges:
        from .maps import time_stops

        stops = [(node.entry, node.position) for node in graph.nodes]
        seconds = time_stops(map, document.get("body"), stops, graph.speed)
        graph.edges = {ends: seconds[ends] for ends in permutations(range(len(stops)), 2)}


def _own_node(name: str, entry: Entry) -> _Node:
    if entry.is_list:
        raise entry.error(f"write this node as {name}: {{x: 1.0, y: 2.0}}.")
    if not entry.is_mapping:
        return _Node(name, entry, None, [])
    entry.check_keys(("name", "x", "y", "tag", "tags"))
    position = _position(entry) if "x" in entry or "y" in entry else None
    return _Node(name, entry, position, _tags(entry))


def _position(entry: Entry) -> tuple[float, float]:
    return entry["x"].number(-FARTHEST, FARTHEST), entry["y"].number(-FARTHEST, FARTHEST)


def _own_edge(edge: Entry) -> tuple[Entry, Entry, float | None, bool]:
    """From `[from, to, seconds]`, or a mapping: both ends, the seconds, and whether one-way."""
    if edge.is_mapping:
        edge.check_keys(("from", "to", "seconds", "minutes", "one_way"))
        times = [
            unit * _travel_time(edge[key])
            for key, unit in (("seconds", 1), ("minutes", 60))
            if key in edge
        ]
        if len(times) > 1:
            raise edge.error("give seconds or minutes, not both.")
        one_way = "one_way" in edge and edge["one_way"].flag()
        return edge["from"], edge["to"], times[0] if times else None, one_way
    parts = list(edge)
    if len(parts) not in (2, 3):
        raise edge.error("write an edge as [from, to, seconds].")
    return parts[0], parts[1], _travel_time(parts[2]) if parts[2:] else None, False


def _travel_time(entry: Entry) -> float:
    if entry.number() < 0:
        raise entry.error(f"a travel time cannot be negative, but this one is {entry.text()}.")
    return entry.number()


def _tags(entry: Entry) -> list[str]:
    found = [tags for key in ("tag", "tags") if (tags := entry.get(key))]
    return [tag.text() for tags in found for tag in (tags if tags.is_list else [tags])]


def _choose(graph: _Graph, tag: str | None, timed: bool, path: object) -> list[int]:
    """The nodes with the tag, or else all but the strays."""
    everyone = range(len(graph.nodes))
    if tag is not None:
        chosen = [index for index in everyone if fold(tag) in map(fold, graph.nodes[index].tags)]
        if not chosen:
            tags = sorted({tag for node in graph.nodes for tag in node.tags})
            raise ValueError(f"{path}: {unknown('tag', tag, tags)}")
        return chosen
    if not timed:
        return list(everyone)
    linked = {index for edge in graph.edges if edge[0] != edge[1] for index in edge}
    if not linked:
        raise ValueError(f"{path} has no edges between its nodes.")
    if strays := [graph.nodes[index].name for index in everyone if index not in linked]:
        logger.warning("%s: leaving out the nodes without edges: %s.", path, ", ".join(strays))
    return sorted(linked)


def _quickest_trips(graph: _Graph, chosen: list[int]) -> NDArray[np.float64]:
    ends = np.array(list(graph.edges), np.int32).reshape(-1, 2)
    edges = csr_array((list(graph.edges.values()), ends.T), shape=(len(graph.nodes),) * 2)
    # Blame the smaller part, wherever the first node lies.
    parts = connected_components(edges, connection="strong")[1][chosen]
    main = parts == np.bincount(parts).argmax()
    if not main.all():
        cut_off, other = graph.nodes[chosen[main.argmin()]], graph.nodes[chosen[main.argmax()]]
        raise cut_off.entry.error(
            f"{cut_off.name!r} cannot be reached from {other.name!r}, or has no way back. "
            "Add an edge, or leave the node out."
        )
    batches = np.array_split(chosen, len(chosen) // 100 + 1)  # whole rows take much memory
    seconds = np.vstack([dijkstra(edges, indices=batch)[:, chosen] for batch in batches])
    if seconds.max() > MAX_TRIP:
        start, end = (graph.nodes[chosen[i]] for i in divmod(seconds.argmax(), len(chosen)))
        raise end.entry.error(
            f"the trip from {start.name!r} to {end.name!r} takes {seconds.max():,.0f} s, and the "
            "limit is a day. Check the units, and speed."
        )
    return seconds
