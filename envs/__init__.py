"""The environments, and the papers' models that they expose."""
