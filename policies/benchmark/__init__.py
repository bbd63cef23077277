"""Timing what users wait for, beside yardsticks measured in the same run."""
