"""What is measured in an episode of each task."""
