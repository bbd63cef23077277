"""The real buildings that have names: where their files come from, and how they are read."""

import json
from functools import cache
from pathlib import Path
from typing import NamedTuple

from ...common.datasets import DataSet, download, fetch
from .loaders import PlanFile

BUILDINGS = {
    "willow": "maps/willow/willow-2010-02-18-0.10.yaml",
    "intel-lab": "maps/intel_lab/intel.yaml",
    "kth-floor": "maps/kth_floor/map.yaml",
}
"""Single maps, by their path among the data sets."""


class Collection(NamedTuple):
    """A published set of plans. `catalogue.json` has their names and checksums, by split.

    Attributes:
        source, credit: those of its `DataSet`.
        files: a plan's files, with {} for its name. The first is the one that is loaded.
        published: their names at the source, if those differ.
    """

    source: str
    credit: str
    files: tuple[str, ...]
    published: tuple[str, ...] = ()


COLLECTIONS = {
    "kth": Collection(
        "castacks/MapEx/b607ed3dcbf03ba65811cced35a25968fbbc454a/kth_test_maps",
        "Aydemir, Jensfelt and Folkesson (KTH floor plans), as prepared by Ho et al. "
        "(MapEx, Clear BSD licence)",
        ("{}/occ_map.npy", "{}/valid_space.npy"),
    ),
    "ipa": Collection(
        "ipa320/ipa_coverage_planning/f8a1dae4a09693f36a84fd92b6f9772d4c6faff1/"
        "ipa_room_segmentation/common/files/test_maps",
        "Bormann et al., Room Segmentation (ICRA 2016). It is for academic and non-commercial "
        "use (LGPL); do not redistribute it",
        ("{}_furnitures.png",),
    ),
    "houseexpo": Collection(
        "VahidAz/Floorplan_dataset/9813bd06db76f8e98ba1c34bd1ff7ab3562d4e0c/"
        "human_behavioral_features",
        "Li et al., HouseExpo (MIT licence)",
        ("{}.json",),
        ("{}_withSimStats.json",),
    ),
}
_RESOLUTION = 0.05


@cache
def listing() -> dict[str, dict[str, str]]:
    """For each name, such as "kth", "kth/test" or "kth/50052749", its plans and their checksums."""
    names = {}
    for name, splits in json.loads(Path(__file__).with_suffix(".json").read_bytes()).items():
        names[name] = plans = splits["train"] | splits["test"]
        names |= {f"{name}/{split}": part for split, part in splits.items()}
        names |= {f"{name}/{plan}": {plan: checksums} for plan, checksums in plans.items()}
    return names


def is_named(world: object) -> bool:
    """Whether `world` is the name of a real building, or of a set of them."""
    return isinstance(world, str) and (
        world in BUILDINGS or (world.partition("/")[0] in COLLECTIONS and world in listing())
    )


def named_files(name: str, *, verify: bool = False) -> list[PlanFile]:
    """The plans that `name` stands for, downloaded if they are missing."""
    if name in BUILDINGS:
        return [_shared(name, fetch(BUILDINGS[name]), None)]
    group, plans = name.partition("/")[0], listing()[name]
    source, credit, files, published = COLLECTIONS[group]
    data_set = DataSet(source, {}, credit)
    for plan, checksums in plans.items():
        for file, there, checksum in zip(files, published or files, checksums.split(), strict=True):
            data_set.checksums[file.format(plan)] = checksum
            data_set.published_as[file.format(plan)] = there.format(plan)
    folder = download(f"plans/{group}", data_set, verify=verify)
    return [
        _shared(f"{group}/{plan}", folder / files[0].format(plan), _RESOLUTION) for plan in plans
    ]


_shared = cache(PlanFile)  # so that all envs of a process load each plan once
