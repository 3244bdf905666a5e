"""The models of session.json and run.json, and the reading and writing of all stored models."""

import json
from pathlib import Path
from typing import Any, TypeVar

from pydantic import Field, ValidationError

from affectrig.config.rig_file import Rig
from affectrig.config.trigger_codes import CodeTable
from affectrig.errors import UserError
from affectrig.io.files import write_atomically
from affectrig.store.plan import Plan, Stored

STORED_FORMAT = 3
"""Each format only adds to the one before, so older files need no conversion. Imports are the exception."""


class SessionInfo(Stored):
    """The contents of session.json."""

    format: int = STORED_FORMAT
    uuid: str
    created: str
    simulated: bool
    slot: int
    study: dict[str, Any]
    codes: CodeTable
    stimulus_hashes: dict[str, str]
    plan: Plan
    language: str = ""
    """The participant's language. It is empty if they had the study's."""
    file_hashes: dict[str, str] = Field(default_factory=dict)
    """The hashes of questionnaires, pictures on scales, and the lab's own code."""
    roster_changes: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The old and new values of the roster cells that `run` wrote. A relabelling moves them with the session."""


class Delay(Stored):
    """How long after its marker a screen event appears in a device's signal."""

    ms: float
    source: str
    """One of photodiode, microphone and rig.yaml."""
    spread_ms: float | None = None
    measured: str = ""
    sound_ms: float | None = None
    """How much later than the picture the sound came, if a photodiode and a microphone were both recorded."""


class RunInfo(Stored):
    """The contents of run.json."""

    format: int = STORED_FORMAT
    uuid: str = ""
    """It is empty in an imported run, and before format 3."""
    session_uuid: str
    blocks: tuple[str, ...]
    rig: Rig
    delays: dict[str, Delay]
    simulated: bool
    autopilot: bool = False
    software: dict[str, str]
    anchor_utc: str | None
    """When the run began, or None for an imported session."""
    anchor_clock: float
    """What the run's clock read at `anchor_utc`."""
    follows: tuple[str, ...] = ()
    """The runs that existed when this one began. Runs are ordered by this, because a PC's clock can be wrong."""


T = TypeVar("T", bound=Stored)


def save(path: Path, content: Stored) -> None:
    write_atomically(path, content.model_dump_json(indent=1, exclude_none=False).encode())


def load(path: Path, model: type[T]) -> T:
    """Read a stored model. Raises a UserError if the file is missing, damaged or from a newer release."""
    try:
        data = json.loads(path.read_bytes())
        if data["format"] > STORED_FORMAT:
            raise UserError(
                f"it was written in format {data['format']}, and this affectrig reads up to {STORED_FORMAT}.",
                "Upgrade affectrig.",
                file=path,
            )
        return model.model_validate(data)
    except (OSError, ValueError, KeyError, TypeError, ValidationError) as error:
        raise UserError("the file is missing or damaged.", "Restore it from a backup.", file=path) from error
