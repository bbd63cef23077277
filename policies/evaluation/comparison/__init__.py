"""Comparing policies on the same seeds: running, storing, statistics and the report."""
