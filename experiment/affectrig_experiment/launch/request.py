"""The options with which the operator starts a run."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    """The options of `affectrig run`."""

    participant: str
    session: int = 1
    blocks: Sequence[str] = ()
    autopilot: bool = False
    resume: bool = False
    repeat_interrupted: bool = False
    confirmed: bool = False
    """Whether the vendors' programs are known to be recording. It is needed when there is no terminal to ask in."""
    pilot: bool = False
    language: str = ""
    consent: Sequence[str] | None = None
    """Which of "face", "voice" and "share" the participant has agreed to. With None, the roster decides."""
    arm: bool | None = None
    """Whether the stimulators are armed. With None, the operator is asked."""
