"""Checks that an imported file's channels have a kind and a unit and can be scored, and that no option was ignored."""

import math
from collections.abc import Iterable

import numpy as np

from affectrig.config.channel_map import unit_is_used
from affectrig.data.channels import FNIRS_UNITS, KINDS, VOLTAGES, Channel, Kind
from affectrig.data.face_points import POINT_CHANNELS
from affectrig.data.optodes import has_optode_name, is_haemoglobin
from affectrig.data.plausibility import amplitude_doubts, geometry_doubts, usual_spacing
from affectrig.data.recording import Contents, Recording
from affectrig.data.scorability import device_problems
from affectrig.errors import FaultList, UserError
from affectrig.io.media.streams import open_video, sound_track
from affectrig.people.identifying import VIDEO
from affectrig.phrases import first_few
from affectrig.store.imports import Reading
from affectrig.study import Study


def signal_channels(contents: Contents) -> list[Channel]:
    """Return the channels that will be scored, from the streams that have samples."""
    return [c for stream in contents if len(stream.times) for c in stream.channels if c.is_signal]


def corrected_units(original: Contents, contents: Contents) -> list[str]:
    """Return a note for each unit that the file stated and an option replaced."""
    pairs = [pair for a, b in zip(original, contents, strict=True) for pair in zip(a.channels, b.channels, strict=True)]
    changed = {
        (old.unit, new.unit)
        for old, new in pairs
        if old.unit and (old.microvolts or old.unit) != (new.microvolts or new.unit)
    }
    return [f"where the file says {old}, it is read as {new}." for old, new in sorted(changed)]


def check_channels(contents: Contents, reading: Reading, original: Contents) -> list[str]:
    """Raise UserError for anything that would have to be guessed, and return notes on what will not be scored.

    `original` is the file as it was read, before the options were applied.
    """
    _require_signals(contents, reading)
    faults, notes = FaultList(), []
    for error in _missing_units(signal_channels(contents)):
        faults.add(error)
    faults.raise_any()
    for error in _options_without_effect(contents, reading):
        faults.add(error)
    for stream, as_read in zip(contents, original, strict=True):
        if not len(stream.times):
            continue
        with faults.catching():
            notes += _require_scorable(stream, reading)
        problems = [] if reading.gain == 1 else amplitude_doubts(stream)
        stated_spacing = usual_spacing(as_read.channels)
        if not (
            reading.spacing_mm and stated_spacing and math.isclose(reading.spacing_mm, stated_spacing, rel_tol=0.05)
        ):
            problems += geometry_doubts(stream)
        for problem in problems:
            faults.add(UserError(problem))
    faults.raise_any()
    return notes


def _require_signals(contents: Contents, reading: Reading) -> None:
    """Raise UserError unless the file has samples, and the kind of each channel to be used is known."""
    signals, channels = signal_channels(contents), [channel for stream in contents for channel in stream.channels]
    if not any(len(stream.times) for stream in contents):
        raise UserError("it holds no samples.", "Check that it is the right file.")
    if not signals:
        listed = [f"{number}={channel.name}" for number, channel in enumerate(channels, 1) if not channel.auxiliary]
        raise UserError(
            f"it does not say what its channels measure ({first_few(listed, 16)}).",
            "Say so with --as KIND, and name those to use with --channels, as in 4=zygomaticus,5=corrugator.",
        )
    if (asked := reading.device.kind) not in (None, *(channel.kind for channel in channels)):
        held = ", ".join(dict.fromkeys(channel.kind for channel in signals))
        raise UserError(
            f"it says that it holds {held}, not {asked}.", "If it is wrong, name the channels with --channels."
        )
    for settings in reading.device.channels.values():
        if not settings.kind and any(c.name == settings.name and c.kind == "other" for c in channels):
            remedy = f"Give --as KIND, or its kind after its name, as in {settings.name}:emg."
            raise UserError(f"it does not say what {settings.name} measures.", remedy)


