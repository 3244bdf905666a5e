"""Describes one trial for the page: its steps, its measures' windows, its ratings and what was decided."""

import re
from collections.abc import Hashable, Iterator
from contextlib import closing, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.config.measures import Measure
from affectrig.data.channels import Channel
from affectrig.data.recording import Recording
from affectrig.errors import UserError
from affectrig.io.media.clip import Clip
from affectrig.people.exclusions import Exclusion
from affectrig.people.identifying import VIDEO
from affectrig.session import Run, Session
from affectrig.store.attempts import Attempt
from affectrig.study import Study
from affectrig_analysis.execution.cache import SessionCache
from affectrig_analysis.features.measures.scoring import applies_to
from affectrig_analysis.features.measures.values import locate_window
from affectrig_analysis.features.modalities import BY_KIND
from affectrig_analysis.features.ratings import rating_traces
from affectrig_analysis.features.results import RunTrials
from affectrig_analysis.features.trials import ATTEMPT_KEYS, AttemptKey, has_physiology, stimulus_spans
from affectrig_analysis.results import Results
from affectrig_analysis.review.signals import RunSignals, as_list
from affectrig_analysis.review.stimuli import stimulus_file
from affectrig_signals.windows import Window

MARGIN_SECONDS = 0.5
LONGEST_FRAME_SECONDS = 1.0
"""After so long without a new frame, the camera counts as lost."""


