"""Buildings drawn from a seed."""
