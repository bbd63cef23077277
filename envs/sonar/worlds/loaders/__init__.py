"""Floor plans read from files."""
