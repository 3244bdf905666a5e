"""Orders and joins right-to-left text for Pillow's basic layout, which draws characters from left to right.

Pillow's full layout does this itself, but needs FriBiDi, which Windows and macOS lack.
"""

import re
import unicodedata

from arabic_reshaper import ArabicReshaper
from arabic_reshaper.letters import LETTERS_ARABIC
from bidi import get_display
from bidi.algorithm import get_base_level
from bidi.mirror import MIRRORED

# Vowel marks are part of the text. Of the ligatures, only lam-alef is required and found in every Arabic font.
_RESHAPER = ArabicReshaper({"delete_harakat": False, "ARABIC LIGATURE ALLAH": False})
_TAG = "\u034f"
"""The combining grapheme joiner, which is invisible and takes the direction of the character before it."""
_BRACKET = f"([{re.escape(''.join(MIRRORED))}])"
_TAGGED = re.compile(f"{_TAG}{_BRACKET}|{_BRACKET}{_TAG}")
# Syriac, N'Ko, the scripts of India and Sri Lanka, Tibetan, Myanmar, Khmer, Mongolian and Adlam.
_NEEDS_FULL_LAYOUT = re.compile(
    "[\u0700-\u074f\u07c0-\u07ff\u0900-\u0dff\u0f00-\u109f\u1780-\u18af\U0001e900-\U0001e95f]"
)


def has_right_to_left(text: str) -> bool:
    return any(unicodedata.bidirectional(character) in ("R", "AL") for character in text)


def reads_right_to_left(paragraph: str) -> bool:
    """Return whether a paragraph reads from right to left, which its first letter decides."""
    return bool(get_base_level(paragraph))


def joined(text: str) -> str:
    """Replace each Arabic letter by the form that it takes beside its neighbours."""
    return str(_RESHAPER.reshape(text))


def visual_order(line: str, right_to_left: bool) -> str:
    """Return the characters of a line in the order in which they are drawn, from left to right."""
    drawn: list[str] = []
    letter_index = 0
    for character in _reordered(joined(line), right_to_left):
        category = unicodedata.category(character)
        if category == "Mn" and drawn and has_right_to_left(drawn[-1]):
            drawn.insert(letter_index, character)  # in these scripts, a font draws a mark from its letter's left edge
        elif category != "Cf":
            letter_index = len(drawn)
            drawn.append(character)
    return "".join(drawn)


def _reordered(line: str, right_to_left: bool) -> str:
    """Apply the Unicode bidirectional algorithm, and mirror the brackets of right-to-left stretches."""
    # python-bidi's Python algorithm mirrors brackets but does not pair them, and its Rust one does the reverse.
    # So each bracket is followed by a tag, which ends up before it where the text was reversed.
    tagged = "".join(c + _TAG if c in MIRRORED else c for c in line if c != _TAG)
    ordered = str(get_display(tagged, base_dir="R" if right_to_left else "L"))
    return _TAGGED.sub(lambda match: MIRRORED[match[1]] if match[1] else match[2], ordered)


def beyond_basic_layout(text: str) -> str:
    """Return the characters that only Pillow's full layout can join or place."""
    unjoined = {c for c in text if "\u0620" <= c <= "\u08ff" and _is_arabic_letter(c) and c not in LETTERS_ARABIC}
    return "".join(sorted(unjoined | set(_NEEDS_FULL_LAYOUT.findall(text))))


def _is_arabic_letter(character: str) -> bool:
    return unicodedata.name(character, "").startswith("ARABIC LETTER")
