"""A session's trials as MNE Epochs. `Session.epochs` finds this module by name, since core cannot import it."""

import json
import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import mne
import numpy as np
import pandas as pd

from affectrig.data.mne_raw import mne_info
from affectrig.data.recording import Contents, Recording, Samples
from affectrig.errors import UserError, suggest
from affectrig.people.exclusions import Exclusion, read_exclusions, reasons_for
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row
from affectrig_analysis.features.measures.cleaned_epochs import ORIGIN, channel_signatures
from affectrig_signals.eeg.filtering import ChannelSteps, filter_eeg
from affectrig_signals.filtering import Filter, interpolate_missing

Band = tuple[float | None, float | None] | None


def epochs_of(session: Session, tmin: float, tmax: float, at: str, kind: str, band: Band) -> Any:
    """Implements `Session.epochs`, which documents the parameters. As in MNE, an epoch includes `tmax`."""
    if not session.exists():
        raise UserError(f"{session} does not exist.")
    if not tmin < tmax:
        raise UserError("tmin must be below tmax.")
    exclusions = read_exclusions(session.folder.absolute().parents[2])
    applicable = [exclusion for exclusion in exclusions if exclusion.is_about(session.participant, session.number)]
    trials = _trials_with_step(session, at)
    data: dict[int, Samples] = {}
    template: Recording | None = None
    signatures = {}
    for run, contents in session.recordings():
        onsets = {n: span[0] for n, a in enumerate(trials) if a.run == run.name and (span := a.span_of(at))}
        for recording, columns in _recordings_of_kind(contents, kind):
            if band and not 0 <= (band[0] or 0) < (band[1] or recording.rate / 2.01) < recording.rate / 2:
                raise UserError(f"the band must rise, and end below {recording.rate / 2:.0f} Hz.")
            channels = [recording.channels[column] for column in columns]
            template = template or Recording(
                kind, np.zeros(0), np.zeros(0), channels, _nominal_rate(recording.rate), []
            )
            if [c.name for c in channels] != _names(template) or abs(recording.rate / template.rate - 1) > 0.01:
                raise UserError(
                    f"{session} has {kind} of different channels or rates.", "Give a device's name as kind."
                )
            offsets = np.arange(round(tmin * template.rate), round(tmax * template.rate) + 1)
            signatures[run.name] = channel_signatures(session, run.name, contents, _names(template))
            for segment in recording.segments:
                data |= _cut_segment(replace(recording, segments=[segment]), columns, onsets, offsets, band)
    if not (template and data):
        raise UserError(f"{session} has no {kind} in any trial.")
    del contents, recording  # the raw signal is freed before the epochs are copied together
    epochs = _join_epochs(session, trials, data, template, applicable, tmin)
    epochs.metadata["at"] = at
    epochs.info["description"] = ORIGIN + json.dumps(signatures)
    return epochs


def _trials_with_step(session: Session, at: str) -> list[Attempt]:
    """The attempts, apart from practice and recall, that have a step or a timed event of this name or kind."""
    attempts = [attempt for attempt in session.attempts() if not (attempt.trial.practice or attempt.trial.recall)]
    trials = [attempt for attempt in attempts if attempt.was_due(at)]
    if not trials:
        steps = {word for a in attempts for step in a.trial.steps for word in (step.step, step.name) if word}
        steps |= {event.title for attempt in attempts for event in attempt.trial.events}
        raise UserError(f"no trial has a step '{at}'.", suggest(at, sorted(steps)))
    return trials


def _recordings_of_kind(contents: Contents, kind: str) -> Iterator[tuple[Recording, list[int]]]:
    """Each recording with its columns of this kind, or with all its signals if `kind` names its device."""
    for recording in contents:
        channels = recording.channels
        columns = [column for column, channel in enumerate(channels) if channel.kind == kind]
        if not columns and recording.device == kind:
            columns = [column for column, channel in enumerate(channels) if channel.is_signal]
        if columns and len(recording.times) > 1:
            yield recording, columns


