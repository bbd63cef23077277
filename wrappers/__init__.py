"""Gymnasium wrappers and the Stable-Baselines3 adapter."""
