"""Gymnasium environments for robots that explore. Importing the package registers them."""

import time
from functools import partial

import gymnasium

__version__ = "0.1.0"
_imported_at = time.time()  # a user's module that is newer may have been edited after its import

# Gymnasium's passive checker breaks after a refused first reset. The tests run its full checker.
_register = partial(gymnasium.register, disable_env_checker=True)
# These refuse a step before a reset themselves, and are too quick to afford a wrapper for it.
_register_bare = partial(_register, order_enforce=False)

_register_bare(
    "scoutgym/SonarExplore-v0",
    entry_point="scoutgym.envs.sonar.explore:SonarExploreEnv",
    vector_entry_point="scoutgym.envs.sonar.vector:SonarExploreVectorEnv",
)
_register_bare(
    "scoutgym/SonarNavigate-v0",
    entry_point="scoutgym.envs.sonar.navigate:SonarNavigateEnv",
    vector_entry_point="scoutgym.envs.sonar.vector:SonarNavigateVectorEnv",
)
_register_bare(
    "scoutgym/LidarExplore-v0",
    entry_point="scoutgym.envs.sonar.lidar:LidarExploreEnv",
    vector_entry_point="scoutgym.envs.sonar.lidar:LidarExploreVectorEnv",
)
_register_bare(
    "scoutgym/TeamExplore-v0",
    entry_point="scoutgym.envs.team.env:TeamExploreEnv",
    vector_entry_point="scoutgym.envs.team.env:TeamExploreVectorEnv",
)
_register(
    "scoutgym/HomeInteraction-v0",
    entry_point="scoutgym.envs.interaction.env:HomeInteractionEnv",
    vector_entry_point="scoutgym.envs.interaction.vector:HomeInteractionVectorEnv",
)
_register(
    "scoutgym/CareSiteInteraction-v0",
    entry_point="scoutgym.envs.interaction.env:CareSiteInteractionEnv",
    vector_entry_point="scoutgym.envs.interaction.vector:CareSiteInteractionVectorEnv",
)
_register("scoutgym/Patrol-v0", entry_point="scoutgym.envs.patrol.simulated:SimulatedPatrolEnv")
_register(
    "scoutgym/RealPatrol-v0",
    entry_point="scoutgym.envs.patrol.real:RealPatrolEnv",
    nondeterministic=True,
)
_register(
    "scoutgym/RealRobot-v0",
    entry_point="scoutgym.envs.sonar.real:RealRobotEnv",
    nondeterministic=True,
)
