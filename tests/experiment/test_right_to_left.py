"""Hebrew and Arabic are drawn from right to left, with FriBiDi and without."""

import numpy as np
import pytest
from PIL import Image, features

from affectrig import UserError
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.right_to_left import visual_order
from affectrig_experiment.languages.wording import english
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.presentation.display.drawing import Box, Sheet, Theme
from affectrig_experiment.presentation.screens.base import Page
from affectrig_experiment.presentation.screens.text import TextScreen
from tests.lab import FAULTS, needs_faults
from tests.lab.studies import block, make_study


@pytest.fixture(params=["as installed", "without FriBiDi"])
def either_layout(request, monkeypatch):
    if request.param == "without FriBiDi":
        monkeypatch.setattr(features, "check", lambda _: False)


def ink(grey):
    rows, columns = np.nonzero(grey > 100)
    return grey[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1]


def likeness(drawn, expected):
    """The correlation of two texts' pixels, coarse enough to allow for other kerning."""
    small = [np.ravel(Image.fromarray(ink(grey)).resize((60, 12))) for grey in (drawn, expected)]
    return np.corrcoef(*small)[0, 1]


def drawn(text, width=600):
    area = Box(0, 0, width, 200)
    sheet = Sheet(area, (0, 0, 0), Fonts(None, "he"))
    sheet.text(text, area, 40, (255, 255, 255), "lt")
    return sheet.layer().pixels[..., 0]


@needs_faults
def test_the_screen_matches_a_correct_rendering(either_layout):
    page = Page(Box(0, 0, 800, 600), Theme((0, 0, 0)), Fonts(None, "en"), english())
    screen = TextScreen(page, "שלום עולם, לחצו על מקש הרווח.\nمرحبا بالعالم", waits=False)
    grey = screen.layers(0, 1 / 60)[0].pixels[..., 0]
    right, backwards = (
        np.asarray(Image.open(FAULTS / "right-to-left" / name).convert("L")) for name in ("right.png", "seen.png")
    )
    assert likeness(grey, right) > 0.97 > 0.9 > likeness(grey, backwards)


def test_a_wrapped_line_keeps_its_paragraphs_direction(either_layout):
    second_line = drawn("אבגדהוזחטיכל Enter!", width=260)[56:112]
    # The Hebrew letter below selects the same font.
    mark_on_left, mark_on_right = (drawn(f"{line}\nא")[:56] for line in ("!Enter", "Enter!"))
    assert likeness(second_line, mark_on_left) > 0.97 > likeness(second_line, mark_on_right)


@pytest.mark.parametrize(
    ("line", "from_left_to_right"),
    [
        ("אב (ג) 12", ["12 (", "ג", ") ", "ב", "א"]),
        ("אב \u2066OK\u2069", ["OK ", "ב", "א"]),
        ("אב file (A) גד", ["ד", "ג", " file (A) ", "ב", "א"]),
        ("אב ((ג)) [x]", ["[x] ((", "ג", ")) ", "ב", "א"]),
        ("", []),
        ("سلام", ["\ufee1", "\ufefc", "\ufeb3"]),
        ("ب\u200cب", ["\ufe8f", "\ufe8f"]),
    ],
)
def test_numbers_brackets_and_joined_letters_are_put_in_order(line, from_left_to_right):
    assert visual_order(line, right_to_left=True) == "".join(from_left_to_right)


def test_check_refuses_letters_that_only_fribidi_can_join(tmp_path, monkeypatch):
    monkeypatch.setattr(features, "check", lambda _: False)
    study = make_study(tmp_path, [block([{"text": "ښه"}, {"stimulus": 1}])])
    with pytest.raises(UserError, match=r"ښ.*FriBiDi"):
        check_study(study)
