"""What the screens draw and accept. The tests in live/ show them in a real window."""

import numpy as np
import pytest

from affectrig.config.steps import AffectGridStep, LikertStep, QuestionStep, StimulusStep
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import english
from affectrig_experiment.presentation.display.drawing import Box, Theme
from affectrig_experiment.presentation.display.inputs import Input
from affectrig_experiment.presentation.screens.affect_grid import AffectGridScreen
from affectrig_experiment.presentation.screens.base import Page
from affectrig_experiment.presentation.screens.continuous_rating import RatingInput, Slider
from affectrig_experiment.presentation.screens.likert import LikertScreen
from affectrig_experiment.presentation.screens.question import ChoiceScreen, TypedScreen
from affectrig_experiment.presentation.screens.text import TextScreen
from tests.lab import require


def page(width=800, height=600):
    return Page(Box(0, 0, width, height), Theme((0, 0, 0)), Fonts(None, "en"), english())


def answer(screen, *keys):
    for key in keys:
        screen.handle(
            Input("text" if len(key) == 1 else "key", key, time=1, digit=str(int(key)) if key.isdecimal() else "")
        )
    return screen.answer


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        (["enter"], None),
        (["7"], None),
        (["7", "enter"], [7]),
        (["1", "0", "enter"], [10]),
        (["3", "left", "enter"], [2]),
    ],
)
def test_a_likert_scale_has_no_answer_until_one_is_chosen_and_confirmed(keys, expected):
    assert answer(LikertScreen(page(), LikertStep(name="v", points=10)), *keys) == expected


def test_the_grid_rises_to_the_right_and_upwards():
    assert answer(AffectGridScreen(page(), AffectGridStep()), "enter") is None
    assert answer(AffectGridScreen(page(), AffectGridStep()), *["up"] * 9, "left", "enter") == [4, 9]
    screen = AffectGridScreen(page(), AffectGridStep())
    screen.handle(Input("click", x=max(box.right for box in screen.targets) - 2, y=screen.targets[0].bottom - 2))
    assert answer(screen, "enter") == [9, 1]


def test_a_typed_answer_can_be_corrected_and_cannot_be_empty():
    step = QuestionStep(name="q", text="?")
    assert answer(TypedScreen(page(), step), " ", "enter") is None
    assert answer(TypedScreen(page(), step), "猫", "x", "backspace", "ż", "enter") == ["猫ż"]


@pytest.mark.parametrize("name", ["valence", "arousal"])
def test_a_continuous_scale_is_missing_until_the_mouse_really_moves(name):
    step = StimulusStep(rate=[{"name": name, "range": (-100, 100)}])
    slider = Slider(page(), step)
    rating = RatingInput(step, slider)
    for nudge in ((1, 1), (50, 0) if name == "arousal" else (0, 50)):
        rating.handle(Input("move", "", *np.add(slider.point([0.5]), nudge)))
    assert rating.values == [None]
    rating.handle(Input("move", "", *slider.point([0.75])))
    assert rating.values == pytest.approx([50])
    rating.handle(Input("move", "", 5000, -5000))
    assert rating.values == [100]


def test_a_joystick_rates_two_dimensions_and_the_mouse_does_not_disturb_it():
    step = StimulusStep(rate=["arousal", "valence"], by="joystick")
    rating = RatingInput(step, Slider(page(), step))
    for action in (Input("stick", "", 0.03, -0.02), Input("move", "", 0, 0)):
        rating.handle(action)
    assert rating.values == [None, None]
    rating.handle(Input("stick", "", -0.5, -1))
    assert rating.values == [9, 3]


@pytest.mark.parametrize("size", [(800, 600), (3840, 2160), (1080, 1920)])
def test_long_texts_stay_inside_the_window(size):
    long = "A rather long question, which goes on and on. " * 12
    screens = [
        TextScreen(page(*size), long * 3, waits=True),
        ChoiceScreen(page(*size), QuestionStep(name="q", text=long, choices=[f"choice {n}" for n in range(9)])),
        LikertScreen(page(*size), LikertStep(name="v", text=long, points=11, low=long[:60], high="x" * 50)),
        AffectGridScreen(page(*size), AffectGridStep()),
    ]
    for screen in screens:
        layers = screen.layers(0, 0)
        assert all(b.left >= 0 and b.right <= size[0] and b.top >= 0 and b.bottom <= size[1] for _, b in layers)
        ink = layers[0].pixels[:, :, :3].any(axis=2)
        assert ink.any() and not (ink[0].any() or ink[-1].any() or ink[:, 0].any() or ink[:, -1].any())


def test_japanese_and_polish_letters_in_one_text_are_glyphs_and_not_boxes():
    """A missing glyph is the same box, whatever the letter."""
    require()
    drawn = [TextScreen(page(), text, False).layers(0, 0)[0].pixels.tobytes() for text in ("猫ż", "犬ż", "猫ć")]
    assert len(set(drawn)) == 3
