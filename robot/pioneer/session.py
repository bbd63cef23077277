"""A conversation with a Pioneer: the handshake, spaced commands, and the stream of SIPs."""

from ..errors import BaudRateError, NoReplyError, RestartError
from ..link import Link
from .protocol import (
    BAUD_RATES,
    CONFIGURATION,
    Command,
    FrameReader,
    Sip,
    decode_identity,
    decode_sip,
    encode_command,
)

COMMAND_GAP = 0.005
"""Seconds of quiet that the controller needs between commands."""
REPLY_WAITS = (1.0, 0.3)
"""Seconds to wait for each step of the handshake: at the likeliest baud rate, and at the rest."""
LAPSE = 1.0
"""Seconds without a command, or without a SIP, after which a move is given up."""
SILENCE = 3.0
"""Seconds without a SIP that end the session."""


class Session:
    """A session on `link`. `open` finds the baud rate, and refuses one other than that given.

    Attributes:
        name, subtype: what the robot calls itself.
        lapsed: set when contact was lost for a while, and the robot therefore told to stop.
        receipts: how many CONFIG requests it has answered. It acknowledges nothing else.
    """

    def __init__(self, link: Link) -> None:
        self.link = link
        self.name = self.subtype = ""
        self.lapsed = False
        self.receipts = 0
        self._reader = FrameReader()
        self._quiet_at = self._sent_at = link.now()
        self._bytes_heard = self._frames_heard = 0

    def open(self, baud: int | None) -> None:
        """Shake hands and start the SIPs, first closing a session that a crash left open."""
        first = baud or BAUD_RATES[0]
        for rate in (first, *(other for other in BAUD_RATES if other != first)):
            self.link.baud = rate
            if not self._shake_hands(REPLY_WAITS[rate != first]):
                continue
            if baud not in (None, rate):
                raise BaudRateError(
                    f"The robot on {self.link.port} talks at {rate} baud, not {baud}. Set `baud` "
                    f"to {rate}, or leave it out."
                )
            return
        rates = ", ".join(map(str, sorted(BAUD_RATES)))
        if self._bytes_heard and not self._frames_heard:
            raise BaudRateError(
                f"{self.link.port} sends only garbage, at each baud rate of a Pioneer ({rates}). "
                "Check the rate of any adapter on the way, and that this port is the robot's."
            )
        raise NoReplyError(
            f"No Pioneer completes the handshake on {self.link.port}, at any baud rate ({rates}). "
            "Check that it is switched on, that the cable is in its HOST socket, and the driver."
        )

    def send(self, command: Command, argument: int | None = None) -> None:
        """Send a command, once."""
        if self.link.now() - self._sent_at > LAPSE and self.subtype:
            # Once its watchdog has bitten, a robot takes any command as leave to drive on.
            self.lapsed = True
            if command != Command.STOP:
                self._write(Command.STOP)
        self._write(command, argument)

    def backlog(self) -> list[Sip]:
        """The SIPs that have piled up."""
        if self.link.now() - self._sent_at > LAPSE:
            self.send(Command.STOP)  # AMRISim sends no SIPs to a host that has long been silent.
        sips = []
        deadline = self.link.now() + LAPSE
        while self.link.now() < deadline and (data := self.link.read()):
            sips += self._sips(data)
        return sips

    def listen(self) -> list[Sip]:
        """The next SIP, or several if they come at once."""
        if sips := self._listen(LAPSE):
            return sips
        self.lapsed = True
        for _ in range(4):
            self.send(Command.STOP)
            self.send(Command.PULSE)  # A controller that has restarted echoes this.
            if sips := self._listen((SILENCE - LAPSE) / 4):
                return sips
        raise NoReplyError(
            f"The robot on {self.link.port} has sent no valid status for {SILENCE:g} s: its cable "
            "is unplugged or noisy, or it has lost power. It was told to stop; failing that, its "
            "watchdog stops it."
        )

    def _listen(self, patience: float) -> list[Sip]:
        return next(filter(None, map(self._sips, self.link.read_for(patience))), [])

    def _sips(self, data: bytes) -> list[Sip]:
        payloads = self._reader.feed(data)
        if bytes([Command.SYNC0]) in payloads:
            raise RestartError(
                "The robot's controller has restarted, which stops it and loses its odometry. "
                "Check its battery, then connect again."
            )
        self.receipts += sum(payload[0] == CONFIGURATION for payload in payloads)
        return [sip for sip in map(decode_sip, payloads) if sip]

    def _write(self, command: Command, argument: int | None = None) -> None:
        data = encode_command(command, argument)
        self.link.sleep(self._quiet_at - self.link.now())
        self.link.write(data)
        self._sent_at = self.link.now()
        self._quiet_at = self._sent_at + len(data) * 10 / self.link.baud + COMMAND_GAP

    def _shake_hands(self, patience: float) -> bool:
        """Try to open a session: twice if nothing sensible comes back, else several times."""
        before = self._frames_heard
        # To a robot left open, SYNC0 is a pulse that sets it driving again, so listen first.
        # A robot that is not open is sent no STOP, which AMRISim would take for a bad SYNC.
        left_open = self._payload(0.25) is not None
        for attempt in range(10):
            if left_open or attempt:
                for command in (Command.STOP, Command.STOP, Command.CLOSE):
                    self._write(command)
                self.link.sleep(0.15)
                self.link.read()
            if self._sync(patience):
                return True
            if attempt and self._frames_heard == before:
                break
        return False

    def _sync(self, patience: float) -> bool:
        for step in (Command.SYNC0, Command.SYNC1):
            self._write(step)
            if self._payload(patience) != bytes([step]):
                return False
        self._write(Command.SYNC2)
        identity = decode_identity(self._payload(patience) or b"")
        if identity is None:
            return False
        self._write(Command.OPEN, 1)
        if self._payload(patience) is None:
            return False
        self.name, _, self.subtype = identity
        return True

    def _payload(self, patience: float) -> bytes | None:
        """The latest payload, once there is one."""
        for data in self.link.read_for(patience):
            self._bytes_heard += len(data)
            if payloads := self._reader.feed(data):
                self._frames_heard += 1
                return payloads[-1]
        return None
