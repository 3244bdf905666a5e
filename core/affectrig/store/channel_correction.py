"""Corrects the names, kinds and units of a device's channels in a session that was recorded with wrong ones."""

from collections import Counter
from contextlib import ExitStack
from dataclasses import replace

from affectrig.config.channel_map import can_be_in, column_index, parse_channel_map
from affectrig.config.rig_file import ChannelSettings, Device
from affectrig.data.channels import FNIRS_UNITS, Channel
from affectrig.data.plausibility import implausible_amplitudes
from affectrig.data.recording import Recording
from affectrig.errors import UserError, suggest
from affectrig.session import Run, Session
from affectrig.store.corrections import Correction, add_correction, changes_in_words, correction_of
from affectrig.store.run_signals import recorded_streams

_UNIT_REMEDY = f"Give uV, mV or V; for skin conductance uS; for fNIRS one of {', '.join(FNIRS_UNITS)}."


def correct(sessions: list[Session], device: str, channels: str = "", unit: str = "") -> list[str]:
    """Correct a device's channels in every run of these sessions, and return lines that describe the changes.

    With neither `channels` nor `unit`, it only lists the channels. Either all runs are corrected or none, because
    repeating a half-finished swap would swap some runs back.
    """
    edits, planned, lines = parse_channel_map(channels), [], []
    with ExitStack() as locks:
        for session in {session.folder: session for session in sessions}.values():
            if not session.exists():
                raise UserError(f"there is no {session}.", "See 'affectrig participants list'.")
            locks.enter_context(session.locked())
            for run, stream in _streams_of(session, device):
                before, correction = _plan_correction(run, stream, edits, unit)
                after = list(correction.channels)
                if edits or unit:
                    planned.append((run, correction))
                    lines.append(f"{session}: {changes_in_words(before, after) or 'the channels stay as they were'}.")
                else:
                    listed = (f"{n:>3}  {c.name:<24} {c.kind:<14} {c.unit}".rstrip() for n, c in enumerate(after, 1))
                    lines.append("\n".join([f"{session}:", *listed]))
                implausible = implausible_amplitudes(replace(stream, channels=after)).values()
                lines += [f"Note: {session} has an {description}." for description in implausible]
        for run, correction in planned:
            add_correction(run.folder, correction)
    return list(dict.fromkeys(lines))


def _streams_of(session: Session, device: str) -> list[tuple[Run, Recording]]:
    """Return the device's streams that have samples, each with its run."""
    streams = [(run, stream) for run in session.runs() for stream in recorded_streams(run) if len(stream.times)]
    # A board's main stream bears the device's name. A further one is chosen by its own, such as 'eeg auxiliary'.
    named = [(run, s) for run, s in streams if s.name == device and run.info.rig.devices[s.device].driver]
    if found := named or [(run, stream) for run, stream in streams if stream.device == device]:
        return found
    recorded = suggest(device, (stream.device for _, stream in streams))
    raise UserError(
        f"affectrig recorded no signal of a device '{device}' in {session}.",
        f"{recorded} To correct a vendor's file, import it again with other options.".strip(),
    )


def _plan_correction(
    run: Run, stream: Recording, edits: dict[str, ChannelSettings], unit: str
) -> tuple[list[Channel], Correction]:
    """Return the stream's channels as they stand now, and the correction that would apply the edits to them."""
    earlier = correction_of(run.folder, stream)
    before = list(earlier.channels) if earlier else stream.channels
    columns = {column_index(key, [channel.name for channel in before]): edit for key, edit in edits.items()}
    if len(columns) < len(edits):
        raise UserError("--channels lists one channel twice, by its number and by its name.", "Give each once.")
    after = _edited_channels(before, columns, run.info.rig.devices[stream.device], unit)
    if unit:
        if not any(can_be_in(channel, unit) for channel in after):
            raise UserError(f"no channel of {stream.device} can be in '{unit}'.", _UNIT_REMEDY)
        after = [replace(channel, unit=unit) if can_be_in(channel, unit) else channel for channel in after]
    given = {c.kind for n, c in enumerate(after) if can_be_in(c, unit) or (n in columns and columns[n].unit)}
    confirmed = tuple(sorted(given.union(earlier.confirmed if earlier else ())))
    return before, Correction(device=stream.device, stream=stream.name, channels=tuple(after), confirmed=confirmed)


def _edited_channels(
    before: list[Channel], columns: dict[int, ChannelSettings], device: Device, common_unit: str
) -> list[Channel]:
    """Apply edits by column. A channel that takes another's name replaces it, and the other is no longer scored."""
    holders = {channel.name.casefold(): column for column, channel in enumerate(before) if channel.is_signal}
    after = list(before)
    for column, edit in columns.items():
        old = before[column]
        name = edit.name or old.name
        holder = holders.get(name.casefold(), column)
        if holder not in columns:
            after[holder] = replace(before[holder], name=f"ch{holder + 1}", kind="other")
        namesake = before[holder]
        kind = edit.kind or (namesake.kind if namesake.is_signal else device.kind)
        if not kind:
            raise UserError(f"it is not known what {name} measures.", f"Write {column + 1}={name}:emg:uV, say.")
        new = replace(old, name=name, kind=kind, limits=old.limits or namesake.limits or device.limits, auxiliary=False)
        # The rig's unit may have overruled the stream's, and was given only to channels that were scored.
        known = [channel.unit if channel.is_signal else "" for channel in (old, namesake)]
        unit = edit.unit or (common_unit if can_be_in(new, common_unit) else None)
        unit = unit or _infer_unit(new, column, known, [device.unit, old.unit])
        if edit.unit and new.properties.unit and not can_be_in(new, unit):
            raise UserError(f"{name} cannot be in '{unit}'.", _UNIT_REMEDY)
        after[column] = replace(new, unit=unit)
    for name, count in Counter(channel.name.casefold() for channel in after if channel.is_signal).items():
        if count > 1:
            raise UserError(f"{count} channels would be called '{name}'.", "Name them apart.")
    return after


def _infer_unit(channel: Channel, column: int, known: list[str], likely: list[str | None]) -> str:
    """Choose the unit of a renamed channel.

    `known` holds the units of its column and of the channel that had its name. Either could be right, so the user must
    choose if they differ. `likely` holds the fallbacks.
    """
    if not channel.properties.unit:
        return known[1] or channel.unit
    fitting = list(dict.fromkeys(unit for unit in known if can_be_in(channel, unit)))
    if len({replace(channel, unit=unit).scale or unit for unit in fitting}) > 1:
        written = f"{column + 1}={channel.name}:{channel.kind}:{fitting[0]}"
        raise UserError(f"{channel.name} could be in {' or '.join(fitting)}.", f"Say which, as in {written}.")
    return next((unit for unit in (*fitting, *likely) if unit and can_be_in(channel, unit)), "")
