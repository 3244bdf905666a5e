"""Checks, before a session, whether the channels that a rig records can be scored as the study asks."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from affectrig.config.channel_map import can_be_in, map_channels
from affectrig.config.measure_channels import (
    UnmeasurableError,
    absence,
    find_column,
    measure_columns,
    reference_columns,
    reference_for,
)
from affectrig.config.measures import AS_RECORDED, AVERAGE, Measure
from affectrig.config.rig_file import Device, Rig
from affectrig.config.scoring import Scoring
from affectrig.data.channels import Channel
from affectrig.data.scorability import device_problems
from affectrig.errors import UserError
from affectrig.io.formats.xdf_layout import StreamHeader


@dataclass(frozen=True)
class KnownStream:
    """What is known of a device's stream before it is recorded."""

    device: str
    channels: list[Channel]
    rate: float = 0.0
    """The sampling rate in Hz, or 0 if it is unknown."""
    is_described: bool = True
    """Whether the device itself reported these channels. Otherwise they are only those that rig.yaml lists."""
    may_have_others: bool = False
    """Whether the device may turn out to have further channels that can be scored."""


def known_streams(name: str, device: Device, folder: Path, header: StreamHeader | None = None) -> list[KnownStream]:
    """Describe a device's streams, or raise UserError for a wrong setting.

    `header` is the header of the device's LSL stream, if that was found.
    """
    if device.driver:
        described = import_module(f"affectrig_hardware.sources.{device.driver}").describe(name, device)
        headers = described if isinstance(described, list) else [described]
        return [KnownStream(name, list(stream.channels), stream.rate) for stream in headers]
    if device.replay:
        from affectrig_hardware.sources.stand_ins import replay_feed

        header = replay_feed(name, device, folder).header
    if header:
        return [KnownStream(name, map_channels(device, header.channels), header.rate)]
    return [] if device.media_kind in ("face", "voice", "trigger") else [listed_stream(name, device)]


def listed_stream(name: str, device: Device) -> KnownStream:
    """Describe a stream from rig.yaml alone."""
    channels = []
    for key, settings in device.channels.items():
        channel = Channel(settings.name or key, settings.kind or device.kind or "other")
        stated = settings.unit or (device.unit if channel.kind == device.kind != "fnirs" else None)
        # If rig.yaml gives no unit, the stream may still state one, so assume a unit that fits.
        fitting = (unit for unit in (device.unit, "uV", "uS", "intensity", "uM") if unit and can_be_in(channel, unit))
        channels.append(replace(channel, unit=stated or next(fitting, "")))
    has_labels = device.kind in ("eeg", "fnirs") or not all(settings.name for settings in device.channels.values())
    may_have_others = device.kind != "other" and (has_labels or not channels)
    return KnownStream(name, channels, is_described=False, may_have_others=may_have_others)


def stream_problems(streams: list[KnownStream], rig: Rig) -> tuple[dict[str, str], list[str]]:
    """Return why each unscorable device cannot be scored, and notes on the devices that can be scored in part."""
    refusals, notes = {}, []
    for stream in streams:
        kind = rig.devices[stream.device].kind
        refusal, cautions = device_problems(stream.channels, stream.rate, kind)
        if refusal and not stream.may_have_others:
            refusals[stream.device] = refusal
        else:
            notes += [f"{stream.device}: {text}" for text in filter(None, [refusal, *cautions])]
    return refusals, notes


def scoring_problems(scoring: Scoring, streams: list[KnownStream]) -> Iterator[tuple[tuple[str, ...], str]]:
    """Yield each scoring setting that these streams cannot serve, with the keys that lead to it in study.yaml.

    A rig that records no signals, as for cued recall, has no such problems.
    """
    for name, measure in scoring.measures.items() if streams else ():
        for asked in dict.fromkeys([measure, measure.for_rejection]):
            if cause := _measure_problem(asked, scoring, streams):
                yield ("scoring", "measures", name), f"the measure {name} would have no value: {_with_full_stop(cause)}"
    for stream in streams:
        if any(channel.kind == "eeg" for channel in stream.channels) and not stream.may_have_others:
            try:
                if (reference := reference_for(stream.channels, scoring.reference)) != (AVERAGE,):
                    reference_columns(stream.channels, reference)
            except UnmeasurableError as error:
                yield ("scoring", "reference"), _with_full_stop(str(error))


def _measure_problem(measure: Measure, scoring: Scoring, streams: list[KnownStream]) -> str | None:
    """Return why a measure cannot be computed from any of these streams, or None if it may be."""
    for stream in streams:
        is_open = stream.may_have_others and any(channel.kind == "eeg" for channel in stream.channels)
        asked = measure.model_copy(update={"reference": ()}) if is_open else measure
        try:
            if measure_columns(asked, stream.channels, stream.rate, (AS_RECORDED,) if is_open else scoring.reference):
                return None
        except UnmeasurableError as error:
            return str(error)
    # A device that was not found may have the channel, unless its name looks like a typo for a listed one.
    listed = [c.name.casefold() for stream in streams for c in stream.channels if c.is_signal and c.kind != "eeg"]
    missing = [
        name.casefold()
        for name in (*measure.channels, *measure.minus)
        if all(find_column(stream.channels, name) is None for stream in streams)
    ]
    is_typo = any(get_close_matches(name, listed, cutoff=0.75) for name in missing)
    if missing and not is_typo and any(stream.may_have_others for stream in streams):
        return None
    return absence(measure, [stream.channels for stream in streams]).replace(", or is excluded", "")


def _with_full_stop(cause: str) -> str:
    return cause if cause.endswith((".", "?")) else f"{cause}."


def scoring_cautions(scoring: Scoring, rig: Rig, folder: Path) -> list[str]:
    """Return the scoring problems as cautions, since a mistake in the scoring must not prevent a session."""
    if not (scoring.measures or scoring.reference):
        return []
    try:
        streams = [stream for name, device in rig.devices.items() for stream in known_streams(name, device, folder)]
    except UserError:
        return []  # the device's process will report the fault
    return [f"{cause[0].upper()}{cause[1:]}" for _, cause in scoring_problems(scoring, streams)]