def _missing_units(signals: list[Channel]) -> list[UserError]:
    """Return one error for each physical quantity whose unit is missing or wrong."""
    errors: dict[str, UserError] = {}
    for channel in (channel for channel in signals if not channel.has_fitting_unit):
        if channel.kind in VOLTAGES:
            quantity, units = "voltage", "uV, mV or V"
        elif channel.kind == "eda":
            quantity, units = "conductance", "uS"
        elif has_optode_name(channel) and is_haemoglobin(channel):
            quantity, units = "concentration", "uM, mM or M"
        else:
            quantity, units = "unit of light or haemoglobin", f"as one of: {', '.join(FNIRS_UNITS)}"
        if channel.unit:
            stated = f"is '{channel.unit}', which is not a {quantity}"
            remedy = f"If the file is wrong, give --unit {units}."
        else:
            stated, remedy = "is not stated", f"Give --unit {units}."
        if channel.kind == "eda" and channel.is_resistance:
            remedy = "It is a resistance. Export the conductance: 1000 divided by kΩ gives µS."
        errors.setdefault(quantity, UserError(f"the unit of {channel.name} {stated}.", remedy))
    return list(errors.values())


def _options_without_effect(contents: Contents, reading: Reading) -> list[UserError]:
    signals, errors = signal_channels(contents), []
    if (unit := reading.device.unit) and not unit_is_used(unit, signals):
        stated = ", ".join(dict.fromkeys(channel.unit or "no unit" for channel in signals))
        remedy = "Leave it out, or give a single channel's unit with --channels, as in 1=palm:eda:uS."
        errors.append(UserError(f"the unit {unit} applies to none of its channels, which are in {stated}.", remedy))
    if reading.gain not in (None, 1) and not any(channel.kind in VOLTAGES for channel in signals):
        errors.append(UserError("--gain is for voltages, and it holds none.", "Leave it out."))
    if reading.spacing_mm and not any(channel.kind == "fnirs" for channel in signals):
        errors.append(UserError("--spacing-mm is for fNIRS, and it holds none.", "Leave it out."))
    return errors


def _require_scorable(stream: Recording, reading: Reading) -> list[str]:
    """Raise UserError if the stream cannot be scored, and otherwise return notes on the parts that cannot."""
    names = {channel.name for channel in stream.channels if channel.kind == "face"}
    if names and not stream.videos and not names & {"x_0", "happiness", "au12_r", POINT_CHANNELS[0]}:
        raise UserError("it is neither a video nor a table from OpenFace or py-feat.", "Check the file and its kind.")
    refusal, notes = device_problems(stream.channels, stream.rate, reading.device.kind)
    if refusal:
        raise UserError(refusal, "Check its kind, its names and its rate.")
    signals = [column for column, channel in enumerate(stream.channels) if channel.is_signal and channel.kind != "face"]
    if sparse := [stream.channels[n].name for n in signals if np.mean(np.isnan(stream.samples[:, n])) >= 0.45]:
        notes.append(
            f"{first_few(sparse, 4)} has no value in about half of the rows or more, and no trial with such a row is "
            "scored. If it was sampled more slowly than the other columns, export it in a file of its own."
        )
    if stream.bad_spans:
        notes.append(f"no trial is scored where the file marks the signal as bad ({len(stream.bad_spans)} in all).")
    return notes


def require_consent(study: Study, participant: str, kinds: Iterable[Kind]) -> None:
    """Raise UserError unless the roster allows a recording of each of these kinds."""
    for what in filter(None, dict.fromkeys(KINDS[kind].consent for kind in kinds)):
        if not study.roster.has_consent(participant, what):
            cause = f"{participant} has not agreed to a recording of the {what}."
            raise UserError(cause, f"They need a yes under consent_{what} in participants.csv.")


def require_consent_to_sound(study: Study, participant: str, contents: Contents) -> None:
    """Raise UserError if a video would bring in the voice of someone who has not agreed to that."""
    if study.roster.has_consent(participant, "voice"):
        return
    for path in filter(VIDEO.includes, contents.files):
        with open_video(path) as container:
            if sound_track(container):
                cause = f"it has a sound track, and {participant} has not agreed to a recording of the voice."
                remedy = "Save the video without its sound, or see consent_voice in participants.csv."
                raise UserError(cause, remedy, file=path)
