"""The messages between the supervisor and the console process."""

from dataclasses import dataclass
from typing import Any

BUTTONS = (
    "start",
    "test",
    "accept",
    "pause",
    "continue",
    "blank",
    "skip",
    "repeat",
    "cancel repeat",
    "stop",
    "focus",
    "arm",
    "disarm",
)
PAGE_COMMANDS = (*BUTTONS, "note", "draft")
"""Every command that the page may send. A draft is a note that is still being typed."""


@dataclass(frozen=True)
class Listening:
    """The server has opened this port."""

    port: int


@dataclass(frozen=True)
class Fetched:
    """A page has fetched the state."""

    has_ended: bool


@dataclass(frozen=True)
class PageCommand:
    """A button press or a note from the page."""

    name: str
    text: str = ""
    """A note's text or, for a start, the names of the confirmed programs, one on each line."""
    trial: str = ""
    """The trial that a skip or a repeat applies to, or in which the operator began to type a note."""


@dataclass(frozen=True)
class View:
    """New values for these parts of the page's state."""

    parts: dict[str, Any]
