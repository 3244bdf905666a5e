"""Orders and joins right-to-left text for Pillow's basic layout, which draws characters from left to right.

Pillow's full layout does this itself, but needs FriBiDi, which Windows and macOS lack.
"""

import re
import unicodedata

from arabic_reshaper import ArabicReshaper
from arabic_reshaper.letters import LETTERS_ARABIC
from bidi.algorithm import get_base_level, get_display

# Vowel marks are part of the text. Of the ligatures, only lam-alef is required and found in every Arabic font.
_RESHAPER = ArabicReshaper({"delete_harakat": False, "ARABIC LIGATURE ALLAH": False})
_ISOLATES = re.compile("[\u2066-\u2069]")
# Syriac, N'Ko, the scripts of India and Sri Lanka, Tibetan, Myanmar, Khmer, Mongolian and Adlam.
_NEEDS_FULL_LAYOUT = re.compile(
    "[\u0700-\u074f\u07c0-\u07ff\u0900-\u0dff\u0f00-\u109f\u1780-\u18af\U0001e900-\U0001e95f]"
)


def has_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)


def reads_right_to_left(paragraph: str) -> bool:
    """A paragraph has the direction of its first letter."""
    return bool(get_base_level(paragraph))


def joined(text: str) -> str:
    """Each Arabic letter in the form that it takes beside its neighbours."""
    return str(_RESHAPER.reshape(text))


def visual_order(line: str, right_to_left: bool) -> str:
    """The characters to draw, from left to right, for a line of a paragraph with this direction."""
    # python-bidi's Python algorithm mirrors brackets, which its Rust one does not, but it rejects isolates.
    ordered = str(get_display(joined(_ISOLATES.sub("", line)), base_dir="R" if right_to_left else "L"))
    drawn: list[str] = []
    letter_index = 0
    for character in ordered:
        category = unicodedata.category(character)
        if category == "Mn" and drawn and has_right_to_left(drawn[-1]):
            drawn.insert(letter_index, character)  # in these scripts, a font draws a mark from its letter's left edge
        elif category != "Cf":
            letter_index = len(drawn)
            drawn.append(character)
    return "".join(drawn)


def beyond_basic_layout(text: str) -> str:
    """The characters that only Pillow's full layout can join or place."""
    unjoined = {c for c in text if "\u0620" <= c <= "\u08ff" and _is_arabic_letter(c) and c not in LETTERS_ARABIC}
    return "".join(sorted(unjoined | set(_NEEDS_FULL_LAYOUT.findall(text))))


def _is_arabic_letter(character: str) -> bool:
    return unicodedata.name(character, "").startswith("ARABIC LETTER")
