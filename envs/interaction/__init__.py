"""Kulich et al.: finding people on a graph, with FreMEn."""

from .belief import InteractionBelief
from .fremen import FreMEn
from .sites import Site
from .truth.presence import Presence

__all__ = ["FreMEn", "InteractionBelief", "Presence", "Site"]
