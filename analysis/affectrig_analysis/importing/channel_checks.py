"""Checks that an imported file's channels are understood, and can be scored."""

from affectrig.channels import LIGHT_UNITS, VOLTAGES, Channel
from affectrig.errors import FaultList, UserError
from affectrig.face_points import POINT_CHANNELS
from affectrig.imports import Reading
from affectrig.phrases import first_few
from affectrig.plausibility import amplitude_doubts, geometry_doubts
from affectrig.recording import Contents

LOWEST_RATE = 30


def signal_channels(contents: Contents) -> list[Channel]:
    return [c for stream in contents if len(stream.times) for c in stream.channels if c.is_signal]


def corrected_units(original: Contents, contents: Contents) -> list[str]:
    pairs = [pair for a, b in zip(original, contents, strict=True) for pair in zip(a.channels, b.channels, strict=True)]
    changed = {
        (old.unit, new.unit)
        for old, new in pairs
        if old.unit and (old.microvolts or old.unit) != (new.microvolts or new.unit)
    }
    return [f"where the file says {old}, it is read as {new}." for old, new in sorted(changed)]


def require_understood(contents: Contents, reading: Reading) -> None:
    """Asks for whatever would otherwise have to be guessed."""
    signals, faults = signal_channels(contents), FaultList()
    if not any(len(stream.times) for stream in contents):
        raise UserError("it holds no samples.", "Check that it is the right file.")
    if not signals:
        listed = [
            f"{n}={c.name}" for n, c in enumerate((c for s in contents for c in s.channels), 1) if not c.auxiliary
        ]
        raise UserError(
            f"it does not say what its channels measure ({first_few(listed, 16)}).",
            "Say so with --as KIND, and name those to use with --channels, as in 4=zygomaticus,5=corrugator.",
        )
    if (asked := reading.device.kind) not in (None, *(c.kind for stream in contents for c in stream.channels)):
        held = ", ".join(dict.fromkeys(channel.kind for channel in signals))
        raise UserError(
            f"it says that it holds {held}, not {asked}.", "If it is wrong, name the channels with --channels."
        )
    for stream in contents:
        names = {channel.name for channel in stream.channels if channel.kind == "face"}
        if names and not stream.videos and not names & {"x_0", "happiness", "au12_r", POINT_CHANNELS[0]}:
            faults.add(
                UserError("it is no video, and no table of OpenFace or py-feat.", "Check the file and its kind.")
            )
        if stream.rate < LOWEST_RATE and (fast := {c.kind for c in stream.channels} & {"eeg", "emg", "ecg"}):
            faults.add(UserError(f"{stream.rate:.3g} Hz is too slow for {min(fast)}.", "Check its kind, and its rate."))
    if unitless := [c for c in signals if c.kind in VOLTAGES and not c.microvolts]:
        stated = f"is '{unitless[0].unit}', which is no voltage" if unitless[0].unit else "is not stated"
        faults.add(UserError(f"the unit of {unitless[0].name} {stated}.", "Give --unit uV, mV or V."))
    if any(c.kind == "fnirs" and c.unit not in LIGHT_UNITS for c in signals):
        cause = "it does not say whether its fNIRS is raw light, optical density or haemoglobin."
        faults.add(UserError(cause, f"Give --unit as one of: {', '.join(LIGHT_UNITS)}."))
    for stream in contents:
        doubts = amplitude_doubts(stream) * (reading.gain is None) + geometry_doubts(stream) * (
            reading.spacing_mm is None
        )
        for doubt in doubts:
            faults.add(UserError(doubt))
    faults.raise_any()