class SessionReplay:
    """One session. Only one of its runs' signals is in memory at a time."""

    def __init__(self, study: Study, session: Session, results: Results, cache: SessionCache):
        self.session, self._study, self._results, self._cache = session, study, results, cache
        self._attempts, self._scoring = session.attempts(), study.settings.scoring.for_sessions()
        self._loaded: dict[str, RunSignals] = {}

    def attempt(self, key: AttemptKey) -> Attempt:
        for attempt in self._attempts:
            if AttemptKey.of(self.session, attempt) == key:
                return attempt
        raise UserError(f"{self.session} has no such trial.")

    def signals(self, attempt: Attempt) -> RunSignals:
        if attempt.run not in self._loaded:
            self._loaded.clear()
            run = next(run for run in self._runs if run.name == attempt.run)
            in_run = [other for other in self._attempts if other.run == run.name]
            shown = stimulus_spans(in_run)
            scored, mains_hz = list(filter(has_physiology, in_run)), run.info.rig.mains_hz
            trials = RunTrials(self.session, scored, shown, self._scoring, mains_hz, cache=self._cache)
            self._loaded[run.name] = RunSignals(trials, run.recordings())
        return self._loaded[attempt.run]

    def measures(self, attempt: Attempt) -> dict[str, Measure]:
        return {name: measure for name, measure in self._scoring.measures.items() if applies_to(measure, attempt)}

    def rules_of(self, attempt: Attempt, rules: list[Exclusion]) -> list[Exclusion]:
        about = (self.session.participant, self.session.number)
        return [rule for rule in rules if rule.is_about(*about) and rule.covers(attempt.trial)]

    def describe(self, attempt: Attempt, rules: list[Exclusion], reveal: bool) -> dict[str, Any]:
        """Without `reveal`, nothing in the result names the stimulus, its label or the condition."""
        signals, key = self.signals(attempt), AttemptKey.of(self.session, attempt)
        windows = {name: _windows(measure, attempt) for name, measure in self.measures(attempt).items()}
        usual = {"baseline": attempt.baseline(self._scoring.baseline), "window": attempt.span}
        automatic = {name: self._automatic_window(channel, attempt) for name, channel in signals.channels.items()}
        steps = [*attempt.onsets.values(), *attempt.offsets.values()]
        edges = steps + [edge for each in (usual, automatic, *windows.values()) for edge in _edges(each)]
        recorded = [edge for r in signals.contents if len(r.times) for edge in (r.times[0], r.times[-1])]
        in_run = [other for other in self._attempts if other.run == attempt.run]
        onsets = [onset for other in in_run for onset in other.onsets.values()]
        if not edges:
            raise UserError("this trial was never shown.")
        camera = self.camera(attempt)
        predictions = self._predictions(attempt) if reveal else ()  # they include the others' mean for the stimulus
        return {
            "zero": attempt.onset if attempt.onset is not None else min(edges),
            "view": _view(edges),
            "whole": [float(min(recorded + onsets + edges)), float(max(recorded + onsets + edges))],
            "stimulus_seconds": attempt.duration,
            "events": [event for other in in_run for event in _events(other)],
            "usual": usual,
            "measures": [
                {"name": name, "channels": [*measure.channels, *measure.minus]}
                | windows[name]
                | {"view": _view(steps + _edges(windows[name]))}
                for name, measure in self.measures(attempt).items()
            ],
            "channels": [
                {"id": name, "name": channel.name, "kind": channel.kind, "is_signal": channel.is_signal}
                | {"window": automatic[name]}
                for name, channel in signals.channels.items()
                if reveal or channel.is_signal  # a trigger's code names the condition
            ],
            "face": camera if isinstance(camera, str) else "",
            "frame_seconds": 1 / camera.rate if not isinstance(camera, str) and camera.rate else None,
            "values": self._values(key, reveal),
            "left_out": [
                # The reason for an exclusion is among the decisions, unless it may describe the stimulus.
                f"{row.what}: {row.reason if reveal else re.sub('excluded: .*', 'excluded', str(row.reason))}"
                for row in _rows_of(self._results.left_out, key).itertuples()
            ],
            "decisions": [_in_words(rule) for rule in self.rules_of(attempt, rules)],
            "ratings": [*self._ratings(attempt), *self._live_estimate(attempt, _view(edges)), *predictions]
            if attempt.onset is not None
            else [],
        } | (self._revealed(attempt) if reveal else {})

    def camera(self, attempt: Attempt) -> Recording | str:
        """The face video, or a sentence on why there is none. Consent is read anew each time."""
        has_consent = self._study.roster.has_consent(self.session.participant, "face")
        if VIDEO in self._study.withdrawn_recordings(self.session) or not has_consent:
            return "There is no consent to a face video."
        cameras = [recording for recording in self.signals(attempt).contents if recording.videos]
        covering = [camera for camera in cameras if camera.times[0] <= (attempt.onset or 0) <= camera.times[-1]]
        return next(iter(covering + cameras), "No face video was recorded.")

    def face_frame(self, attempt: Attempt, time: float) -> tuple[Path, float] | None:
        """The video file and the time in it of the last frame that was taken by this time on the run's clock."""
        if isinstance(camera := self.camera(attempt), str):
            return None
        row = int(np.searchsorted(camera.times, time, "right")) - 1
        if row < 0 or time - camera.times[row] > LONGEST_FRAME_SECONDS:
            return None
        path = next(path for path, first in reversed(camera.videos) if first <= row)
        return path, float(camera.channel("video_time")[row])

    def _automatic_window(self, channel: Channel, attempt: Attempt) -> Window | None:
        """Where the channel is scored without a named measure."""
        window_of = getattr(BY_KIND[channel.kind].adapter, "scored_window", None) if channel.kind in BY_KIND else None
        return window_of(attempt, self._scoring) if window_of else attempt.span

    def _revealed(self, attempt: Attempt) -> dict[str, Any]:
        trial = attempt.trial
        file = stimulus_file(self._study.folder, self.session, trial.stimulus)
        about = {"stimulus": trial.stimulus_id, "label": trial.stimulus.label if trial.stimulus else ""}
        conditions = self._results.codebook.loc[self._results.codebook["role"] == "factor", "column"]
        row = _rows_of(self._results.data, AttemptKey.of(self.session, attempt))
        about |= {name: str(value) for name in conditions for value in row[name].dropna()}
        revealed: dict[str, Any] = {"about": about, "stimulus": file if isinstance(file, str) else ""}
        if isinstance(file, Path) and trial.stimulus and trial.stimulus.seconds:
            with closing(Clip(file)) as clip:
                revealed["clip_frame_seconds"] = clip.interval
        return revealed

    def _values(self, key: AttemptKey, reveal: bool) -> dict[str, float]:
        book, roles = self._results.codebook, ("measure", "feature", *(("answer", "rating") if reveal else ()))
        row = _rows_of(self._results.data, key)[book.loc[book["role"].isin(roles), "column"]]
        return {name: float(value) for name in row for value in row[name].dropna()}

    def _ratings(self, attempt: Attempt) -> Iterator[dict[str, Any]]:
        """A cued recall's times count from the clip's start, and so lie on its first viewing."""
        for trace in self._traces:
            if trace.viewing.key == AttemptKey.of(self.session, attempt):
                yield {
                    "title": f"{trace.dimension} rating, {trace.mode}",
                    "times": (trace.times + attempt.onset).tolist(),
                    "lines": [{"name": "", "values": as_list(trace.values)}],
                    "range": trace.limits,
                }

    def _live_estimate(self, attempt: Attempt, window: Window) -> Iterator[dict[str, Any]]:
        run = next(run for run in self._runs if run.name == attempt.run)
        times, values = np.array(run.live_estimates(), float).reshape(-1, 2).T
        if (shown := (times >= window[0]) & (times <= window[1])).any():
            lines = [{"name": "", "values": as_list(values[shown])}]
            yield {"title": "live estimate", "times": times[shown].tolist(), "lines": lines}

    @cached_property
    def _runs(self) -> list[Run]:
        return self.session.runs()

    def _predictions(self, attempt: Attempt) -> Iterator[dict[str, Any]]:
        for name, table in self._predicted.items():
            if len(rows := _rows_of(table, AttemptKey.of(self.session, attempt))):
                rows = rows[rows["held_out"] == rows["held_out"].iloc[0]]
                lines = [{"name": n, "values": as_list(rows[n].to_numpy(float))} for n in rows.loc[:, "rated":]]
                title = f"predictions of {name}, with {rows['held_out'].iloc[0]} held out"
                middles = rows["time"] + 0.5  # each row predicts the second that begins at its time
                yield {"title": title, "times": (middles + attempt.onset).tolist(), "lines": lines}

    @cached_property
    def _traces(self) -> list[Any]:
        return rating_traces(self.session, self._attempts)

    @cached_property
    def _predicted(self) -> dict[str, pd.DataFrame]:
        """This session's rows of each table of predicted ratings."""
        tables = {}
        for path in sorted(self._results.folder.glob("tables/dynamics-*predictions*.csv")):
            parts = pd.read_csv(path, dtype={"participant": str, "block": str}, chunksize=200_000)
            name = path.stem.removeprefix("dynamics-").partition("-predictions")[0].replace("-", " ")
            tables[name] = pd.concat(part[part["participant"] == self.session.participant] for part in parts)
        return tables


