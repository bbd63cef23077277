"""Baselines for the sonar envs."""
