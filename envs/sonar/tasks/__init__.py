"""What the robot is asked to do: each task's start, its pay and its end."""
