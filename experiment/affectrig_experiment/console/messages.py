"""What the supervisor and the console tell each other."""

from dataclasses import dataclass
from typing import Any

BUTTONS = ("start", "test", "accept", "pause", "continue", "blank", "skip", "repeat", "cancel repeat", "stop", "focus")
ORDERS = (*BUTTONS, "note", "draft")
"""A draft is a note that is still being typed."""


@dataclass(frozen=True)
class Listening:
    port: int


@dataclass(frozen=True)
class Seen:
    """A page has fetched the state."""

    has_ended: bool


@dataclass(frozen=True)
class Order:
    name: str
    text: str = ""
    """A note, or for a start the confirmed programs, a line each."""
    trial: str = ""
    """The one that a skip or repeat is meant for, or in which a note was begun."""


@dataclass(frozen=True)
class View:
    """Replaces these parts of what the page shows."""

    parts: dict[str, Any]
