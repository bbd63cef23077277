"""Showing episodes in a window, one step at a time."""

import time
from typing import Any

import gymnasium as gym
import numpy as np

from ...envs.common.canvas import MUTED, Canvas, pygame
from ...policies.episode import play_out
from ...policies.registry import make_policy
from .keyboard import keyboard_for
from .recording import Recording

_HINT_HEIGHT = 26
_WINDOW_FPS = 60


class Playback:
    """An env that a policy, or else the keyboard, steps. An episode is the one `compare` runs.

    Attributes:
        over: whether the episode has ended, or reached `max_steps`.
    """

    def __init__(
        self,
        env: gym.Env[Any, Any],
        policy: str | None,
        seed: int,
        max_steps: int | None = None,
        recording: Recording | None = None,
    ) -> None:
        self.env, self.policy = env, policy
        self.max_steps, self.recording = max_steps, recording
        self.start(seed)

    def start(self, seed: int) -> None:
        """Begin an episode."""
        policy = None if self.policy is None else make_policy(self.policy, self.env, seed)
        observation, self._info = self.env.reset(seed=seed)
        self._policy = policy
        self._policy_steps = policy and play_out(self.env, policy, observation, self._info)
        self.seed, self.steps, self._return = seed, 0, 0.0
        self._note(ended=False)

    def advance(self, action: Any = None) -> None:
        """Take one step: the policy's if there is one, and otherwise `action`."""
        result = (
            self.env.step(action) if self._policy_steps is None else next(self._policy_steps)[1:]
        )
        _, reward, terminated, truncated, self._info = result
        self.steps += 1
        self._return += float(reward)
        self._note(terminated or truncated)

    def frame(self) -> Any:
        """The picture of the env as it is now."""
        if self._frame is None:
            if viewer := getattr(self.env.unwrapped, "viewer", None):
                viewer.policy = self._policy
            self._frame = self.env.render()
        return self._frame

    def report(self) -> None:
        """Print the episode's totals."""
        totals = {"seed": self.seed, "steps": self.steps, "return": self._return}
        for name in ("coverage", "distance", "collisions", "interactions"):
            if name in self._info:
                totals[name] = self._info[name]
        print(", ".join(f"{name} {round(value, 3)}" for name, value in totals.items()))

    def finish(self) -> None:
        """Print the totals, and save the recording."""
        self.report()
        if self.recording is not None:
            self.recording.add(self.frame())
            self.recording.save()
            print(f"Wrote {self.recording.path}")

    def _note(self, ended: bool) -> None:
        self._frame = None
        self.over = ended or self.steps == self.max_steps
        if self.recording is not None and not self.over and self.recording.wants(self.steps):
            self.recording.add(self.frame())


def watch(playback: Playback, rate: float, paused: bool) -> None:
    """Show `playback` at `rate` steps a second until the user quits, or its one episode ends."""
    keyboard = keyboard_for(playback.env) if playback.policy is None else None
    single = playback.recording is not None or playback.max_steps is not None
    height, width, _ = playback.frame().shape
    title = f"scoutgym: {playback.policy or 'keyboard'}"
    canvas = Canvas((width, height + _HINT_HEIGHT), title, "human", _WINDOW_FPS)
    owed, then = 0.0, time.monotonic()
    try:
        while not (canvas.dismissed or (single and playback.over)):
            if playback.over:
                hint = "The episode is over."
            elif keyboard:
                hint = keyboard.hint
            else:
                space = "go on" if paused else "pause"
                hint = f"Space: {space}    N: one step    +, -: speed ({rate:.3g}/s)"
            _show(
                canvas, playback.frame(), f"{hint}    {'R: next episode    ' * (not single)}Q: quit"
            )

            now = time.monotonic()
            owed, then = owed + rate * min(now - then, 0.1), now
            for key in canvas.keys():  # noqa: SIM118
                if key in ("q", "escape"):
                    return
                if key == "r" and not single:
                    playback.report()
                    playback.start(playback.seed + 1)
                elif playback.over:
                    continue
                elif keyboard:
                    if (action := keyboard.action(key)) is not None:
                        playback.advance(action)
                elif key == "space":
                    paused = not paused
                elif key == "n":
                    paused = True
                    playback.advance()
                elif key.strip("[]") in ("+", "=", "-"):  # the keypad's keys are in brackets
                    rate = float(np.clip(rate / 2 if "-" in key else rate * 2, 0.1, 1000))
            while owed >= 1 and not (paused or keyboard or playback.over):
                playback.advance()
                owed -= 1
                if time.monotonic() > now + 0.1:  # a slow policy must not freeze the keys
                    break
            owed %= 1
    finally:
        canvas.close()


def _show(canvas: Canvas, frame: Any, hint: str) -> None:
    height, width, _ = frame.shape
    canvas.clear()
    canvas.surface.blit(
        pygame.image.frombuffer(np.ascontiguousarray(frame).data, (width, height), "RGB"), (0, 0)
    )
    canvas.text(hint, (10, height + _HINT_HEIGHT / 2), 18, MUTED, "midleft")
    canvas.show()
