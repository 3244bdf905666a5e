"""Reads numbers and yes-or-no answers as people and programs write them."""

import math
import re
import unicodedata

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")

# Thousands marks that cannot be decimal signs: 1,250.5 or 1.250,5 or 1 250.
_GROUPED = re.compile(r"[+-]?\d{1,3}(?=(?P<mark>[., ']))((?P=mark)\d{3})+(?:(?!(?P=mark))[.,]\d+|(?<=[ ']...))")


def is_yes(text: str) -> bool:
    return text.lower() in {"yes", "y", "true", "1", "x"}


def parse_number(text: str) -> float | None:
    """Parse a finite number with a decimal point or comma. Return None for any other text."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None
