"""What a rerun of a paper's experiment found, as `scoutgym reproduce` prints it."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from PIL.Image import Image


class Claim(NamedTuple):
    """What the paper says, what was measured, and whether they agree."""

    statement: str
    measured: str
    holds: bool


@dataclass(frozen=True)
class Findings:
    """One experiment: how it was run, tables of text whose first row is the header, and claims."""

    title: str
    method: str
    tables: list[list[list[str]]] = field(default_factory=list)
    claims: list[Claim] = field(default_factory=list)
    figures: dict[str, "Image"] = field(default_factory=dict)
    """By the name of the file to save each as."""
