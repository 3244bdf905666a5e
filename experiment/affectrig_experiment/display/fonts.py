"""Finds a font for every character of a text. PsychoPy would draw boxes for those that its one font lacks."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import freetype
from PIL import ImageFont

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

    def runs(self, line: str) -> list[tuple[str, ImageFont.FreeTypeFont]]:
        runs: list[tuple[str, ImageFont.FreeTypeFont]] = []
        for character in line:
            font = self.by_character.get(character, runs[-1][1] if runs else self.default)
            runs.append((runs.pop()[0] + character if runs and runs[-1][1] is font else character, font))
        return runs

    def width(self, line: str) -> float:
        return sum(font.getlength(run) for run, font in self.runs(line))


class Fonts:
    def __init__(self, own: Path | None, language: str):
        self._own = own
        self._language = language[:2].lower()

    @staticmethod
    def can_open(path: Path) -> bool:
        return _face(path) is not None

    def missing(self, text: str) -> str:
        """The characters that no font here has."""
        return "".join(sorted(_drawn(text) - _choose(self._own, self._language, _drawn(text)).keys()))

    def typeface(self, text: str, pixels: int) -> Typeface:
        def sized(path: Path) -> ImageFont.FreeTypeFont:
            return _sized(path, _NOTO_FACE.get(self._language, 0) if "NotoSansCJK" in path.name else 0, pixels)

        chosen = {c: sized(path) for c, path in _choose(self._own, self._language, _drawn(text)).items()}
        return Typeface(chosen, next(iter(chosen.values()), None) or sized(next(_candidates(self._own, ""))))


def _drawn(text: str) -> frozenset[str]:
    return frozenset(c for c in text if not c.isspace() and unicodedata.category(c) != "Cf")


@lru_cache(maxsize=1024)
def _choose(own: Path | None, language: str, characters: frozenset[str]) -> dict[str, Path]:
    """The first font that has them all; failing that, for each the first that has it."""
    chosen: dict[str, Path] = {}
    for path in _candidates(own, language):
        if face := _face(path):
            has = dict.fromkeys((c for c in sorted(characters) if face.get_char_index(ord(c))), path)
            if len(has) == len(characters):
                return has
            chosen = has | chosen
            if len(chosen) == len(characters):
                break
    return chosen


def _candidates(own: Path | None, language: str) -> Iterator[Path]:
    if own:
        yield own
    for package, inside in _BUNDLED:
        if (spec := find_spec(package)) and spec.origin:
            yield Path(spec.origin).parent / inside
    yield from _installed(language)


@cache
def _installed(language: str) -> list[Path]:
    from matplotlib.font_manager import findSystemFonts

    liked = (*_BY_LANGUAGE.get(language, ()), *_GENERAL)

    def rank(path: Path) -> tuple[int, bool, str]:
        name = path.name.lower()
        styled = any(style in name for style in ("bold", "italic", "oblique", "light", "thin"))
        return next((i for i, part in enumerate(liked) if part in name), len(liked)), styled, name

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
def _sized(path: Path, index: int, pixels: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(path, pixels, index)
