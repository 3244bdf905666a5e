"""Finds the channels that a named measure is about. `check`, the start of a session and `score` use it."""

from collections.abc import Sequence
from dataclasses import dataclass

from affectrig.config.measures import AS_RECORDED, AVERAGE, Measure
from affectrig.data.channels import VOLTAGES, Channel
from affectrig.data.electrodes import is_same_electrode, is_site, on_the_scalp
from affectrig.data.scorability import unscorable_channels
from affectrig.errors import suggest
from affectrig.phrases import counted

FEWEST_FOR_DEFAULT_AVERAGE = 8
FEWEST_TO_INTERPOLATE_FROM = 8

_SCORED_WHOLE = ("fnirs", "face", "voice")
"""The kinds whose single channels cannot be measured."""


class UnmeasurableError(Exception):
    """Says why a measure, or one trial of it, has no value."""


@dataclass(frozen=True)
class MeasureColumns:
    measured: list[int]
    """The columns of the measure's `channels`, followed by those of its `minus`."""
    reference: tuple[str, ...]
    """Empty where the signal stays as it was recorded."""


def find_column(channels: Sequence[Channel], name: str) -> int | None:
    """Find a channel by its name, by another spelling of an electrode's name, or by a kind that only it has."""
    for matches in (
        (channel.is_signal and channel.name.casefold() == name.casefold() for channel in channels),
        (channel.kind == "eeg" and is_same_electrode(channel.name, name) for channel in channels),
        (channel.kind == name.casefold() for channel in channels),
    ):
        if len(columns := [column for column, is_match in enumerate(matches) if is_match]) == 1:
            return columns[0]
    return None


def reference_for(channels: Sequence[Channel], asked: tuple[str, ...]) -> tuple[str, ...]:
    """Return the reference electrodes, AVERAGE, or nothing. By default only unreferenced EEG is re-referenced."""
    if asked:
        return () if asked == (AS_RECORDED,) else asked
    names = [channel.name for channel in channels if channel.kind == "eeg" and channel.unreferenced]
    if names and (count := sum(on_the_scalp(names))) < FEWEST_FOR_DEFAULT_AVERAGE:
        raise UnmeasurableError(
            f"this EEG has no reference of its own, and the average of only {counted(count, 'scalp electrode')} would "
            "remove much of the response. Set scoring.reference, for example to the mastoids"
        )
    return (AVERAGE,) if names else ()


def reference_columns(channels: Sequence[Channel], reference: tuple[str, ...]) -> list[int]:
    """Return the columns of the reference electrodes."""
    unscorable, columns = unscorable_channels(channels, 0), []
    for name in reference:
        column = find_column(channels, name)
        if column is None or channels[column].kind != "eeg":
            known = suggest(name, [channel.name for channel in channels if channel.kind == "eeg"][:40])
            raise UnmeasurableError(f"the reference {name} is not recorded as EEG, or is excluded. {known}".strip())
        if column in unscorable:
            raise UnmeasurableError(f"the reference {name} cannot be used: {unscorable[column]}")
        columns.append(column)
    return columns


def measure_columns(
    measure: Measure, channels: Sequence[Channel], rate: float, study_reference: tuple[str, ...]
) -> MeasureColumns | None:
    """Return the measure's columns, or None if this device lacks one. A rate of 0 means that it is unknown."""
    found = [find_column(channels, name) for name in (*measure.channels, *measure.minus)]
    if len(columns := [column for column in found if column is not None]) < len(found):
        return None
    chosen, unscorable = [channels[column] for column in columns], unscorable_channels(channels, rate)
    kind = chosen[0].kind
    if len({channel.kind for channel in chosen}) > 1:
        raise UnmeasurableError("its channels must be of one kind")
    if kind in _SCORED_WHOLE:
        raise UnmeasurableError(f"{chosen[0].name} is raw {kind}, which has features of its own")
    if keys := _keys_without_effect(measure, kind):
        raise UnmeasurableError(f"{keys[0]} does not apply to {chosen[0].name}, which is {kind}")
    sites = [n for n, channel in enumerate(channels) if channel.kind == "eeg" and is_site(channel.name)]
    can_interpolate = len(set(sites) - unscorable.keys()) >= FEWEST_TO_INTERPOLATE_FROM
    for column in (unscorable.keys() & columns) - set(sites if can_interpolate else ()):
        raise UnmeasurableError(f"{channels[column].name} cannot be scored: {unscorable[column]}")
    if measure.band and 0 < rate <= 2 * measure.band[1]:
        raise UnmeasurableError(f"{rate:.0f} Hz is too slow for this band")
    needs_microvolts = kind in VOLTAGES and kind != "ecg" and (not measure.log_ratio or measure.reject or kind == "eeg")
    if needs_microvolts and (bare := [channel.name for channel in chosen if not channel.microvolts]):
        raise UnmeasurableError(f"{bare[0]} has no known unit")
    asked = measure.reference or study_reference
    needs_reference = kind == "eeg" and (asked or any(channel.unreferenced for channel in chosen))
    reference = reference_for(channels, asked) if needs_reference else ()
    if reference != (AVERAGE,) and set(reference_columns(channels, reference)) == set(columns) and not measure.minus:
        raise UnmeasurableError("its channels are its own reference, which leaves zero")
    return MeasureColumns(columns, reference)


def _keys_without_effect(measure: Measure, kind: str) -> list[str]:
    for_eeg = {
        "reference": measure.reference,
        "ocular": measure.ocular,
        "epochs": measure.epochs,
    }
    keys = [key for key, is_given in for_eeg.items() if is_given and kind != "eeg"]
    if measure.definition.kinds and kind not in measure.definition.kinds:
        keys.append(f"statistic: {measure.statistic}")
    if kind == "emg" and measure.filter == "fir":
        keys.append("filter: fir")
    return [*keys, "band"] if measure.band and kind in ("ecg", "ppg") else keys


def absence(measure: Measure, devices: Sequence[Sequence[Channel]]) -> str:
    """Say why none of these devices has all the channels of a measure."""
    for name in (*measure.channels, *measure.minus):
        if all(find_column(channels, name) is None for channels in devices):
            signals = [c.name for channels in devices for c in channels if c.is_signal and c.kind not in _SCORED_WHOLE]
            return f"{name} is not recorded, or is excluded. {suggest(name, signals[:40])}".strip()
    return "its channels are on different devices"
