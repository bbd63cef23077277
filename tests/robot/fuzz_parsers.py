"""Coverage-guided fuzzing of everything that reads bytes from a line.

pip install atheris
python tests/robot/fuzz_parsers.py -max_total_time=60 -max_len=600 -len_control=0
"""

import sys


class Nowhere:
    """A world with nothing in it."""

    pose = (0.0, 0.0, 0.0)

    def move(self, turn, distance):
        return distance

    def ping(self):
        return [1.0] * 16


def check(data):
    """Nothing crashes, no buffer grows, and whatever came before, the next good message is read."""
    from scoutgym.robot.arduino import protocol as arduino
    from scoutgym.robot.arduino.emulator import ArduinoEmulator
    from scoutgym.robot.pioneer import protocol as pioneer
    from scoutgym.robot.pioneer.emulator import PioneerEmulator

    size = data[0] + 1 if data else 1
    pieces = [data[start : start + size] for start in range(1, len(data), size)]

    frames, lines = pioneer.FrameReader(), arduino.LineReader()
    for piece in pieces:
        # A fuzzer cannot guess a checksum, so each piece also goes in as a payload.
        for payload in (*frames.feed(piece), piece):
            pioneer.decode_sip(payload)
            pioneer.decode_identity(payload)
            pioneer.decode_command(payload)
        for line in lines.feed(piece):
            arduino.decode_integers(line, 1)
            arduino.decode_integers(line, 2)
        assert len(frames.pending) <= pioneer.LONGEST_FRAME
        assert len(lines.pending) <= arduino.LONGEST_LINE
    good = pioneer.encode_sip(pioneer.Sip(x=-11, sonar=((6, 215),)))
    # Unless, once in 65,536 times, a false header's checksum fits, and it takes the frame's bytes.
    assert frames.feed(pioneer.frame(good))
    assert good in frames.feed(pioneer.frame(good) * 2)
    assert lines.feed(b"\r\n12 -7\r\n")[-1] == b"12 -7"

    robot, board = PioneerEmulator(Nowhere()), ArduinoEmulator(Nowhere(), servos=True)
    robot.receive(b"".join(map(pioneer.encode_command, (0, 1, 2, 1))))
    robot.receive(pioneer.encode_command(pioneer.Command.ENABLE, 1))
    for piece in pieces[:12]:
        robot.receive(pioneer.frame(piece[:200]))
        board.receive(piece)
        for device in (robot, board):
            device.advance(device.now + 0.05)
    while board.advance(board.now + 0.8) or board.advance(board.now + 0.8):
        pass  # It works off the pings that it was sent.
    board.receive(b"\rb\r")
    replies = [reply for _ in range(3) for reply in board.advance(board.now + 0.8)]
    assert replies[-1] == b"57600\r\n"


if __name__ == "__main__":
    import atheris

    with atheris.instrument_imports(include=["scoutgym"]):
        check(b"")
    atheris.Setup(sys.argv, check)
    atheris.Fuzz()
