"""`scoutgym/SonarNavigate-v0`."""

from .observation import Observation
from .settings import NavigateSettings
from .simulated import Info, SimulatedEnv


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

    task = "navigate"
    Settings = NavigateSettings

    def _outcome(self) -> tuple[Observation, float, bool, bool, Info]:
        outcome = _, _, terminated, _, info = super()._outcome()
        info["is_success"], info["shortest_path"] = terminated, self.simulation.shortest_path
        return outcome
