"""A map that the robot is given: finding itself in it, and planning in it."""
