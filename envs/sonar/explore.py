"""`scoutgym/SonarExplore-v0`."""

from .simulated import SimulatedEnv
from .tasks.explore import Explore


class SonarExploreEnv(SimulatedEnv):
    """Map an unknown building with 24 sonars, as Thrun's COLUMBUS does.

    Actions:
        Two numbers in [-1, 1]: turn by -π to π, then drive 0 to 1 m.
    Observations:
        `sonar`, `measured`, `map`, `pose` and `collision`, all from the robot's own belief.
    Rewards:
        0.1 for each square metre of confidence in free floor, less 0.01 a second and 0.25 a
        collision. Reaching the coverage goal pays out what the floor could still have earned.
    Start:
        A random pose on the largest stretch of floor, with an empty map.
    End:
        Terminated at `coverage_goal`; truncated after 3 steps per square metre, at least 300.
    Keywords:
        The fields of `ExploreSettings`.
    """

    Task = Explore
