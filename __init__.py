"""Gymnasium environments for robots that explore. Importing the package registers them."""

from gymnasium import register

__version__ = "0.1.0"

register(
    "scoutgym/SonarExplore-v0",
    entry_point="scoutgym.envs.sonar.explore:SonarExploreEnv",
    vector_entry_point="scoutgym.envs.sonar.vector:SonarExploreVectorEnv",
)
register(
    "scoutgym/SonarNavigate-v0",
    entry_point="scoutgym.envs.sonar.navigate:SonarNavigateEnv",
    vector_entry_point="scoutgym.envs.sonar.vector:SonarNavigateVectorEnv",
)
register(
    "scoutgym/HomeInteraction-v0",
    entry_point="scoutgym.envs.interaction.env:HomeInteractionEnv",
    vector_entry_point="scoutgym.envs.interaction.vector:HomeInteractionVectorEnv",
)
register(
    "scoutgym/CareSiteInteraction-v0",
    entry_point="scoutgym.envs.interaction.env:CareSiteInteractionEnv",
    vector_entry_point="scoutgym.envs.interaction.vector:CareSiteInteractionVectorEnv",
)
register(
    "scoutgym/RealRobot-v0",
    entry_point="scoutgym.envs.sonar.real:RealRobotEnv",
    nondeterministic=True,
)
