"""What the operator asked for on starting a run."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Request:
    participant: str
    session: int = 1
    blocks: Sequence[str] = ()
    autopilot: bool = False
    resume: bool = False
    repeat_interrupted: bool = False
    confirmed: bool = False
    """The operator's word, where there is no terminal, that the vendors' programs are recording."""
    pilot: bool = False
    language: str = ""
    consent: Sequence[str] | None = None
    """What a new participant has agreed to, of face and share. None leaves it to the roster."""
