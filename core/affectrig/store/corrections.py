"""Stores and applies corrections of a device's channels. The raw files keep what rig.yaml said at the time."""

import secrets
from dataclasses import replace
from pathlib import Path

from affectrig.data.channels import Channel, Kind
from affectrig.data.plausibility import implausible_amplitudes, without_units
from affectrig.data.recording import Recording
from affectrig.io.copy_names import original_files
from affectrig.io.files import in_written_order
from affectrig.store import stored
from affectrig.store.plan import Stored

PATTERN = "correction-*.json"


class Correction(Stored):
    """The true names, kinds and units of one stream's channels."""

    format: int = stored.STORED_FORMAT
    device: str
    channels: tuple[Channel, ...]
    """All of the stream's channels, changed or not."""
    confirmed: tuple[Kind, ...]
    """The kinds whose unit the user gave. Such a unit is kept even if the amplitudes are implausible."""
    stream: str = ""
    """Which of the device's streams it is. Earlier releases recorded only one, and left this out."""


def corrections_in(run_folder: Path) -> list[Correction]:
    """List a run's corrections, oldest first."""
    return [stored.load(path, Correction) for path in in_written_order(original_files(run_folder, PATTERN))]


def correction_of(run_folder: Path, stream: Recording) -> Correction | None:
    """Return a stream's newest correction. A device that reconnected with other channels counts as another stream."""
    fitting = [
        correction
        for correction in corrections_in(run_folder)
        if (correction.device, len(correction.channels)) == (stream.device, len(stream.channels))
        and correction.stream in ("", stream.name)
    ]
    return fitting[-1] if fitting else None


def add_correction(run_folder: Path, correction: Correction) -> None:
    number = len(original_files(run_folder, PATTERN)) + 1
    # The suffix tells apart those that two PCs made.
    stored.save(run_folder / f"correction-{number}-{secrets.token_hex(4)}.json", correction)


def as_scored(run_folder: Path, stream: Recording) -> tuple[Recording, list[str]]:
    """Apply a stream's correction, and remove units that make its amplitudes implausible. Notes describe both."""
    notes = []
    if correction := correction_of(run_folder, stream):
        if changes := changes_in_words(stream.channels, list(correction.channels)):
            notes.append(f"{stream.device} was corrected: {changes}.")
        pairs = zip(correction.channels, stream.channels, strict=True)
        stream = replace(stream, channels=[replace(new, unreferenced=old.unreferenced) for new, old in pairs])
    implausible = implausible_amplitudes(stream)
    for kind in implausible.keys() & set(correction.confirmed if correction else ()):
        notes.append(f"{stream.device} has an {implausible.pop(kind)}. That unit was confirmed by hand.")
    notes += [
        f"{stream.device} has an {description}, so no result is in its unit. Give the true unit with "
        "'affectrig correct', and in rig.yaml."
        for description in implausible.values()
    ]
    return without_units(stream, list(implausible)), notes


def changed_channels(before: list[Channel], after: list[Channel]) -> list[str]:
    """Describe each channel whose name, kind or unit was changed."""

    def described(channel: Channel) -> str:
        return f"{channel.name} ({channel.kind}, {channel.unit or 'no unit'})" if channel.is_signal else "not scored"

    pairs = enumerate(zip(map(described, before), map(described, after), strict=True), 1)
    return [f"channel {number} is {new}, and was {old}" for number, (old, new) in pairs if old != new]


def changes_in_words(before: list[Channel], after: list[Channel]) -> str:
    """Describe the first four changed channels in one line, and count the rest."""
    changed = changed_channels(before, after)
    return "; ".join(changed if len(changed) <= 4 else [*changed[:4], f"and {len(changed) - 4} more"])