def _rows_of(table: pd.DataFrame, key: AttemptKey) -> pd.DataFrame:
    rows = table[table["participant"] == key.participant]
    return rows[(rows[ATTEMPT_KEYS] == list(key)).fillna(False).all(axis=1)]


def _windows(measure: Measure, attempt: Attempt) -> dict[str, Any]:
    found: dict[str, Any] = {"baseline": None, "window": None}
    with suppress(UnmeasurableError):
        found["window"] = locate_window(attempt, measure.at, measure.window)[1]
        if measure.baseline:
            found["baseline"] = locate_window(attempt, measure.baseline.at or measure.at, measure.baseline.window)[1]
    return found


def _edges(windows: dict[str, Any]) -> list[float]:
    return [edge for window in windows.values() for edge in window or ()]


def _view(edges: list[float]) -> Window:
    return min(edges) - MARGIN_SECONDS, max(edges) + MARGIN_SECONDS


def _events(attempt: Attempt) -> Iterator[tuple[float, str]]:
    """The steps are named by their kind, since the markers' own texts name the stimulus."""
    for index, onset in attempt.onsets.items():
        step, is_stimulus = attempt.trial.steps[index], index == attempt.trial.stimulus_index
        yield onset, f"stimulus {attempt.trial.number}" if is_stimulus else step.name or step.step
        if is_stimulus and attempt.offset is not None and index + 1 not in attempt.onsets:
            yield attempt.offset, "offset"
    yield from ((event.onset, name) for name, event in attempt.events.items())


def _in_words(rule: Exclusion) -> dict[str, Any]:
    what = "Kept" if rule.is_kept else f"Channel {rule.channel} excluded" if rule.channel else "Excluded"
    scope = "" if rule.trial and rule.participant else " with other trials"
    # A reason that the lab gave for a stimulus may describe it.
    reason = "see exclusions.csv" if rule.stimulus else rule.reason
    return {"text": f"{what}{scope}: {reason}", "id": short_hash(rule), "is_removable": is_removable(rule)}


def short_hash(value: Hashable) -> int:
    """A hash that JavaScript's numbers hold exactly."""
    return hash(value) % 10**12


def is_removable(rule: Exclusion) -> bool:
    """The page can remove the kinds of row that it can write."""
    return bool(rule.participant and not rule.stimulus and (rule.trial or rule.channel))
