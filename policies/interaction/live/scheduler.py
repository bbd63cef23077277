"""An interaction policy on the wall clock, which remembers through its visit log alone."""

import copy
import logging
import os
from bisect import bisect_right, insort
from datetime import datetime
from numbers import Real
from operator import itemgetter
from typing import TYPE_CHECKING, Any, Self

import gymnasium as gym
import numpy as np
from numpy.typing import NDArray

from ....envs.common.checks import check_choice, check_flag, check_keywords, check_number, unknown
from ....envs.interaction.belief import InteractionBelief
from ....envs.interaction.loaders.times import find_zone
from ....envs.interaction.observation import observation_space
from ....envs.interaction.rules import WEEK
from ....envs.interaction.scenario import Scenario
from ....envs.interaction.sites import SITES, Site, fold
from ...registry import make_policy
from ..base import InteractionPolicy, LearningPolicy, Situation
from ..outages import Outages
from .clock import MINUTE, on_site, to_minute
from .log import VisitLog

if TYPE_CHECKING:
    from .plan import DayPlan

SLACK = 120
"""Minutes by which the clock may step back, as it does in autumn, and be taken to stand still."""

_MINUTE_OF = itemgetter(0)

logger = logging.getLogger(__name__)


class _LiveSite(gym.Env[NDArray[np.float32], Any]):
    """What a policy may read from an env. It has no truth, and cannot be stepped."""

    def __init__(self, task: str, scenario: Scenario) -> None:
        self.task, self.site, self.rules = task, scenario.site, scenario.rules
        self.settings, self.history, self.node = scenario.settings, scenario.history, 0
        nodes = len(self.site.names)
        self.belief = InteractionBelief(nodes, scenario.settings.order)
        self.observation_space = observation_space(nodes)
        self.action_space = gym.spaces.Discrete(nodes)
        self.visits = self.rules.visits

    def action_masks(self) -> NDArray[np.bool_]:
        return self.visits[self.node].copy()


