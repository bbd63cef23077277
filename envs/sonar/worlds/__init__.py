"""Floor plans: generated, or loaded from files."""
