"""`scoutgym/SonarNavigate-v0`."""

from .simulated import SimulatedEnv
from .tasks.navigate import Navigate


class SonarNavigateEnv(SimulatedEnv):
    """Reach a goal in an unknown building, with the body and the map of `SonarExploreEnv`.

    Actions:
        Two numbers in [-1, 1]: turn by -π to π, then drive 0 to 1 m.
    Observations:
        Those of exploring, and `goal`: its distance and bearing from the estimated pose.
    Rewards:
        10 on each arrival, less 0.01 a second and 0.25 a collision.
    Start:
        A random pose, and a reachable goal at least 3 m from it unless `reset` is given one.
    End:
        Terminated within 0.5 m of the goal or, with `return_home`, of the start after that.
        Truncated as when exploring.
    Keywords:
        The fields of `NavigateSettings`.
    """

    Task = Navigate
