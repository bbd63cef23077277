"""The wheels' encoder totals, as far as the firmware and the line can be believed."""

from ..errors import MotionError, NoReplyError, RestartError
from .protocol import encode_request, ticks_between
from .session import Session

STILL = 0.04
"""Seconds without a tick after which the wheels are at rest."""
JUMP = 0.02
"""Metres of change in an encoder's total beyond which it is read again."""
CONFIRMATIONS = 3
"""How often a jump must be read again. Once is too few: totals that lose a digit look alike."""
COASTING = 0.1
"""Metres that a wheel may roll on, and be counted, after a restart."""

READ_TOTALS = encode_request("e")

Ticks = tuple[int, ...]


class Encoders:
    """Those of the left and the right wheel. Making one waits for both to be at rest.

    Attributes:
        ticks: the last totals that were believed.
        directions: how each wheel was last driven: 1 forward, -1 back, or 0.
    """

    def __init__(self, session: Session, ticks_per_metre: float) -> None:
        self._session, self._per_metre = session, ticks_per_metre
        self.directions: Ticks = (0, 0)
        self.ticks = self._ticks_at_rest()

    def read(self) -> tuple[float, float]:
        """Each wheel's metres since the last call."""

        def near(one: Ticks, other: Ticks) -> bool:
            return farthest(one, other) <= JUMP * self._per_metre

        # The firmware can misread a total, and the line can damage it: believe no jump at once.
        ticks, confirmations = self.ticks, 0
        for _ in range(40):
            before, ticks = ticks, self._session.integers(READ_TOTALS, 2)
            confirmations = confirmations + 1 if near(ticks, before) else 0
            if confirmations == CONFIRMATIONS or near(ticks, self.ticks):
                break
        else:
            raise NoReplyError("The encoders' totals jump about. Check their wires, and the cable.")
        if near(ticks, self.ticks):
            # While the totals are still small, only the bootloader's silence tells of a restart.
            restarted = self._session.fell_silent and near(ticks, (0, 0)) and any(self.directions)
        else:
            restarted = self._fell_to_zero(ticks)
        self._session.fell_silent = False
        if restarted:
            raise RestartError(
                "The board seems to have restarted, which stops the robot and loses its odometry. "
                "Motors that share the board's power supply often cause this. Connect again."
            )
        left, right = (change / self._per_metre for change in map(ticks_between, self.ticks, ticks))
        self.ticks = ticks
        return left, right

    def _ticks_at_rest(self) -> Ticks:
        ticks = None
        for _ in range(50):
            before, ticks = ticks, self._session.integers(READ_TOTALS, 2)
            if ticks == before:
                return ticks
            self._session.link.sleep(STILL)
        raise MotionError("The encoders count though the motors are off. Check their wires.")

    def _fell_to_zero(self, ticks: Ticks) -> bool:
        """Whether a restart explains a jump to `ticks` better than the wheels' own travel does."""
        moves = zip(map(ticks_between, self.ticks, ticks), self.directions, strict=True)
        as_driven = all(change * direction > 0 for change, direction in moves)
        leeway = 2 if as_driven else COASTING * self._per_metre
        return max(map(abs, ticks)) <= min(leeway, max(map(abs, self.ticks)) / 2)


def farthest(old: Ticks, new: Ticks) -> int:
    """The larger of the two totals' changes."""
    return max(map(abs, map(ticks_between, old, new)))
