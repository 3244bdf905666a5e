"""Writes what happened in a run: the table of stimuli, baselines and answers, and the continuous ratings."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectrig.config.steps import QuestionStep
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row
from affectrig_analysis.bids.files import write_json, write_physio, write_tsv
from affectrig_analysis.features.answer_scales import scale_rows, timing_meanings
from affectrig_analysis.features.trials import Row

PADDING = "BAD_ACQ_SKIP"
_DATE = re.compile(r"\b(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[ -][A-Z][a-z]{2,8}[ -]\d\d)")
_OMITTED = ("participant", "session", "run", "onset", "duration", "label", "simulated")
_RESERVED_BY_BIDS = ("sample", "value", "stim_file", "trial_type", "response_time", "channel", "hed")
_DESCRIPTIONS = {
    "trial_type": f"The stimulus's label, a timed event's name, or baseline, recall, practice, or {PADDING} for "
    "samples not recorded.",
    "block": "The block's name.",
    "trial": "The trial's number in its block, from 1.",
    "attempt": "The attempt's number. It is above 1 if the trial had been started before.",
    "stimulus": "The stimulus's ID.",
    "status": "Whether the trial was complete, interrupted or skipped.",
    "reason": "Why the trial is not complete.",
    "dimension": "What was rated in cued recall.",
    "norm_valence": "The stimulus's published valence.",
    "norm_arousal": "The stimulus's published arousal.",
    "late_flips": "The number of screen refreshes that came late during the stimulus.",
    "frames_shown": "The number of the clip's frames that were shown.",
    "dropped_frames": "The number of the clip's frames that were not shown.",
    "sound_dropouts": "The number of audio buffer underruns.",
}


class EventWriter:
    """Holds a run's events, and writes them for each of its data files on that file's own clock."""

    def __init__(self, session: Session, attempts: list[Attempt], typed_answers: bool, dates: bool):
        self._attempts = attempts
        self._rows = [(start, end, row) for a in attempts for start, end, row in _rows(session, a, typed_answers)]
        if not dates:
            dated = {name for *_, row in self._rows for name, value in row.items() if _DATE.search(str(value))}
            for *_, row in self._rows:
                for name in dated - {"trial_type", "block", "stimulus"}:
                    row.pop(name, None)

    @property
    def spans(self) -> list[tuple[float, float]]:
        """Each event's start and end on the run's clock."""
        return [(start, end) for start, end, _ in self._rows]

    def write(
        self, stem: Path, file_time: Callable[[float], float], length: float, padding: list[tuple[float, float]]
    ) -> None:
        """Writes the events that begin within a data file of `length` seconds, and a sidecar that describes them.

        `file_time` converts from the run's clock to the file's. `padding` gives the onset and duration of each stretch
        of the file that was not recorded.
        """
        rows = [
            {"onset": file_time(start), "duration": file_time(end) - file_time(start), **row}
            for start, end, row in self._rows
            if 0 <= file_time(start) < length
        ]
        rows += [{"onset": onset, "duration": duration, "trial_type": PADDING} for onset, duration in padding]
        if rows:
            write_tsv(Path(f"{stem}_events.tsv"), sorted(rows, key=lambda row: row["onset"]))
            write_json(Path(f"{stem}_events.json"), self._sidecar({name for row in rows for name in row}))

    def _sidecar(self, columns: set[str]) -> dict[str, Any]:
        scales = {row["name"]: row for a in self._attempts for row in scale_rows(a) if row["type"] != "continuous"}
        timing = {name: about for a in self._attempts for name, about in timing_meanings(a.trial).items()}
        described: dict[str, Any] = {}
        for name in sorted(columns - {"onset", "duration"}):
            if name in scales:
                described[name] = {"Description": "The answer on a scale from {low} to {high}.".format(**scales[name])}
            elif name in timing:
                described[name] = {"Description": timing[name][0]} | ({"Units": "s"} if timing[name][1] == "s" else {})
            elif name.endswith("_rt"):
                described[name] = {"Description": f"The response time of {name[:-3]}.", "Units": "s"}
            else:
                description = _DESCRIPTIONS.get(name, "An answer, or a column of the stimulus list.")
                described[name] = {"Description": description}
        return described


def _rows(session: Session, attempt: Attempt, typed_answers: bool) -> list[tuple[float, float, Row]]:
    """Returns the start, end and columns of an attempt's stimulus, its baseline screen and its timed events."""
    trial, columns = attempt.trial, trial_row(session, attempt)
    if columns["onset"] is None:
        return []
    typed = [step.name for step in trial.steps if isinstance(step, QuestionStep) and not step.choices]
    hidden = {*_OMITTED, *([] if typed_answers else typed)}
    trial_type = "practice" if trial.practice else "recall" if trial.recall else columns["label"] or "stimulus"
    row = {"trial_type": trial_type} | {
        f"own_{name}" if name.lower() in _RESERVED_BY_BIDS else name: value
        for name, value in columns.items()
        if name not in hidden and value not in (None, "")
    }
    rows = [(columns["onset"], columns["onset"] + (attempt.duration or 0), row)]
    keys = {key: columns[key] for key in ("block", "trial", "attempt")}
    if not trial.imported and (baseline := attempt.baseline()):
        rows.append((*baseline, {"trial_type": "baseline"} | keys))
    return rows + [(event.onset, event.offset, {"trial_type": name} | keys) for name, event in attempt.events.items()]


def write_ratings(stem: Path, attempts: list[Attempt], run_start: float) -> None:
    """Writes a run's continuous ratings at their own rate, with a column for each dimension and n/a between trials."""
    traces = [
        (scale, attempt.span[0] - run_start, np.array(attempt.ratings[scale.name], dtype=float))
        for attempt in attempts
        for scale in attempt.trial.scales
        if attempt.span and len(attempt.ratings.get(scale.name, [])) > 1
    ]
    if not traces:
        return
    interval = float(np.median(np.concatenate([np.diff(trace[:, 0]) for *_, trace in traces])))
    rate = min(max(round(1 / interval), 1), 240) if interval > 0 else 1
    times = np.arange(int(max(onset + trace[-1, 0] for _, onset, trace in traces) * rate) + 2) / rate
    columns, sidecar = {scale.name: np.full(len(times), np.nan) for scale, *_ in traces}, {}
    for scale, onset, trace in traces:
        # Each rating holds from half a sample before its time, so that it lands on the nearest sample.
        held_from = onset + trace[:, 0] - 0.5 / rate
        first, stop = np.searchsorted(times, (held_from[0], held_from[-1] + 1 / rate))
        columns[scale.name][first:stop] = trace[np.searchsorted(held_from, times[first:stop], "right") - 1, 1]
        sidecar[scale.name] = {"Description": f"A continuous rating from {scale.range[0]:g} to {scale.range[1]:g}."}
    write_physio(stem, "ratings", pd.DataFrame(columns), rate, 0.0, sidecar)
