"""What `affectrig rig test` has found out about one part of a rig."""

from typing import Literal, NamedTuple


class Finding(NamedTuple):
    part: str
    """A device's name, a port, or a part of the PC such as the screen."""
    status: Literal["passed", "failed", "not tested"]
    text: str
    remedy: str = ""

    @classmethod
    def judged(cls, part: str, has_passed: object, text: str, remedy: str) -> "Finding":
        return cls(part, "passed", text) if has_passed else cls(part, "failed", text, remedy)

    def __str__(self) -> str:
        return f"{self.text} {self.remedy}".strip()
