"""Real robots: their bodies, serial drivers and emulators."""
