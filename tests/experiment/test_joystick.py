"""A stand-in for pyglet's joystick, which fails as the system's does once it is unplugged."""

import os
from types import SimpleNamespace

import pytest

from affectrig import UserError
from affectrig_experiment.presentation.display import joystick


def test_an_unplugged_joystick_ends_the_run_and_gives_no_steady_rating(monkeypatch):
    with open(os.devnull, "rb") as file:  # noqa: PTH123
        descriptor = [file.fileno()]
        direct_input = SimpleNamespace(Acquire=lambda: os.fstat(descriptor[0]))
        device = SimpleNamespace(fileno=lambda: descriptor[0], _device=direct_input)
        stick = SimpleNamespace(x=0.5, y=-1, open=lambda: None, device=device)
        loop = SimpleNamespace(platform_event_loop=SimpleNamespace(step=lambda timeout: None))
        pyglet = SimpleNamespace(input=SimpleNamespace(get_joysticks=lambda: [stick]), app=loop)
        monkeypatch.setattr(joystick, "pyglet", pyglet)
        opened = joystick.Joystick()
        assert opened.position() == (0.5, -1)
        descriptor[0] = -1
        with pytest.raises(UserError, match="unplugged"):
            opened.position()
