"""A session's trials as MNE Epochs."""

import zlib
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import mne
import numpy as np
import pandas as pd

from affectrig.data.recording import Contents, Recording, Samples
from affectrig.errors import UserError, suggest
from affectrig.people.exclusions import read_exclusions, reasons_for
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row

if TYPE_CHECKING:
    from affectrig.session import Session

Band = tuple[float | None, float | None] | None


def epochs_of(session: "Session", tmin: float, tmax: float, at: str, kind: str, band: Band) -> Any:
    if not session.exists():
        raise UserError(f"{session} does not exist.")
    if not tmin < tmax:
        raise UserError("tmin must be below tmax.")
    everyone = read_exclusions(session.folder.absolute().parents[2])
    exclusions = [one for one in everyone if one.is_about(session.participant, session.number)]
    attempts = [a for a in session.attempts() if not (a.trial.practice or a.trial.recall)]
    due = [(attempt, step) for attempt in attempts if (step := attempt.trial.step_called(at)) is not None]
    if not due:
        steps = {word for a in attempts for step in a.trial.steps for word in (step.step, step.name) if word}
        raise UserError(f"no trial has a step '{at}'.", suggest(at, sorted(steps)))
    cut: dict[int, Samples] = {}
    model: Recording | None = None
    for run, contents in session.recordings():
        onsets = {i: a.onsets[step] for i, (a, step) in enumerate(due) if a.run == run.name and step in a.offsets}
        for recording in _recordings(contents, kind):
            if band and not 0 <= (band[0] or 0) < (band[1] or recording.rate / 2.01) < recording.rate / 2:
                raise UserError(f"the band must rise, and end below {recording.rate / 2:.0f} Hz.")
            model = model or replace(recording, rate=_nominal(recording.rate))
            if _names(recording) != _names(model) or abs(recording.rate / model.rate - 1) > 0.01:
                raise UserError(
                    f"{session} has {kind} of different channels or rates.", "Give a device's name as kind."
                )
            cut |= _cut(recording, onsets, round(tmin * model.rate), round(tmax * model.rate), band)
    if not (model and cut):
        raise UserError(f"{session} has no {kind} in any trial.")
    info = model.to_mne(0).info
    lacking = [{c.name for e in exclusions if e.covers(a.trial) for c in model.channels if e.names(c)} for a, _ in due]
    info["bads"] = sorted({*info["bads"], *set.intersection(*lacking)})
    faults = [
        reasons_for(attempt.trial, exclusions)
        or "a channel is excluded" * bool(names - set(info["bads"]))
        or "it was not shown whole, or the recording has a gap or is marked bad" * (i not in cut)
        for i, ((attempt, _), names) in enumerate(zip(due, lacking, strict=True))
    ]
    if not (kept := [i for i, fault in enumerate(faults) if not fault]):
        raise UserError(f"every trial of {session} is excluded.")
    labels = [_label(due[i][0]) for i in kept]
    # The same for a condition in every session, so that people's epochs can be joined.
    codes = {label: zlib.crc32(label.encode()) % 10**9 + 1 for label in labels}
    return mne.EpochsArray(
        np.stack([cut[i] for i in kept]),
        info,
        np.array([(i, 0, codes[label]) for i, label in zip(kept, labels, strict=True)]),
        round(tmin * model.rate) / model.rate,
        codes,
        metadata=pd.DataFrame([trial_row(session, due[i][0]) for i in kept]),
        selection=kept,
        drop_log=tuple((fault,) if fault else () for fault in faults),
        verbose="error",
    )


def _nominal(rate: float) -> float:
    """MNE joins only epochs of exactly one rate. This stretches a second by a millisecond at most."""
    return float(round(rate)) if abs(round(rate) / rate - 1) < 1e-3 else rate


def _names(recording: Recording) -> list[str]:
    return [channel.name for channel in recording.channels]


def _label(attempt: Attempt) -> str:
    trial = attempt.trial
    return "/".join(
        filter(None, (trial.block, trial.stimulus.label if trial.stimulus else "", *trial.conditions.values()))
    )


def _recordings(contents: Contents, kind: str) -> list[Recording]:
    found = []
    for one in contents:
        columns = [i for i, c in enumerate(one.channels) if c.kind == kind]
        columns = columns or [i for i, c in enumerate(one.channels) if c.is_signal and one.device == kind]
        if columns and len(one.times) > 1:
            channels = [one.channels[i] for i in columns]
            found.append(replace(one, samples=one.samples[:, columns], channels=channels, events=[]))
    return found


def _cut(recording: Recording, onsets: dict[int, float], first: int, last: int, band: Band) -> dict[int, Samples]:
    """Around the sample nearest to each onset. Each unbroken stretch is filtered by itself."""
    found: dict[int, Samples] = {}
    bad_spans = [span for span in recording.bad_spans if any(map(span.covers, recording.channels))]
    for number, segment in enumerate(recording.segments):
        times = recording.times[segment]
        places = {
            i: round(np.interp(t, times, np.arange(len(times))))
            for i, t in onsets.items()
            if times[0] <= t <= times[-1]
        }
        inside = {
            i: place
            for i, place in places.items()
            if place + first >= 0 and place + last < len(times)
            if not any(span.overlaps(times[place + first], times[place + last]) for span in bad_spans)
        }
        if inside:
            raw = recording.to_mne(number)
            values = (raw.filter(*band, picks="all", verbose="error") if band else raw).get_data()
            found |= {i: values[:, place + first : place + last + 1].copy() for i, place in inside.items()}
    return found
