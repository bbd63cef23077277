"""Position control: correcting the pose that odometry gives."""
