"""A two-wheeled robot that runs the ROSArduinoBridge firmware."""
