"""The process in which the operator tries the participant's keyboard, the focus and Esc, for the rig test."""

from collections.abc import Callable

from affectrig.checks.rig_findings import Finding
from affectrig.config.rig_file import ScreenSettings
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import english
from affectrig_experiment.presentation.display.drawing import Theme
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.display.psychopy_window import ParticipantWindow
from affectrig_experiment.presentation.screens.base import Page, rgb
from affectrig_hardware.lsl import now
from affectrig_hardware.processes import Link

PART = "keyboard"
_TAKE_BY_CLICK = "Click into the participant's window at the start and after each use of the console."


def serve(link: Link, settings: ScreenSettings, seconds: float) -> None:
    """Send each instruction as it is shown, and a finding on it. Each waits for this many seconds."""
    theme = Theme(rgb(settings.background))
    window = ParticipantWindow(settings, theme.background)
    page = Page(window.area, theme, Fonts(None, "en"), english())

    def ask(text: str, is_wanted: Callable[[Input], bool]) -> bool:
        layers, deadline = [page.centred_text(text)], now() + seconds
        window.take_inputs(watches_escape=False)
        link.send(text)
        while now() < deadline and not link.stopping.is_set():
            window.draw(theme.background, layers)
            window.refresh.flip(None)
            if any(map(is_wanted, window.take_inputs(watches_escape=True))):
                return True
        return False

    def is_space(action: Input) -> bool:
        return action.kind == "key" and action.value == "space"

    def is_escape_elsewhere(action: Input) -> bool:
        return action.kind == "command" and action.value == "blank" and not window.listener.focus.has_keyboard

    try:
        has_focus = ask("Without clicking, press the space bar.", is_space)
        text = f"The participant's window {'got' if has_focus else 'did not get'} the keyboard when it opened."
        link.send(Finding.judged(PART, has_focus, text, _TAKE_BY_CLICK))
        is_heard = ask("Switch to another program, with Alt+Tab or a click, and press Esc there.", is_escape_elsewhere)
        text = f"Esc {'was' if is_heard else 'was not'} noticed while another program had the keyboard."
        link.send(Finding.judged(PART, is_heard, text, "To blank the screen, use the console's Blank button."))
        if window.listener.focus.has_keyboard:
            link.send(Finding(PART, "not tested", "The keyboard never left the window.", "Run the test again."))
            return
        window.take_focus()
        is_back = ask("Without clicking, press the space bar again.", is_space)
        text = f"The window {'took' if is_back else 'could not take'} the keyboard back from the other program."
        link.send(Finding.judged(PART, is_back, text, _TAKE_BY_CLICK))
    finally:
        window.close()
