"""The simulated world. Only sensors, scores and pictures read it."""
