"""Where people really are. Only the env, the oracles, the scores and the viewer read it."""
