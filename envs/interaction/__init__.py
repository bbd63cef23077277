"""Kulich et al.: finding people on a graph, with FreMEn."""
