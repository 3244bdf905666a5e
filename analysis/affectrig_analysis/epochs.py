"""A session's trials as MNE Epochs. `Session.epochs` finds this module by name, since core cannot import it."""

import zlib
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import mne
import numpy as np
import pandas as pd

from affectrig.data.recording import BadSpan, Contents, Recording, Samples
from affectrig.errors import UserError, suggest
from affectrig.people.exclusions import Exclusion, read_exclusions, reasons_for
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row
from affectrig_signals.eeg.filtering import ChannelSteps
from affectrig_signals.eeg.pipeline import EegParameters, preprocess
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
    for run, contents in session.recordings():
        onsets = {n: a.onsets[step] for n, (a, step) in enumerate(trials) if a.run == run.name and step in a.offsets}
        for recording in _recordings_of_kind(contents, kind):
            if band and not 0 <= (band[0] or 0) < (band[1] or recording.rate / 2.01) < recording.rate / 2:
                raise UserError(f"the band must rise, and end below {recording.rate / 2:.0f} Hz.")
            template = template or replace(recording, rate=_nominal_rate(recording.rate))
            if _names(recording) != _names(template) or abs(recording.rate / template.rate - 1) > 0.01:
                raise UserError(
                    f"{session} has {kind} of different channels or rates.", "Give a device's name as kind."
                )
            for segment in recording.segments:
                data |= _cut_segment(recording, segment, onsets, (tmin, tmax), band, template.rate)
    if not (template and data):
        raise UserError(f"{session} has no {kind} in any trial.")
    return _join_epochs(session, [attempt for attempt, _ in trials], data, template, applicable, tmin)


def _trials_with_step(session: Session, at: str) -> list[tuple[Attempt, int]]:
    """The attempts, apart from practice and recall, that have a step of this name or kind, each with its index."""
    attempts = [attempt for attempt in session.attempts() if not (attempt.trial.practice or attempt.trial.recall)]
    trials = [(attempt, step) for attempt in attempts if (step := attempt.trial.step_called(at)) is not None]
    if not trials:
        steps = {word for a in attempts for step in a.trial.steps for word in (step.step, step.name) if word}
        raise UserError(f"no trial has a step '{at}'.", suggest(at, sorted(steps)))
    return trials


def _recordings_of_kind(contents: Contents, kind: str) -> Iterator[Recording]:
    """Each recording with only its channels of this kind, or with all its signals if `kind` names its device."""
    for recording in contents:
        channels = recording.channels
        columns = [column for column, channel in enumerate(channels) if channel.kind == kind]
        if not columns and recording.device == kind:
            columns = [column for column, channel in enumerate(channels) if channel.is_signal]
        if columns and len(recording.times) > 1:
            chosen = [channels[column] for column in columns]
            yield replace(recording, samples=recording.samples[:, columns], channels=chosen, events=[])


def _cut_segment(
    recording: Recording, segment: slice, onsets: dict[int, float], limits: tuple[float, float], band: Band, rate: float
) -> dict[int, Samples]:
    """The epoch around the sample nearest to each onset, unless it leaves the segment or meets a bad stretch."""
    times = recording.times[segment]
    if not (inside := {trial: onset for trial, onset in onsets.items() if times[0] <= onset <= times[-1]}):
        return {}
    samples = _filtered(recording, segment, Filter(*band)) if band else recording.samples[segment]
    marked = [span for span in recording.bad_spans if any(map(span.covers, recording.channels))]
    bad_spans = tuple(BadSpan(span.start, span.end, "BAD") for span in marked)
    part = replace(recording, times=times, samples=samples, segments=[slice(0, len(times))], bad_spans=bad_spans)
    nearest = np.interp(list(inside.values()), times, np.arange(len(times))).round().astype(int)
    # MNE accepts only one event at a sample.
    unique, event_of_trial = np.unique(nearest, return_inverse=True)
    events = np.column_stack([unique, np.zeros_like(unique), np.ones_like(unique)])
    raw = replace(part, rate=rate).to_mne()
    epochs = mne.Epochs(raw, events, None, *limits, baseline=None, picks="all", preload=True, verbose="error")
    by_event = dict(zip(epochs.selection, epochs.get_data(copy=False, verbose="error"), strict=True))
    return {trial: by_event[event] for trial, event in zip(inside, event_of_trial, strict=True) if event in by_event}


def _filtered(recording: Recording, segment: slice, band: Filter) -> Samples:
    """The segment in each channel's own unit, filtered as for a named measure. Missing samples stay missing."""
    raw, parameters = recording.samples[segment], EegParameters(ChannelSteps(filter=band))
    filtered = np.empty(raw.shape, order="F")
    for column, channel in enumerate(recording.channels):
        if channel.kind == "eeg":
            microvolts = preprocess(recording, [column], parameters, [segment]).recording.samples[:, 0]
            filtered[:, column] = microvolts / (channel.microvolts or 1)
        else:
            filtered[:, column] = band.apply(interpolate_missing(raw[:, column]), recording.rate)
    filtered[~np.isfinite(raw)] = np.nan
    return filtered


def _join_epochs(
    session: Session,
    attempts: list[Attempt],
    data: dict[int, Samples],
    template: Recording,
    exclusions: list[Exclusion],
    tmin: float,
) -> Any:
    """One Epochs object for all runs, with each attempt that is excluded or has no data in its drop log."""
    info = template.to_mne(0).info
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
    return mne.EpochsArray(
        np.stack([data[index] for index in kept]),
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
