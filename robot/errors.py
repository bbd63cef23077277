"""What can go wrong with a robot. Each message names the cause and the cure."""


class RobotError(OSError):
    """Any failure of a robot or its line. The robot has been told to stop."""


class PortNotFoundError(RobotError):
    """The port does not exist, or nothing listens there."""


class PortPermissionError(RobotError):
    """This user may not open the port."""


class PortBusyError(RobotError):
    """Another program has the port."""


class BaudRateError(RobotError):
    """The robot talks at another rate."""


class NoReplyError(RobotError):
    """The port is open, but nothing sensible comes from it."""


class UnpluggedError(RobotError):
    """The port vanished while it was in use."""


class RestartError(RobotError):
    """The robot's controller restarted, and lost its odometry."""


class UnknownModelError(RobotError):
    """The driver does not know this model or firmware."""


class MotorsDisabledError(RobotError):
    """The motors have no power."""


class MotionError(RobotError):
    """The wheels did not do as they were told."""


class SensorError(RobotError):
    """The sonar, the bumpers or an encoder cannot be trusted."""


class StoppedError(RobotError):
    """The robot was closed, or a signal stopped it."""


class LostError(RobotError):
    """The robot has searched, and not found where in its map it is."""
