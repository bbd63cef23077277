"""The colours that tell a team's robots apart, in every kind of picture."""

_ROBOTS = (
    *((220, 50, 47), (230, 140, 0), (110, 150, 0), (120, 80, 30)),
    *((40, 60, 190), (70, 70, 70), (255, 120, 160), (0, 170, 220)),
)


def robot_colour(robot: int) -> tuple[int, int, int]:
    """Red, green and blue, to 255."""
    return _ROBOTS[robot % len(_ROBOTS)]