def _cut_segment(
    recording: Recording, columns: list[int], onsets: dict[int, float], offsets: Samples, band: Band
) -> dict[int, Samples]:
    """The epoch around the sample nearest to each onset in MNE's units, unless it leaves the recording's one segment.

    An epoch that meets a stretch which the file marks as bad is left out too.
    """
    times, channels = recording.times[recording.segments[0]], [recording.channels[column] for column in columns]
    marked = [span for span in recording.bad_spans if any(map(span.covers, channels))]
    rows, indices = {}, np.arange(len(times), dtype=float)
    for trial, onset in onsets.items():
        around = round(np.interp(onset, times, indices)) + offsets
        if not times[0] <= onset <= times[-1] or around[0] < 0 or around[-1] >= len(times):
            continue
        if not any(span.overlaps(times[around[0]], times[around[-1]]) for span in marked):
            rows[trial] = around
    epochs = {trial: np.empty((len(columns), len(offsets))) for trial in rows}
    for place, (column, factor) in enumerate(zip(columns, mne_info(channels, recording.rate)[1], strict=True)):
        values = _channel(recording, column, band) if rows else np.zeros(0)
        for trial, around in rows.items():
            epochs[trial][place] = values[around].astype(float) * factor
    return epochs


def _channel(recording: Recording, column: int, band: Band) -> Samples:
    """One channel in its own unit, filtered as for a named measure. Missing samples stay missing."""
    raw, channel = recording.samples[recording.segments[0], column], recording.channels[column]
    if not band:
        return raw
    if channel.kind == "eeg":
        microvolts = filter_eeg(recording, [column], ChannelSteps(filter=Filter(*band)))[0].samples[:, 0]
        filtered = microvolts / (channel.microvolts or 1)
    else:
        filtered = Filter(*band).apply(interpolate_missing(raw), recording.rate)
    return np.where(np.isfinite(raw), filtered, np.nan)


def _join_epochs(
    session: Session,
    attempts: list[Attempt],
    data: dict[int, Samples],
    template: Recording,
    exclusions: list[Exclusion],
    tmin: float,
) -> Any:
    """One Epochs object for all runs, with each attempt that is excluded or has no data in its drop log."""
    info = mne_info(template.channels, template.rate)[0]
    excluded_channels = [
        {
            channel.name
            for e in exclusions
            if e.covers(attempt.trial)
            for channel in template.channels
            if e.names(channel)
        }
        for attempt in attempts
    ]
    info["bads"] = sorted({*info["bads"], *set.intersection(*excluded_channels)})
    drop_log: list[tuple[str, ...]] = []
    for index, attempt in enumerate(attempts):
        if reason := reasons_for(attempt.trial, exclusions):
            drop_log.append((reason,))
        elif excluded_channels[index] - set(info["bads"]):
            drop_log.append(("a channel is excluded",))
        elif index not in data:
            drop_log.append(("it was not shown whole, or the recording has a gap or is marked bad",))
        else:
            drop_log.append(())
    if not (kept := [index for index, reasons in enumerate(drop_log) if not reasons]):
        raise UserError(f"every trial of {session} is excluded.")
    labels = [_condition(attempts[index]) for index in kept]
    # A condition has the same code in every session, so that participants' epochs can be concatenated.
    codes = {label: zlib.crc32(label.encode()) % 10**9 + 1 for label in labels}
    joined = np.empty((len(kept), *data[kept[0]].shape))
    for place, index in enumerate(kept):
        joined[place] = data.pop(index)
    return mne.EpochsArray(
        joined,
        info,
        np.array([(index, 0, codes[label]) for index, label in zip(kept, labels, strict=True)]),
        round(tmin * template.rate) / template.rate,
        codes,
        metadata=pd.DataFrame([trial_row(session, attempts[index]) for index in kept]),
        selection=kept,
        drop_log=tuple(drop_log),
        verbose="error",
    )


def _nominal_rate(rate: float) -> float:
    """MNE concatenates only epochs of exactly one rate. Rounding it stretches a second by a millisecond at most."""
    return float(round(rate)) if abs(round(rate) / rate - 1) < 1e-3 else rate


def _names(recording: Recording) -> list[str]:
    return [channel.name for channel in recording.channels]


def _condition(attempt: Attempt) -> str:
    """The event's name in MNE's form of tags: block/label/assigned conditions."""
    trial = attempt.trial
    tags = (trial.block, trial.stimulus.label if trial.stimulus else "", *trial.conditions.values())
    return "/".join(filter(None, tags))
