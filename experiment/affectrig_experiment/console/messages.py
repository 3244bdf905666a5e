"""What the supervisor and the console tell each other."""

from dataclasses import dataclass
from typing import Any

ORDERS = ("start", "test", "accept", "pause", "continue", "blank", "skip", "repeat", "stop", "note", "focus")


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
    """A note; the trial that a skip or repeat is meant for; or for a start, the confirmed programs, a line each."""


@dataclass(frozen=True)
class View:
    """Replaces these parts of what the page shows."""

    parts: dict[str, Any]
