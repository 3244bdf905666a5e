"""The messages of a run: the job that every process works from, and what the window and the supervisor exchange."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from affectrig.config.measures import Measure
from affectrig.config.rig_file import Rig
from affectrig.config.trigger_codes import CodeTable
from affectrig.io.formats.xdf_layout import estimates_header, events_header, ratings_header
from affectrig.own_code import Sources
from affectrig.store.journal import Entry
from affectrig.store.plan import Trial
from affectrig_experiment.languages.fonts import Fonts
from affectrig_experiment.languages.wording import Words
from affectrig_experiment.sequence.sequencer import SequenceRules
from affectrig_hardware.messages import Chunk, LiveJob
from affectrig_hardware.simulation.feelings import Feelings

SOUND = "sound device"
"""The subject of the only alarm that cannot be accepted, because a film that was seen mute cannot be shown afresh."""


@dataclass(frozen=True)
class Job:
    """The trials that one run may show, and everything that is needed to show them."""

    trials: tuple[Trial, ...]
    sequence_rules: SequenceRules
    withheld: frozenset[str]
    """The keys of the stimuli that cued recall must not show."""
    blanked: frozenset[str]
    """The identities of the stimuli that this person must never see again."""
    stimulus_hashes: dict[str, str]
    paths: dict[str, Path]
    scale_pictures: dict[str, Path]
    sound_paths: dict[str, Path]
    event_seconds: dict[str, float]
    """The length of each timed event's sound or pulse, by the name of its file or stimulator."""
    pulses_given: dict[str, int]
    """For each stimulator that this run may fire, the pulses of earlier runs. It is empty in a simulated session."""
    is_armed: bool | None
    """The operator's decision on the stimulators, or None if they have yet to make it."""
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
    """What the operator should know before the start. It may be empty."""
    opening: str
    """The text of the first screen, unless the first trial has instructions."""
    asks_operator: bool
    """Whether the start waits for the operator's confirmation, provided that there is a terminal."""
    live: LiveJob | None = None
    calibration_block: str = ""
    calibration: tuple[Any, ...] = ()
    """The sums and the counts of the live estimate's calibration in earlier runs."""

    @property
    def possible_trials(self) -> list[Trial]:
        """Every trial that may be shown: those that are fixed, and all that a policy could choose."""
        pools = (
            self.sequence_rules.pools[block] for block in {trial.block for trial in self.trials if trial.is_undecided}
        )
        return [
            *(trial for trial in self.trials if not trial.is_undecided),
            *(trial for pool in pools for trial in pool),
        ]


@dataclass(frozen=True)
class Command:
    """A command between the supervisor and the window.

    The supervisor sends test_marker, hold, release, skip, repeat, cancel repeat, blank, unblank, focus, end and hurry.
    The window sends the operator's keys that were pressed in it, and close.
    """

    name: str
    trial: str = ""
    """The name of the trial that a skip or a repeat applies to."""


@dataclass(frozen=True)
class CommandOutcome:
    """The result of an operator's command, as it is shown to them."""

    text: str
    is_refusal: bool = False


@dataclass(frozen=True)
class WindowState:
    """The trials that skip and repeat would apply to now, and which input devices the participant has."""

    to_skip: str = ""
    to_repeat: str = ""
    waiting_repeat: str = ""
    waits_for_space: bool = False
    has_keyboard: bool = True
    has_pointer: bool = True


def trial_name(trial: Trial | None) -> str:
    """Return the name by which the operator knows a trial, such as "pictures/3". It is empty for no trial."""
    return f"{trial.block}/{trial.number}" if trial else ""


@dataclass(frozen=True)
class Waiting:
    """The window is paused between two trials."""


@dataclass(frozen=True)
class Responding:
    """The recording must go on until this time, to include the response to a stimulus that was shown to its end."""

    until: float


@dataclass(frozen=True)
class Finished:
    """The window has ended normally. `complete` says whether it reached every trial."""

    complete: bool


def journal_chunks(entries: list[Entry]) -> list[Chunk]:
    """Convert the events, continuous ratings and live estimates among journal entries into chunks for the XDF file."""
    chunks = []
    if events := [item for item in entries if item["type"] == "event"]:
        chunks.append(Chunk(events_header(), [e["time"] for e in events], [[e["value"]] for e in events]))
    if estimates := [(item["time"], item["value"]) for item in entries if item["type"] == "estimate"]:
        table = np.array(estimates, dtype=float)
        chunks.append(Chunk(estimates_header(), table[:, 0], table[:, 1:]))
    for axis in (1, 2):
        rated = (item for item in entries if item["type"] == "ratings" and item.get("axis", 1) == axis)
        if samples := [sample for item in rated for sample in item["samples"]]:
            table = np.array(samples, dtype=float)  # an untouched scale becomes NaN
            chunks.append(Chunk(ratings_header(axis), table[:, 0], table[:, 1:]))
    return chunks
