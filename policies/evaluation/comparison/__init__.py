"""Comparing policies on the same seeds: running, storing and statistics."""
