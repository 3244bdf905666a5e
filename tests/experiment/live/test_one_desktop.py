"""The participant and the operator share one keyboard focus and one pointer, under a real window manager."""

import time

import numpy as np
import pytest
from PIL import Image

from affectrig import Session
from tests.lab import desktop, require, wait_until
from tests.lab.browser import needs_chromium
from tests.lab.studies import block, make_study

RIG = {"screen": {"fullscreen": False, "size": [800, 600]}}
THEIRS = "The participant has the keyboard and the mouse."


@pytest.fixture
def screen(make_screen, cleanup):
    require("openbox")
    screen = make_screen(desktop.SIZE)
    cleanup.enter_context(desktop.window_manager(screen))
    return screen


def question(name):
    return {"question": {"name": name, "text": "?", "choices": ["a", "b", "c"]}}


@needs_chromium
def test_the_operators_keys_and_mouse_never_become_data(tmp_path, start, screen):
    trial = [{"stimulus": {"seconds": 300, "rate": "valence"}}]
    questions = {"name": "questions", "trial": [question(name) for name in ("first", "second", "third", "last")]}
    study = make_study(tmp_path / "study", [questions, block(trial, order="listed")], RIG, pictures=2)
    session = start(study, terminal=True)
    with desktop.console_window(screen, session.console()) as console:
        console.press("start")
        console.shows("Waiting for the participant to press the space bar")
        console.shows(THEIRS)
        screen.press("space")

        session.answer("question_on", "keydown", "2")
        session.event("question_on", 2)
        screen.xdotool("sleep", 1, "key", "Shift_L", "sleep", 0.6, "keyup", "2")
        assert len(session.journal("answer")) == 1, "a held key answers once"

        console.click("#note")
        console.shows("You have the keyboard")
        screen.xdotool("type", "took 1")
        wait_until(lambda: console.page.input_value("#note") == "took 1")
        Image.fromarray(screen.picture()).save(tmp_path / "typing.png")
        screen.xdotool("key", "Return", "sleep", 1, "type", "3 sips")
        wait_until(lambda: console.page.input_value("#note") == "3 sips")
        assert len(session.journal("answer")) == 1
        screen.xdotool("key", "Tab", "keydown", "1")
        console.press("focus")
        console.shows(THEIRS)
        screen.xdotool("sleep", 0.5, "keyup", "1", "key", "3")
        session.event("question_on", 3)
        screen.xdotool("sleep", 0.3, "mousemove_relative", "--", -288, 0, "click", 1)
        session.answer("question_on", "mousemove", 1900, 300, count=4)
        console.shows("The pointer is not with the participant")
        screen.xdotool("mousemove", 1300, 350)
        console.shows(THEIRS)
        screen.click(1300, 404)

        session.event("stimulus_on/pictures/1")
        screen.xdotool("sleep", 1, "mousemove_relative", "--", -156, 0)
        console.shows("valence now 3.0")
        screen.xdotool("sleep", 1, *["mousemove_relative", 90, 0, "sleep", 0.02] * 10)
        console.shows("The pointer is not with the participant")
        console.press("focus")
        console.shows(THEIRS)
        screen.xdotool("sleep", 1, "mousemove_relative", 78, 0)
        console.shows("valence now 4.0")

        console.click("[data-order=stop]", times=2)
        console.shows("Really stop?")
        console.page.reload()
        wait_until(lambda: console.page.input_value("#note") == "3 sips")
        console.click("[data-order=continue]")  # it is greyed out
        console.shows("You have the keyboard")
        assert not session.journal("trial_end", block="pictures"), "a double click confirms nothing"
        screen.press("Escape")
        console.shows("The stimulus of pictures/1 will never be shown")
        console.press("stop")
        console.confirm("stop")
        session.finish()
    answered, rated = Session(session.folder).attempts()
    assert [answered.answers[name] for name in ("first", "second", "third", "last")] == ["b", "c", "b", "b"]
    assert answered.answers["last_rt"] is None, "a click had to wait for the pointer"
    assert answered.answers["second_rt"] is None and answered.answers["third_rt"] > 0
    values = np.array([value for _, value in rated.ratings["valence"]], dtype=float).round(1)
    assert [str(value) for value in values[np.diff(np.nan_to_num(values), prepend=-1) != 0]] == [
        *("nan", "3.0", "nan", "3.0", "4.0", "nan")
    ]
    notes = [(note["during"], note["text"]) for note in session.journal("note")]
    assert notes == [("questions/1", "took 1"), ("questions/1", "3 sips")]


def test_escape_blanks_while_another_program_has_the_keyboard(tmp_path, start, screen):
    from Xlib import X, display

    session = start(make_study(tmp_path, [block([{"stimulus": 300}])], RIG))
    session.answer("instructions_on", "key", "space")
    session.event("stimulus_on")
    connection = display.Display(screen.display)
    other = connection.screen().root.create_window(0, 0, 100, 100, 0, X.CopyFromParent, override_redirect=True)
    other.map()
    other.set_input_focus(X.RevertToNone, X.CurrentTime)
    connection.sync()
    time.sleep(0.2)
    screen.xdotool("keydown", "Escape")
    session.wait_for("blanked")
    wait_until(lambda: not screen.pixels[350, 1300].any())
    connection.close()
