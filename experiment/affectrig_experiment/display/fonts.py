"""Chooses a font that has every character of a text. PsychoPy would draw boxes for the missing ones."""

import unicodedata
from collections.abc import Iterator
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


class Fonts:
    def __init__(self, own: Path | None, language: str):
        self._own = own
        self._language = language[:2].lower()

    @staticmethod
    def can_open(path: Path) -> bool:
        return _face(path) is not None

    def missing(self, text: str) -> str:
        """The characters that the best font for this text lacks."""
        return _choose(self._own, self._language, _drawn(text))[1]

    def font(self, text: str, pixels: int) -> ImageFont.FreeTypeFont:
        path = _choose(self._own, self._language, _drawn(text))[0]
        return _sized(path, _NOTO_FACE.get(self._language, 0) if "NotoSansCJK" in path.name else 0, pixels)


def _drawn(text: str) -> frozenset[str]:
    return frozenset(c for c in text if not c.isspace() and unicodedata.category(c) != "Cf")


@lru_cache(maxsize=1024)
def _choose(own: Path | None, language: str, characters: frozenset[str]) -> tuple[Path, str]:
    tried = []
    for path in _candidates(own, language):
        if face := _face(path):
            missing = "".join(sorted(c for c in characters if not face.get_char_index(ord(c))))
            if not missing:
                return path, ""
            tried.append((path, missing))
    return min(tried, key=lambda pair: len(pair[1]))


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
