"""Teams of robots that explore one building, on one map."""

from typing import TYPE_CHECKING, Any

from ..common.checks import require_extra

if TYPE_CHECKING:
    from .parallel import ParallelTeamEnv


def parallel_env(**keywords: Any) -> "ParallelTeamEnv":
    """`TeamExplore-v0` for PettingZoo, with the same keywords. It needs the extra `teams`."""
    require_extra("teams", "pettingzoo")
    from .parallel import ParallelTeamEnv

    return ParallelTeamEnv(**keywords)
