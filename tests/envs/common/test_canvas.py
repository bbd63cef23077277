import numpy as np

from scoutgym.envs.common.canvas import PAPER, Canvas, pygame, ramp


def test_frames_are_rgb_and_independent():
    canvas = Canvas((31, 20), "test", "rgb_array")
    first = canvas.show()
    canvas.surface.set_at((5, 2), (1, 2, 3))
    second = canvas.show()
    assert second.shape == (20, 31, 3)
    assert tuple(second[2, 5]) == (1, 2, 3)
    assert (first == PAPER).all()


def test_a_legend_runs_from_its_first_colour_to_its_last():
    canvas = Canvas((200, 20), "test", "rgb_array")
    canvas.legend(ramp((0, 0, 255), (255, 0, 0)), (0, 10), "", "")
    red = canvas.show()[10, 6:114, 0].astype(int)
    assert red[0] < 10 and red[-1] > 245 and (np.diff(red) >= 0).all()


def test_text_survives_the_user_shutting_pygame_down():
    canvas = Canvas((90, 30), "test", "rgb_array")
    canvas.status("before")
    before = canvas.show()
    pygame.quit()
    canvas.status("after")
    assert (canvas.show() != before).any()


def test_a_window_takes_keys_stays_closed_and_starts_no_audio():
    canvas = Canvas((40, 40), "test", "human", fps=0)
    assert canvas.show() is None
    pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
    canvas.show()
    assert (canvas.keys(), canvas.keys()) == (["space"], [])
    pygame.event.post(pygame.Event(pygame.QUIT))
    canvas.show()
    canvas.show()
    assert canvas.dismissed
    assert pygame.mixer.get_init() is None
    canvas.close()
    canvas.close()
