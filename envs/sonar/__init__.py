"""Thrun's COLUMBUS: a round robot that maps a building with 24 sonars."""
