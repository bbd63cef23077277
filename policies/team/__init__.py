"""Baselines for teams of robots."""
