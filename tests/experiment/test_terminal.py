"""The operator's panel in the terminal."""

import io

import pytest
from rich.console import Console

from affectrig_experiment.supervision.status import by_device
from affectrig_experiment.supervision.terminal import StatusPanel, _panel


@pytest.mark.parametrize("width", [60, 80, 110, 200])
def test_the_prompt_is_whole_at_any_width(width):
    prompt = "Is fnirs recording, and did the test marker (code 7) show there? Press y to start participant 01."
    console = Console(file=io.StringIO(), width=width, force_terminal=True, record=True, color_system="standard")
    console.print(_panel(StatusPanel("Participant 01", 0.5, [], prompt)))
    text = console.export_text()
    assert prompt in " ".join(text.split()) and "\nIs fnirs" in text


def test_many_bad_channels_take_one_line_of_the_operators_panel():
    problems = {f"eeg/E{n}": "flat" for n in range(32)} | {"/dev/ttyUSB0": "gone"}
    assert by_device(problems) == {"eeg/E0, E1, E2, E3 and 28 more": "flat", "/dev/ttyUSB0": "gone"}
