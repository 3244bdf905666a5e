"""Scores a study's sessions into tables and a report."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affectrig_analysis.scoring import score

__all__ = ["score"]


def __getattr__(name: str) -> Any:
    # The import is lazy so that a session's closing summary does not wait for the libraries that scoring needs.
    if name != "score":
        raise AttributeError(f"module 'affectrig_analysis' has no attribute {name!r}")
    from affectrig_analysis.scoring import score

    return score
