"""Kulich et al.: finding people on a graph, with FreMEn."""

from .fremen import FreMEn

__all__ = ["FreMEn"]
