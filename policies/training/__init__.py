"""Training agents with Stable-Baselines3, and running them without it."""
