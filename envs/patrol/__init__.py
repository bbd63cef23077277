"""The interaction envs on a body that really drives, simulated or real."""
