"""The directions of walls, which keep the heading from drifting."""
