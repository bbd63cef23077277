"""Surfaces that are seen again, which tie a pose to earlier ones."""
