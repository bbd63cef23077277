"""Pictures of the sonar envs: the live window, and figures for a paper."""
