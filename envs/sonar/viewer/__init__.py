"""Pictures of the sonar envs."""
