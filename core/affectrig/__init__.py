"""Studies, sessions and recordings: the parts of affectrig that running and scoring share."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from affectrig.data.recording import Recording
    from affectrig.errors import UserError
    from affectrig.io.formats.reading import read
    from affectrig.session import Session
    from affectrig.study import Study

__all__ = ["Recording", "Session", "Study", "UserError", "read"]

_MODULES = {
    "Recording": "data.recording",
    "Session": "session",
    "Study": "study",
    "UserError": "errors",
    "read": "io.formats.reading",
}


def __getattr__(name: str) -> Any:
    # Names are imported on first use, so that `affectrig --help` and each child process start quickly.
    if name not in _MODULES:
        raise AttributeError(f"module 'affectrig' has no attribute {name!r}")
    return getattr(import_module(f"affectrig.{_MODULES[name]}"), name)