class Scheduler:
    """Says where a robot should go next, and learns from what it finds there.

    Args:
        site: "home", "care-site", the path of a site file, or a `Site`.
        log: the visit log to start from and to append to. Without one nothing is kept.
        task: "care-site" if the robot must move on, or "home" if it gains by staying with someone.
        policy: anything that `make_policy` takes, but an oracle.
        seed: with one, the same calls on the same log give the same choices.
        timezone: the site's, such as "Europe/Vienna". Without it each time shows its own clock.
        dayfirst: whether the log's 01/02/2024 is in February, if its dates do not say.
        read_only: only read the log, which another scheduler may have open.
        keywords: the env's `order`, `dwell`, `staying`, `start`, `tag` and `speed`.

    Attributes:
        site, rules: as in the env.
    """

    def __init__(
        self,
        site: str | os.PathLike[str] | Site,
        log: str | os.PathLike[str] | None = None,
        task: str = "care-site",
        policy: Any = "tracker",
        seed: int | None = None,
        *,
        timezone: str | None = None,
        dayfirst: bool | None = None,
        read_only: bool = False,
        **keywords: Any,
    ) -> None:
        check_choice("task", task, SITES)
        check_flag("read_only", read_only)
        check_keywords(keywords, Scheduler, lambda order, dwell, staying, start, tag, speed: None)
        if seed is not None:
            check_number("seed", seed, 0, whole=True)
        self._env = _LiveSite(task, Scenario(task, keywords | {"site": site, "dayfirst": dayfirst}))
        self.site, self.rules, self._zone = self._env.site, self._env.rules, find_zone(timezone)
        self._numbers = {fold(name): node for node, name in enumerate(self.site.names)}
        self._policy, self._seed = make_policy(policy, self._env, seed), seed
        if self._policy.oracle:
            raise ValueError("An oracle reads the truth, and live there is none. Try tracker.")
        self._log = (
            None if log is None else VisitLog(log, self.site, self._zone, dayfirst, read_only)
        )
        self._visits: list[tuple[int, int, int]] = []
        """(minute, node, met), in the order of time. The models know the first `_known`."""
        self._closed = False
        try:
            self._load()
            self._warm_up()
        except BaseException:
            self.close()
            raise

    def choose(self, time: datetime | None = None, at: str | None = None) -> str:
        """The node to go to, for a robot that is `at` a node at that `time`.

        By default the time is now, and the robot is where its last visit was.
        """
        here = None if at is None else self._node(at)
        minute = self._move_to(to_minute(self._time(time)))
        return self.site.names[
            self._decide(self._policy, self._here if here is None else here, minute)
        ]

    def record(self, time: datetime | None, node: str, met: bool | None) -> None:
        """Log a visit, and learn from it. It is on the disk when this returns.

        `met` is None if the trip failed: that says nothing about people, but the node is avoided
        for a while.
        """
        if not (met is None or (isinstance(met, Real | np.bool_) and met in (0, 1))):
            raise ValueError(f"met must be True, False, or None for a failed trip, not {met!r}.")
        time, visit = self._time(time), (self._node(node), -1 if met is None else int(met))
        self._move_to(minute := to_minute(time))
        if self._log:
            self._log.append(time, *visit)
        insort(self._visits, (minute, *visit), key=_MINUTE_OF)
        self._learn(minute, *visit)

    def plan(
        self, time: datetime | None = None, at: str | None = None, hours: float = 24
    ) -> "DayPlan":
        """The forecast for the coming `hours`, and the route if no visit were to bring news."""
        from .plan import make_plan

        check_number("hours", hours, 0.1, WEEK // 60)
        time, minutes = self._time(time), round(60 * hours)
        first = now = self._move_to(to_minute(time))
        time += (first - to_minute(time)) * MINUTE
        here, stops = self._here if at is None else self._node(at), []
        policy = copy.deepcopy(self._policy, {id(self._env): self._env})
        while now < first + minutes:
            goal = self._decide(policy, here, now)
            if (arrival := now - first + self.rules.trips[here, goal]) < minutes:
                stops += [(arrival, goal)] * int(self._env.visits[here, goal])
            here, now = goal, now + int(self.rules.steps[here, goal])
        if isinstance(policy, LearningPolicy):
            forecast = policy.forecast(first, minutes)
        else:
            forecast = self._env.belief.forecast(first + np.arange(minutes)).T
        return make_plan(self.site, time, forecast, stops)

    def close(self) -> None:
        """Let others open the log."""
        self._closed = True
        if self._log:
            self._log.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _node(self, name: str) -> int:
        if (node := self._numbers.get(fold(str(name)))) is None:
            raise ValueError(unknown("node", name, self.site.names))
        return node

    def _time(self, time: datetime | None) -> datetime:
        return on_site(datetime.now().astimezone(self._zone) if time is None else time, self._zone)

    def _load(self) -> None:
        if self._log:
            self._visits = list(map(tuple, self._log.read().tolist()))
        self._recall(len(self._visits))

    def _warm_up(self) -> None:
        """Load the kernels now, so that the first choice is as quick as any."""
        self._env.belief.observation(self.rules, self._here, self._latest)
        if isinstance(self._policy, InteractionPolicy):  # a user's might count the call as a step
            self._decide(self._policy, self._here, self._latest)

    def _recall(self, count: int) -> None:
        """Forget all but the first `count` visits."""
        rows = self._visits[:count]
        visits = np.array(rows, np.int64).reshape(-1, 3)
        seen = visits[visits[:, 2] >= 0]
        self._env.belief.forget()
        self._env.belief.learn_all(seen)
        self._policy.reset()
        if isinstance(self._policy, LearningPolicy):
            self._policy.recall(seen)
        self._outages = Outages(len(self.site.names))
        for visit in rows:
            self._outages.note(*visit)
        self._known, self._latest = count, rows[-1][0] if rows else 0
        self._here = int(seen[-1, 1]) if len(seen) else self.site.start

    def _learn(self, minute: int, node: int, met: int) -> None:
        self._outages.note(minute, node, met)
        self._known, self._latest = self._known + 1, max(minute, self._latest)
        if met < 0:
            return
        self._env.belief.learn(node, minute, met)
        self._here = node
        if isinstance(self._policy, LearningPolicy):
            self._policy.learn(self._latest, node, met)

    def _move_to(self, minute: int) -> int:
        """Know the log up to `minute`. Returns the minute that the models take it to be."""
        if self._closed:
            raise ValueError("This scheduler is closed. Make a new one on the same log.")
        if self._log and self._log.changed:
            self._load()
        due = bisect_right(self._visits, minute, key=_MINUTE_OF)
        if minute < self._latest - SLACK:
            logger.warning(
                "The log has visits up to %s after this time, and they are set aside until then. "
                "Check the clock.",
                (self._latest - minute) * MINUTE,
            )
            self._recall(due)
        for visit in self._visits[self._known : due]:
            self._learn(*visit)
        return max(minute, self._latest)

    def _decide(self, policy: Any, node: int, minute: int) -> int:
        env, rules = self._env, self.rules
        if self._seed is not None:
            policy.rng = np.random.default_rng([self._seed, self._known, minute, node])
        closed = self._outages.closed(minute, env.visits[node])
        # The env asks as soon as the dwell is over. A robot may be a minute later.
        outcome, visited, _ = env.belief.visits[0, node].item()
        is_fresh = outcome != 0 and minute <= visited + rules.dwell + 1 and node not in closed
        if isinstance(policy, LearningPolicy):
            return policy.decide(
                Situation(node, minute, int(outcome > 0) if is_fresh else -1), closed
            )
        env.node, minute = node, min(minute, visited + rules.dwell) if is_fresh else minute
        action = policy.act(env.belief.observation(rules, node, minute))
        if not env.action_space.contains(action):
            raise ValueError(f"The policy chose {action!r}, which is no node's index.")
        if action not in closed:
            return int(action)
        rates = env.belief.forecast(minute)[:, 0] * env.visits[node] / rules.steps[node]
        rates[closed] = -1
        return int(rates.argmax())
