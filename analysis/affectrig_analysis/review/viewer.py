"""Answers the page's questions about a scored study."""

import math
from pathlib import Path
from threading import RLock
from typing import Any

from affectrig.config.measure_channels import UnmeasurableError
from affectrig.errors import UserError
from affectrig.store.attempts import Attempt
from affectrig.study import Study
from affectrig_analysis.execution.cache import Cache, SessionCache
from affectrig_analysis.execution.fingerprints import FileDigests, digest
from affectrig_analysis.execution.inventory import Inventory
from affectrig_analysis.features.trials import AttemptKey
from affectrig_analysis.results import Results
from affectrig_analysis.review import overview
from affectrig_analysis.review.decisions import Decisions
from affectrig_analysis.review.frames import Frames, still_picture
from affectrig_analysis.review.replay import SessionReplay, is_removable, short_hash
from affectrig_analysis.review.stimuli import StimulusTraces, stimulus_file

MOST_POINTS, MOST_PLOTS, LONGEST_REASON = 8000, 100, 500
Request = dict[str, Any]


class Viewer:
    """Each public method takes a request's JSON. A trial is named by the keys of data.csv."""

    def __init__(self, study: Study, results: Results):
        self._study, self._results, self._lock = study, results, RLock()
        self._sessions = {(session.participant, session.number): session for session in study.sessions()}
        cache = Cache(results.folder / "cache")
        self._inventory = Inventory(study, FileDigests(cache.load("files", dict[str, str]) or {}))
        self._replay: SessionReplay | None = None
        self._traces = StimulusTraces(results)
        self.decisions, self.frames = Decisions(study), Frames()

    def study(self, request: Request) -> Any:
        about = {"name": self._study.settings.name, "simulated": self._results.simulated}
        return about | {"choices": overview.choices(self._results)}

    def status(self, request: Request) -> Any:
        """`version` changes with the decisions, also with those of another tab or a spreadsheet."""
        unsaved, version = len(self.decisions.unsaved()), short_hash(tuple(self.decisions.rules()))
        return {"problem": self.decisions.problem, "unsaved": unsaved, "version": version}

    def grid(self, request: Request) -> Any:
        present = {key for key, session in self._sessions.items() if session.exists()}
        return overview.grid(self._results, request["block"], request["measure"], self.decisions.rules(), present)

    def trial(self, request: Request) -> Any:
        with self._lock:
            replay, attempt = self._open(request)
            return replay.describe(attempt, self.decisions.rules(), bool(request["reveal"]))

    def signals(self, request: Request) -> Any:
        window, points = (float(request["start"]), float(request["end"])), min(int(request["points"]), MOST_POINTS)
        if not 0 < window[1] - window[0] < math.inf or len(request["plots"]) > MOST_PLOTS:
            raise UserError(f"at most {MOST_PLOTS} signals can be shown, in a window that has a length.")
        with self._lock:
            replay, attempt = self._open(request)
            signals, measures, plots = replay.signals(attempt), replay.measures(attempt), {}
            rules = tuple(rule for rule in replay.rules_of(attempt, self.decisions.rules()) if rule.channel)
            for name in request["plots"]:
                if name in signals.channels:
                    plots[name] = signals.of_channel(name, window, points, bool(request["cleaned"]), rules)
                elif name in measures:
                    try:
                        plots[name] = signals.of_measure(name, measures[name], window, points, rules)
                        plots[name]["peak"] = signals.peak_time(measures[name], attempt, rules)
                    except UnmeasurableError as error:
                        plots[name] = {"title": f"{name} has no signal here: {error}", "times": [], "lines": []}
            return plots

    def everyone(self, request: Request) -> Any:
        """All participants' responses to this trial's stimulus, without the trials that are excluded by now."""
        with self._lock:
            trial = self._open(request)[1].trial
        rows = self.grid({"block": trial.block, "measure": ""})["rows"] if trial.stimulus_id else []
        trials = {
            (row["participant"], row["session"], number)
            for row in rows
            for number, _, _, mark in row["cells"]
            if mark not in ("excluded", "unscored")
        }
        return self._traces.of(trial.block, trial.stimulus_id, trials)

    def stimulus(self, request: Request) -> bytes:
        """The JPEG of what was shown at this time on the run's clock. It is empty outside the stimulus."""
        with self._lock:
            replay, attempt = self._open(request)
        stimulus, seconds = attempt.trial.stimulus, float(request["time"]) - (attempt.onset or 0)
        file = stimulus_file(self._study.folder, replay.session, stimulus)
        if not (stimulus and isinstance(file, Path) and -1e-6 <= seconds < (attempt.duration or 0)):
            return b""
        return self.frames.of_video(file, seconds, from_start=True) if stimulus.seconds else still_picture(file)

    def face(self, request: Request) -> bytes:
        with self._lock:
            replay, attempt = self._open(request)
            frame = replay.face_frame(attempt, float(request["time"]))
        return self.frames.of_video(*frame) if frame else b""

    def decide(self, request: Request) -> Any:
        """`decision` is `exclude` or `keep`. A `channel` can be excluded for the `whole_session`."""
        with self._lock:
            replay, attempt = self._open(request)
            channels = replay.signals(attempt).channels
        channel = channels[request["channel"]].name if request.get("channel") else ""
        if any(other.kind == channel.casefold() and other.name != channel for other in channels.values()):
            raise UserError(
                f"'{channel}' would stand for all channels of that kind.", "Rename it with 'affectrig correct'."
            )
        block, number = (
            ("", 0) if channel and request.get("whole_session") else (attempt.trial.block, attempt.trial.number)
        )
        keep, reason = request["decision"] == "keep" and not channel, str(request["reason"])[:LONGEST_REASON]
        opposite = [
            rule
            for rule in replay.rules_of(attempt, self.decisions.rules())
            if is_removable(rule) and not (channel or rule.channel) and rule.is_kept != keep
        ]
        self.decisions.add(replay.session, block, number, channel, reason, keep, not request["revealed"], opposite)
        return self.status(request)

    def remove(self, request: Request) -> Any:
        with self._lock:
            replay, attempt = self._open(request)
        for rule in replay.rules_of(attempt, self.decisions.rules()):
            if short_hash(rule) == request["id"] and is_removable(rule):
                self.decisions.remove(replay.session, rule)
        return self.status(request)

    def undo(self, request: Request) -> Any:
        change = self.decisions.undo()
        where = change and f"{change.session}{f', trial {change.rule.trial}' if change.rule.trial else ''}"
        return self.status(request) | {"undone": where}

    def _open(self, request: Request) -> tuple[SessionReplay, Attempt]:
        key = AttemptKey.in_row(request)
        session = self._sessions.get((key.participant, key.session))
        if not (session and session.exists()):
            self._replay = None
            raise UserError("this session is no longer in the study.")
        if not self._replay or self._replay.session is not session:
            self._replay = None  # its signals are freed before the next are read
            cache = SessionCache(self._results.folder / "cache", digest(self._inventory.session_key(session)))
            self._replay = SessionReplay(self._study, session, self._results, cache)
        return self._replay, self._replay.attempt(key)
