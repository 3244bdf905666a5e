"""What the supervisor and the window tell each other."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from affectrig.config.measures import Measure
from affectrig.config.rig_file import Rig
from affectrig.config.trigger_codes import CodeTable
from affectrig.io.formats.xdf_layout import events_header, ratings_header
from affectrig.own_code import Sources
from affectrig.store.journal import Entry
from affectrig.store.plan import Trial
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import Words
from affectrig_hardware.messages import Chunk
from affectrig_hardware.simulation.feelings import Feelings

SOUND = "sound device"
"""The subject of the one alarm that cannot be accepted: a film that is seen mute is spent."""


@dataclass(frozen=True)
class Job:
    """All that one run is to do."""

    trials: tuple[Trial, ...]
    withheld: frozenset[str]
    """Stimuli that must not come again in cued recall."""
    blanked: frozenset[str]
    """The identities of the stimuli that this person must never see again."""
    stimulus_hashes: dict[str, str]
    paths: dict[str, Path]
    scale_pictures: dict[str, Path]
    code: Sources
    rig: Rig
    rig_folder: Path
    measures: tuple[Measure, ...]
    codes: CodeTable
    words: Words
    fonts: Fonts
    feelings: Feelings
    simulated: bool
    autopilot: bool
    caution: str
    """What the operator should confirm before the start, if anything."""
    opening: str
    """The first screen's text, unless the first trial has its own."""
    asks: bool
    """The start waits for the operator, if there is a terminal."""


@dataclass(frozen=True)
class Command:
    """To the window: test_marker, hold, release, skip, repeat, cancel repeat, blank, unblank, focus, end or hurry.

    From it: an operator's key that was pressed there, or close.
    """

    name: str
    trial: str = ""
    """The one that a skip or a repeat is meant for."""


@dataclass(frozen=True)
class Outcome:
    """What became of an operator's command."""

    text: str
    is_refusal: bool = False


@dataclass(frozen=True)
class WindowState:
    """The trials that commands would mean now, and what the participant can do."""

    to_skip: str = ""
    to_repeat: str = ""
    waiting_repeat: str = ""
    waits_for_space: bool = False
    has_keyboard: bool = True
    has_pointer: bool = True


def trial_name(trial: Trial | None) -> str:
    return f"{trial.block}/{trial.number}" if trial else ""


@dataclass(frozen=True)
class Waiting:
    """The window has reached a trial boundary, and holds there."""


@dataclass(frozen=True)
class Responding:
    """The response to a stimulus that was shown whole lasts until then, so the recording must too."""

    until: float


@dataclass(frozen=True)
class Finished:
    complete: bool


def chunks_of(entries: list[Entry]) -> list[Chunk]:
    chunks = []
    if events := [item for item in entries if item["type"] == "event"]:
        chunks.append(Chunk(events_header(), [e["time"] for e in events], [[e["value"]] for e in events]))
    for axis in (1, 2):
        rated = (item for item in entries if item["type"] == "ratings" and item.get("axis", 1) == axis)
        if samples := [sample for item in rated for sample in item["samples"]]:
            table = np.array(samples, dtype=float)  # an untouched scale becomes NaN
            chunks.append(Chunk(ratings_header(axis), table[:, 0], table[:, 1:]))
    return chunks
