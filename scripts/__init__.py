"""The `scoutgym` command: one module per subcommand."""
