"""Whether what a rig records can be scored as the study asks, found out before anyone is wired up."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path

from affectrig.config.measures import AS_RECORDED, AVERAGE, Measure
from affectrig.config.rig_file import Device, Rig
from affectrig.config.scoring import Scoring
from affectrig.data.channel_map import can_be_in, map_channels
from affectrig.data.channels import Channel
from affectrig.data.measure_channels import (
    UnmeasurableError,
    absence,
    find_column,
    measure_columns,
    reference_columns,
    reference_for,
)
from affectrig.data.scorability import device_problems
from affectrig.errors import UserError
from affectrig.io.formats.xdf_layout import StreamHeader


@dataclass(frozen=True)
class KnownStream:
    device: str
    channels: list[Channel]
    rate: float = 0.0
    """0 if it is not known."""
    is_described: bool = True
    """The device itself gave these channels. Otherwise they are only those that rig.yaml lists."""
    may_have_others: bool = False


def known_streams(name: str, device: Device, folder: Path, header: StreamHeader | None = None) -> list[KnownStream]:
    """`header` is that of its LSL stream, if that is in sight. Raises UserError for a wrong setting."""
    if device.driver:
        described = import_module(f"affectrig_hardware.sources.{device.driver}").describe(name, device)
        headers = described if isinstance(described, list) else [described]
        return [KnownStream(name, list(each.channels), each.rate) for each in headers]
    if device.replay:
        from affectrig_hardware.sources.stand_ins import replay_feed

        header = replay_feed(name, device, folder).header
    if header:
        return [KnownStream(name, map_channels(device, header.channels), header.rate)]
    return [] if device.is_camera or device.kind in ("face", "trigger") else [listed_stream(name, device)]


def listed_stream(name: str, device: Device) -> KnownStream:
    channels = []
    for key, settings in device.channels.items():
        channel = Channel(settings.name or key, settings.kind or device.kind or "other")
        stated = settings.unit or (device.unit if channel.kind == device.kind != "fnirs" else None)
        # Otherwise the stream may yet state its unit, so any that fits stands in for it.
        fitting = (unit for unit in (device.unit, "uV", "uS", "intensity", "uM") if unit and can_be_in(channel, unit))
        channels.append(replace(channel, unit=stated or next(fitting, "")))
    has_labels = device.kind in ("eeg", "fnirs") or not all(settings.name for settings in device.channels.values())
    may_have_others = device.kind != "other" and (has_labels or not channels)
    return KnownStream(name, channels, is_described=False, may_have_others=may_have_others)


def stream_problems(streams: list[KnownStream], rig: Rig) -> tuple[dict[str, str], list[str]]:
    """Why a device cannot be scored at all, by its name; and notes on those that can in part."""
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
    """Each with the keys of study.yaml that lead to it. A rig with no signals, as for cued recall, has none."""
    for name, measure in scoring.measures.items() if streams else ():
        for asked in dict.fromkeys([measure, measure.for_rejection]):
            if cause := _measure_problem(asked, scoring, streams):
                yield ("scoring", "measures", name), f"the measure {name} would have no value: {_closed(cause)}"
    for stream in streams:
        if any(channel.kind == "eeg" for channel in stream.channels) and not stream.may_have_others:
            try:
                if (reference := reference_for(stream.channels, scoring.reference)) != (AVERAGE,):
                    reference_columns(stream.channels, reference)
            except UnmeasurableError as error:
                yield ("scoring", "reference"), _closed(str(error))


def _measure_problem(measure: Measure, scoring: Scoring, streams: list[KnownStream]) -> str:
    for stream in streams:
        is_open = stream.may_have_others and any(channel.kind == "eeg" for channel in stream.channels)
        asked = measure.model_copy(update={"reference": ()}) if is_open else measure
        try:
            if measure_columns(asked, stream.channels, stream.rate, (AS_RECORDED,) if is_open else scoring.reference):
                return ""
        except UnmeasurableError as error:
            return str(error)
    # A device that is not in sight may have the channel, unless it looks like a slip for one that is listed.
    listed = [c.name.casefold() for stream in streams for c in stream.channels if c.is_signal and c.kind != "eeg"]
    missing = [
        name.casefold()
        for name in (*measure.channels, *measure.minus)
        if all(find_column(stream.channels, name) is None for stream in streams)
    ]
    is_slip = any(get_close_matches(name, listed, cutoff=0.75) for name in missing)
    if missing and not is_slip and any(stream.may_have_others for stream in streams):
        return ""
    return absence(measure, [stream.channels for stream in streams]).replace(", or is excluded", "")


def _closed(cause: str) -> str:
    return cause if cause.endswith((".", "?")) else f"{cause}."


def scoring_cautions(scoring: Scoring, rig: Rig, folder: Path) -> list[str]:
    """For the start of a session, which a mistake in the scoring must not prevent."""
    if not (scoring.measures or scoring.reference):
        return []
    try:
        streams = [stream for name, device in rig.devices.items() for stream in known_streams(name, device, folder)]
    except UserError:
        return []  # the device's own process says so
    return [f"{cause[0].upper()}{cause[1:]}" for _, cause in scoring_problems(scoring, streams)]
