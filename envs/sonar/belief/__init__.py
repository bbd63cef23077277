"""What a robot makes of its own readings. Nothing here knows the truth."""
