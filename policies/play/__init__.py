"""Watching, steering and recording an episode: the work behind `scoutgym play`."""
