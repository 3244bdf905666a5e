"""Wording that many messages share."""

from collections.abc import Sequence


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return a number with its noun, as in '1 trial' or '3 trials'."""
    return f"{count} {noun}" if count == 1 else f"{count} {plural or noun + 's'}"


def first_few(names: Sequence[str], most: int) -> str:
    """List at most `most` names, and count the rest, as in 'a, b and 3 more'."""
    listed = ", ".join(names[:most])
    return f"{listed} and {len(names) - most} more" if len(names) > most else listed


def listed(words: Sequence[str]) -> str:
    """Join words as in 'a, b and c'."""
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
