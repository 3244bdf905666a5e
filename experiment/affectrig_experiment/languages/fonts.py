"""Finds a font for every character of a text.

PsychoPy uses a single font, and would draw a box for each character that it lacks.
"""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Literal

import freetype
from PIL import ImageFont, features

from affectrig_experiment.languages.right_to_left import beyond_basic_layout, has_right_to_left, joined, visual_order

_BUNDLED = (
    ("psychopy", "assets/fonts/NotoSans-Regular.ttf"),
    ("matplotlib", "mpl-data/fonts/ttf/DejaVuSans.ttf"),
)
# Parts of file names. Chinese, Japanese and Korean share characters, but draw them differently.
_BY_LANGUAGE = {
    "ja": ("yugothr", "meiryo", "ヒラキ", "msgothic"),
    "zh": ("msyh", "pingfang"),
    "ko": ("malgun",),
}
_GENERAL = ("notosanscjk-regular", "segoeui.", "arial unicode", "notosans")
_NOTO_FACE = {"ko": 1, "zh": 2}


@dataclass(frozen=True)
class Typeface:
    """The fonts for one text, at one size."""

    by_character: dict[str, ImageFont.FreeTypeFont]
    default: ImageFont.FreeTypeFont
    reorders: bool = False
    """Whether right-to-left text must be reordered here, because Pillow will not do it."""

    def direction(self, right_to_left: bool) -> Literal["rtl", "ltr"] | None:
        """Return the `direction` argument for Pillow, whose basic layout accepts only None."""
        if self.default.layout_engine == ImageFont.Layout.BASIC:
            return None
        return "rtl" if right_to_left else "ltr"

    def runs(self, line: str, right_to_left: bool = False) -> list[tuple[str, ImageFont.FreeTypeFont]]:
        """Split a line into the stretches that share a font, from left to right."""
        if self.reorders:
            line = visual_order(line, right_to_left)
        runs: list[tuple[str, ImageFont.FreeTypeFont]] = []
        for character in line:
            font = self.by_character.get(character, runs[-1][1] if runs else self.default)
            runs.append((runs.pop()[0] + character if runs and runs[-1][1] is font else character, font))
        return runs

    def width(self, line: str) -> float:
        return sum(font.getlength(run) for run, font in self.runs(line))


class Fonts:
    """Chooses among the study's font, the fonts that come with our dependencies and the system's, in that order."""

    def __init__(self, study_font: Path | None, language: str):
        self._study_font = study_font
        self._language = language[:2].lower()

    @staticmethod
    def can_open(path: Path) -> bool:
        return _face(path) is not None

    def missing(self, text: str) -> str:
        """Return the characters of a text that no available font has."""
        characters = self._characters(text)
        return "".join(sorted(characters - _choose(self._study_font, self._language, characters).keys()))

    def fault(self, text: str) -> str | None:
        """Return why this text cannot be drawn on this computer, with the remedy, or None if it can."""
        if missing := self.missing(text):
            return f"no font here can draw this text (lacking: {missing}). Install one, or name its file under 'font'."
        if self._has_full_layout(text) or not (unjoined := beyond_basic_layout(text)):
            return None
        if features.check("raqm"):
            return (
                f"these letters ({unjoined}) join only if one font has the whole text. Name such a font under 'font'."
            )
        return (
            f"these letters ({unjoined}) cannot be joined or placed without the FriBiDi library. "
            "Install it as docs/languages.md describes, or show the text as a picture."
        )

    def typeface(self, text: str, pixels: int) -> Typeface:
        layout = ImageFont.Layout.RAQM if self._has_full_layout(text) else ImageFont.Layout.BASIC

        def sized(path: Path) -> ImageFont.FreeTypeFont:
            return _sized(path, _NOTO_FACE.get(self._language, 0) if "NotoSansCJK" in path.name else 0, pixels, layout)

        chosen = {
            c: sized(path) for c, path in _choose(self._study_font, self._language, self._characters(text)).items()
        }
        default = next(iter(chosen.values()), None) or sized(next(_candidates(self._study_font, "")))
        return Typeface(chosen, default, self._reorders(text))

    def _has_full_layout(self, text: str) -> bool:
        """Return whether Pillow's full (Raqm) layout can draw this text.

        It needs FriBiDi, and cannot order a right-to-left line that is drawn in several fonts.
        """
        if not features.check("raqm"):
            return False
        return (
            not has_right_to_left(text)
            or len(set(_choose(self._study_font, self._language, _visible_characters(text)).values())) == 1
        )

    def _reorders(self, text: str) -> bool:
        return has_right_to_left(text) and not self._has_full_layout(text)

    def _characters(self, text: str) -> frozenset[str]:
        """Return every character that may be drawn for this text.

        Arabic letters are included in their isolated forms too, because a word may be broken across lines.
        """
        if not self._reorders(text):
            return _visible_characters(text)
        return _visible_characters(visual_order(" ".join(text.split()), True) + joined(" ".join(text)) + text)


def _visible_characters(text: str) -> frozenset[str]:
    return frozenset(c for c in text if not c.isspace() and unicodedata.category(c) != "Cf")


@lru_cache(maxsize=1024)
def _choose(study_font: Path | None, language: str, characters: frozenset[str]) -> dict[str, Path]:
    """Choose a font for each character.

    The first font that has all the characters is used. Failing that, each gets the first font that has it.
    """
    chosen: dict[str, Path] = {}
    for path in _candidates(study_font, language):
        if face := _face(path):
            has = dict.fromkeys((c for c in sorted(characters) if face.get_char_index(ord(c))), path)
            if len(has) == len(characters):
                return has
            chosen = has | chosen
            if len(chosen) == len(characters):
                break
    return chosen


def _candidates(study_font: Path | None, language: str) -> Iterator[Path]:
    if study_font:
        yield study_font
    for package, inside in _BUNDLED:
        if (spec := find_spec(package)) and spec.origin:
            yield Path(spec.origin).parent / inside
    yield from _installed(language)


@cache
def _installed(language: str) -> list[Path]:
    """List the system's fonts, with those that suit the language first."""
    from matplotlib.font_manager import findSystemFonts

    preferred = (*_BY_LANGUAGE.get(language, ()), *_GENERAL)

    def rank(path: Path) -> tuple[int, bool, str]:
        name = path.name.lower()
        styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin"))
        return next((i for i, part in enumerate(preferred) if part in name), len(preferred)), styled, name

    return sorted((Path(path) for path in findSystemFonts() if "lastresort" not in path.lower()), key=rank)


@lru_cache(maxsize=16)
def _face(path: Path) -> Any:
    try:
        with path.open("rb") as file:  # FreeType itself cannot open every name on Windows
            face = freetype.Face(file)
    except (OSError, freetype.FT_Exception):
        return None
    return face if face.is_scalable else None


@lru_cache(maxsize=64)
def _sized(path: Path, index: int, pixels: int, layout: ImageFont.Layout) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, pixels, index, layout_engine=layout)
