"""session.json and run.json."""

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
"""Each format only adds to the one before, which is therefore read as it is. Imports are the exception."""


class SessionInfo(Stored):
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
    """Empty for the study's own."""
    file_hashes: dict[str, str] = Field(default_factory=dict)
    """Of questionnaires, pictures on scales and the lab's own code."""
    roster_changes: dict[str, tuple[str, str]] = Field(default_factory=dict)
    """The cells that its start wrote, before and after. They are this person's, whatever ID was typed."""


class Delay(Stored):
    """How much later than the marker a device shows what was on the screen."""

    ms: float
    source: str
    """photodiode, microphone or rig.yaml."""
    spread_ms: float | None = None
    measured: str = ""


class RunInfo(Stored):
    format: int = STORED_FORMAT
    uuid: str = ""
    """Empty in an imported run, and before format 3."""
    session_uuid: str
    blocks: tuple[str, ...]
    rig: Rig
    delays: dict[str, Delay]
    simulated: bool
    autopilot: bool = False
    software: dict[str, str]
    anchor_utc: str | None
    """None for an imported session."""
    anchor_clock: float
    """What the run's clock read at `anchor_utc`."""
    follows: tuple[str, ...] = ()
    """The runs that existed when this one began. Wall clocks can be wrong; this order cannot."""


T = TypeVar("T", bound=Stored)


def save(path: Path, content: Stored) -> None:
    write_atomically(path, content.model_dump_json(indent=1, exclude_none=False).encode())


def load(path: Path, model: type[T]) -> T:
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
