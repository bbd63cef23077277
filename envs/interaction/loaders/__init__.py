"""Reading users' logs and site files."""
