"""The macOS and Windows branches of the window and the terminal, against stand-ins for pyglet and the console."""

import runpy
import sys
from types import SimpleNamespace
from unittest.mock import Mock

from affectrig_experiment.presentation.display import platforms
from affectrig_experiment.supervision import terminal


class CocoaWindow:
    """Events wait in a queue, unless they come while the system's own are being dispatched."""

    def __init__(self, system_events):
        self.handled, self._system_events, self._queue, self._is_dispatching = [], system_events, [], False

    def dispatch_event(self, *event):
        (self.handled if self._is_dispatching else self._queue).append(event)

    def dispatch_events(self):
        self._is_dispatching = True
        self.dispatch_pending_events()
        while self._system_events:
            self.dispatch_event(*self._system_events.pop(0))
        self._is_dispatching = False

    def dispatch_pending_events(self):
        while self._queue:
            self.handled.append(self._queue.pop(0))


def test_on_macos_a_press_is_put_before_its_text_and_auto_repeat_gets_none(monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="darwin"))
    two, press_two, release_two = ("on_text", "2"), ("on_key_press", 50, 0), ("on_key_release", 50, 0)
    left, press_left = ("on_text_motion", 65361), ("on_key_press", 65361, 0)
    window = CocoaWindow([two, press_two, two, release_two, left, press_left, left])
    platforms.correct_mac_events(window)
    window.dispatch_events()
    assert window.handled == [press_two, two, two, release_two, press_left, left, left]


def test_on_macos_the_pointer_goes_to_its_place_on_a_second_screen(monkeypatch):
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="darwin"))
    window, corner, height = Mock(), SimpleNamespace(x=1440, y=-180), 1080  # it fills that screen
    window._nswindow.screen().frame().origin = corner
    platforms.move_pointer(window, 960, 80)
    x, y = window.set_mouse_position.call_args.args
    assert (x + corner.x, height - corner.y - y) == (960, 1000), "what pyglet gives CGDisplayMoveCursorToPoint"


def test_on_windows_an_input_event_comes_before_asking_for_the_foreground(monkeypatch):
    system = Mock()
    monkeypatch.setattr(platforms, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(platforms, "ctypes", system)
    platforms.activate(system.window)
    assert [name for name, *_ in system.mock_calls] == ["windll.user32.mouse_event", "window.activate"]


def test_on_windows_no_key_stalls_the_terminal_and_an_arrow_is_no_command(monkeypatch):
    narrow, wide = [], []  # what getch() and getwch() would give; with nothing to give, they would wait for ever

    def read(queue):
        return lambda: queue.pop(0)

    console = SimpleNamespace(kbhit=lambda: bool(narrow and wide), getch=read(narrow), getwch=read(wide))
    with monkeypatch.context() as windows:
        windows.setattr(sys, "platform", "win32")
        windows.setitem(sys.modules, "msvcrt", console)
        single_keys = runpy.run_path(terminal.__file__)["single_keys"]

    with single_keys() as pressed:

        def commands(as_bytes, as_text):
            narrow[:], wide[:] = (bytes([byte]) for byte in as_bytes), as_text
            return [terminal.KEYS[key] for key in pressed().lower() if key in terminal.KEYS]

        assert commands(b"\x85", "à") == []  # the 0 of a French keyboard
        assert commands(b"\xe0P", "\xe0P") == []  # the down arrow
        assert commands(b"p", "p") == ["pause"] and commands(b"\x1b", "\x1b") == ["blank"]
