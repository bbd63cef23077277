"""Baselines for the interaction envs."""
