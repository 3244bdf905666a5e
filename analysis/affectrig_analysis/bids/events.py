"""The _events.tsv of a recording: a row for each stimulus and each baseline, with the trial's answers."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from affectrig.config.steps import QuestionStep
from affectrig.session import Session
from affectrig.store.attempts import Attempt
from affectrig.store.trial_rows import trial_row
from affectrig_analysis.bids.files import write_json, write_tsv
from affectrig_analysis.features.trials import Row, scale_rows

PADDING = "BAD_ACQ_SKIP"
_DATE = re.compile(r"\b(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d\d|\d\d?[ -][A-Z][a-z]{2,8}[ -]\d\d)")
_PRIVATE = ("participant", "session", "run", "onset", "duration", "label", "simulated")
_BIDS_OWN = ("sample", "value", "stim_file", "trial_type", "response_time", "channel", "hed")
_DESCRIPTIONS = {
    "trial_type": f"The stimulus's label. Otherwise baseline, recall, practice, or {PADDING} for made-up samples.",
    "block": "The block's name.",
    "trial": "The trial's number in its block, from 1.",
    "attempt": "Above 1 if the trial was begun before.",
    "stimulus": "The stimulus's ID.",
    "status": "complete, interrupted or skipped.",
    "reason": "Why the trial is not complete.",
    "dimension": "What was rated in cued recall.",
    "norm_valence": "The stimulus's published valence.",
    "norm_arousal": "The stimulus's published arousal.",
    "late_flips": "Screen refreshes that came late during the stimulus.",
    "frames_shown": "Frames of the clip that reached the screen.",
    "dropped_frames": "Frames of the clip that did not.",
    "sound_dropouts": "Times that the sound ran dry.",
}


class EventWriter:
    def __init__(self, session: Session, attempts: list[Attempt], typed_answers: bool, dates: bool):
        self._attempts = attempts
        self._rows = [(start, end, row) for a in attempts for start, end, row in _rows(session, a, typed_answers)]
        dated = {name for *_, row in self._rows for name, value in row.items() if _DATE.search(str(value))}
        for *_, row in self._rows:
            for name in () if dates else dated - {"trial_type", "block", "stimulus"}:
                row.pop(name, None)

    @property
    def spans(self) -> list[tuple[float, float]]:
        return [(start, end) for start, end, _ in self._rows]

    def write(
        self, stem: Path, seconds: Callable[[float], float], length: float, padding: list[tuple[float, float]]
    ) -> None:
        """`seconds` turns the run's clock into the file's. Only onsets within its `length` are listed."""
        rows = [
            {"onset": seconds(start), "duration": seconds(end) - seconds(start), **row}
            for start, end, row in self._rows
            if 0 <= seconds(start) < length
        ]
        rows += [{"onset": onset, "duration": duration, "trial_type": PADDING} for onset, duration in padding]
        if rows:
            write_tsv(Path(f"{stem}_events.tsv"), sorted(rows, key=lambda row: row["onset"]))
            write_json(Path(f"{stem}_events.json"), self._sidecar({name for row in rows for name in row}))

    def _sidecar(self, columns: set[str]) -> dict[str, Any]:
        scales = {row["name"]: row for a in self._attempts for row in scale_rows(a) if row["type"] != "continuous"}
        described: dict[str, Any] = {}
        for name in sorted(columns - {"onset", "duration"}):
            if name in scales:
                described[name] = {
                    "Description": f"The answer on a scale from {scales[name]['low']} to {scales[name]['high']}."
                }
            elif name.endswith("_rt"):
                described[name] = {"Description": f"The response time of {name[:-3]}.", "Units": "s"}
            else:
                described[name] = {
                    "Description": _DESCRIPTIONS.get(name, "An answer, or a column of the stimulus list.")
                }
        return described


def _rows(session: Session, attempt: Attempt, typed_answers: bool) -> list[tuple[float, float, Row]]:
    trial, whole = attempt.trial, trial_row(session, attempt)
    if whole["onset"] is None:
        return []
    typed = [step.name for step in trial.steps if isinstance(step, QuestionStep) and not step.choices]
    hidden = {*_PRIVATE, *([] if typed_answers else typed)}
    kind = "practice" if trial.practice else "recall" if trial.recall else whole["label"] or "stimulus"
    row = {"trial_type": kind} | {
        f"own_{name}" if name.lower() in _BIDS_OWN else name: value
        for name, value in whole.items()
        if name not in hidden and value not in (None, "")
    }
    rows = [(whole["onset"], whole["onset"] + (attempt.duration or 0), row)]
    if not trial.imported and (baseline := attempt.baseline()):
        rows.append(
            (*baseline, {"trial_type": "baseline"} | {key: whole[key] for key in ("block", "trial", "attempt")})
        )
    return rows
