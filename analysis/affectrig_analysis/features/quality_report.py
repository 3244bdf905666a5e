"""How much of a session can be scored, judged from the files on disk, for the closing summary and the report."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import pairwise

from affectrig.config.scoring import Scoring
from affectrig.data.channels import Kind
from affectrig.data.quality import is_watched
from affectrig.data.recording import Contents, Recording
from affectrig.data.scorability import unscorable_channels
from affectrig.errors import UserError
from affectrig.people.exclusions import Exclusion, read_exclusions, reasons_for
from affectrig.phrases import counted
from affectrig.session import Run, Session
from affectrig.store.attempts import Attempt
from affectrig.store.plan import TrialKey
from affectrig_analysis.features.modalities import BY_KIND, modalities_of
from affectrig_analysis.features.ratings import trace_fault
from affectrig_analysis.features.trials import has_physiology, is_first, unscorable
from affectrig_signals.faults import channel_faults


@dataclass
class DeviceQuality:
    """The usable trials, faults and gaps of one device's signals of one kind."""

    usable: int = 0
    """Trials in which every channel can be used."""
    partly: int = 0
    """Trials in which only some channels can."""
    due: int | None = None
    """How many recordings there should be, if not one in every trial."""
    faults: Counter[str] = field(default_factory=Counter)
    gaps: list[float] = field(default_factory=list)


@dataclass
class QualityReport:
    """The quality of one session. `begin` counts its trials, and `add_run` judges each run's signals."""

    name: str
    simulated: bool
    planned: int
    statuses: Counter[str]
    imported: bool
    scored_trials: set[TrialKey] = field(default_factory=set)
    """The trials whose signals are scored: all but practice, cued recall, repeats and exclusions."""
    modalities: dict[str, DeviceQuality] = field(default_factory=dict)
    own_files: set[str] = field(default_factory=set)
    delays: dict[str, str] = field(default_factory=dict)
    events: int = 0
    markers: dict[str, Counter[bool]] = field(default_factory=dict)
    """For each port, how many were sent and how many not."""
    late_flips: int = 0
    frames_shown: int = 0
    dropped_frames: int = 0
    sound_dropouts: int = 0
    trials_in_frames: Counter[bool] = field(default_factory=Counter)
    """Of the trials with a step that is timed in frames, how many were exact and how many not."""
    timed_events: dict[str, Counter[str]] = field(default_factory=dict)
    """For each name of a timed event, how often it was dropped for each reason. An empty reason counts the others."""
    block_ends: list[str] = field(default_factory=list)
    """Why each block ended that has `until`, or that ran out of stimuli."""
    estimates: Counter[bool] = field(default_factory=Counter)
    """Of the live estimate's ticks after its calibration, how many had a value and how many not."""
    flat_ratings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    operator_notes: list[dict[str, str]] = field(default_factory=list)

    @classmethod
    def begin(cls, session: Session, attempts: list[Attempt]) -> "QualityReport":
        last = {attempt.trial.key: attempt for attempt in attempts}
        plan = session.needed_plan(attempts)
        return cls(
            name=str(session),
            simulated=session.simulated,
            imported=any(trial.imported for trial in plan.trials),
            planned=len(plan.trials),
            statuses=Counter(attempt.status for attempt in last.values()),
            late_flips=sum(attempt.late_flips or 0 for attempt in attempts),
            frames_shown=sum(attempt.frames_shown or 0 for attempt in attempts),
            dropped_frames=sum(attempt.dropped_frames or 0 for attempt in attempts),
            sound_dropouts=sum(attempt.sound_dropouts or 0 for attempt in attempts),
            trials_in_frames=Counter(not attempt.has_wrong_frames for attempt in attempts if attempt.frames),
            timed_events=_event_counts(attempts),
            flat_ratings=[
                f"{attempt.trial.block}/{attempt.trial.number} {attempt.trial.stimulus_id} ({fault})"
                for attempt in attempts
                for scale in attempt.trial.scales
                if (fault := trace_fault(attempt, scale))
            ],
        )

    def add_run(
        self, run: Run, contents: Contents, attempts: list[Attempt], scoring: Scoring, exclusions: Sequence[Exclusion]
    ) -> None:
        """Judge one run. `attempts` are those of the whole session."""
        in_run = (attempt for attempt in attempts if attempt.run == run.name and has_physiology(attempt))
        scored = [a for a in in_run if is_first(a, attempts) and not reasons_for(a.trial, exclusions)]
        self.scored_trials |= {attempt.trial.key for attempt in scored}
        for name, device in run.info.rig.devices.items():
            delay = run.info.delays.get(name)
            self.delays[name] = f"{delay.ms:.1f} ms ({delay.source})" if delay else "unmeasured"
            expected = [a for a in scored if not device.is_microphone or a.span_of("speak")]
            if not expected or any(len(stream.times) for stream in contents if stream.device == name):
                continue
            if device.file:
                self.own_files.add(name)
            else:
                self.modalities.setdefault(name, DeviceQuality()).faults["nothing was recorded"] += len(expected)
        for recording in contents:
            self._add_recording(recording, scored, scoring)
        self.events += len(contents.events)
        for marker in run.entries("marker"):
            self.markers.setdefault(marker["port"], Counter())[marker["sent"] is not None] += 1
        self.block_ends += [f"{end['block']} ended: {end['reason']}" for end in run.entries("block_end")]
        self.estimates.update(value is not None for _, value in run.live_estimates())
        self.operator_notes += [
            {key: str(n.get(key, "")) for key in ("clock", "during", "text")} for n in run.entries("note")
        ]
        self.notes += [f"run {run.name}: {note}" for note in contents.notes]

    def _add_recording(self, recording: Recording, attempts: list[Attempt], scoring: Scoring) -> None:
        kinds: dict[Kind, list[int]] = {}
        for column, channel in enumerate(recording.channels):
            if is_watched(channel) or channel.kind == "face":
                kinds.setdefault(channel.kind, []).append(column)
        for each in modalities_of(recording.channels):
            if judge := getattr(each.adapter, "trial_faults", None):
                found = Counter(fault for attempt in attempts for fault in judge(recording, attempt))
                quality = self.modalities.setdefault(recording.device, DeviceQuality())
                quality.due = (quality.due or 0) + found.total()
                quality.usable += found.pop(None, 0)
                quality.faults.update(found)
            if cautions := getattr(each.adapter, "cautions", None):
                self.notes += [f"{recording.device}: {text}." for text in cautions(recording, attempts, scoring)]
        times, unusable = recording.times, unusable_channels(recording, scoring) if attempts else {}
        for kind, columns in kinds.items():
            name = recording.device if len(kinds) == 1 else f"{recording.device} {kind}"
            is_table = kind == "face" and not recording.videos
            modality = self.modalities.setdefault(f"{name} tracks" if is_table else name, DeviceQuality())
            modality.gaps += [times[b.start] - times[a.stop - 1] for a, b in pairwise(recording.segments)]
            lag = _response_lag(kind, scoring) if attempts else 0
            for attempt in attempts:
                if unscorable(attempt):
                    continue
                assert attempt.span
                start, end = (attempt.baseline(scoring.baseline) or attempt.span)[0], attempt.span[1] + lag
                faults = channel_faults(recording, columns, start, end)
                bad = {column: fault for column in columns if (fault := unusable.get(column) or faults[column])}
                modality.usable += not bad
                modality.partly += 0 < len(bad) < len(columns)
                whole = len(bad) == len(columns) and len(set(bad.values())) == 1
                modality.faults.update({f if whole else f"{recording.channels[c].name}: {f}" for c, f in bad.items()})

    def trials_text(self) -> str:
        others = [f"{self.statuses[status]} {status}" for status in ("interrupted", "skipped") if self.statuses[status]]
        if left := self.planned - self.statuses.total():
            others.append(f"{left} not begun")
        return ", ".join([f"{self.statuses['complete']} of {self.planned} complete", *others])

    def modality_text(self, name: str) -> str:
        modality = self.modalities[name]
        text = f"{modality.usable} of {len(self.scored_trials)} trials usable"
        if modality.due is not None:
            text = f"{modality.usable} of {counted(modality.due, 'recording')} usable"
        if modality.partly:
            text += f", and {modality.partly} on some channels"
        gaps = f"{counted(len(modality.gaps), 'gap')}, {sum(modality.gaps):.1f} s in all"
        faults = [f"{fault} in {count}" for fault, count in modality.faults.most_common(4)]
        return "; ".join([text, gaps if modality.gaps else "no gaps", *faults])

    def lines(self) -> list[tuple[str, str]]:
        lines = [
            ("trials", self.trials_text()),
            *((name, self.modality_text(name)) for name in self.modalities),
        ]
        lines += [
            (name, "in its own program's file: stop that recording and save it, then 'affectrig import' it")
            for name in sorted(self.own_files)
        ]
        sent = [
            f"{port}: {counts[True]} sent" + (f", {counts[False]} NOT sent" if counts[False] else "")
            for port, counts in self.markers.items()
        ]
        frames = f"{self.dropped_frames} of {self.frames_shown + self.dropped_frames} clip frames dropped"
        sound = f", {self.sound_dropouts} sound dropouts" if self.sound_dropouts else ""
        if not self.imported:
            lines.append(("markers", "; ".join([f"{self.events} events", *sent])))
            lines.append(("screen", f"{frames}, {self.late_flips} late flips during stimuli{sound}"))
        if self.estimates:
            lines.append(("live estimate", f"known {self.estimates[True] / self.estimates.total():.0%} of the time"))
        if self.trials_in_frames:
            lines.append(
                ("frames", f"exact in {self.trials_in_frames[True]} of {self.trials_in_frames.total()} trials")
            )
        for name, counts in self.timed_events.items():
            dropped = (f"{count} dropped, as {reason}" for reason, count in counts.items() if reason)
            lines.append((name, "; ".join([f"{counts['']} {'simulated' if self.simulated else 'given'}", *dropped])))
        return [
            *lines,
            *(("block", text) for text in self.block_ends),
            ("flat ratings", ", ".join(self.flat_ratings) or "none"),
            *(("note", note) for note in self.notes),
        ]


def _event_counts(attempts: list[Attempt]) -> dict[str, Counter[str]]:
    counts: dict[str, Counter[str]] = {}
    for attempt in attempts:
        for name, reason in (dict.fromkeys(attempt.events, "") | attempt.dropped_events).items():
            counts.setdefault(name, Counter())[reason] += 1
    return counts


def unusable_channels(recording: Recording, scoring: Scoring) -> dict[int, str]:
    """Return the columns that scoring leaves out of every trial of a run, each with its cause."""
    causes = unscorable_channels(recording.channels, recording.rate)
    for modality in modalities_of(recording.channels) if len(recording.times) > 1 else []:
        if hasattr(modality.adapter, "unusable_channels"):
            causes |= modality.adapter.unusable_channels(recording, scoring)
    return causes


def _response_lag(kind: Kind, scoring: Scoring) -> float:
    find_lag = getattr(BY_KIND[kind].adapter, "response_lag", None) if kind in BY_KIND else None
    return float(find_lag(scoring)) if find_lag else 0.0


def closing_summary(session: Session, scoring: Scoring) -> list[tuple[str, str]]:
    """Return the closing summary as pairs of a heading and a text."""
    attempts = session.attempts()
    report, exclusions = QualityReport.begin(session, attempts), []
    with suppress(UserError):  # `score` will name the fault, and the participant is waiting
        listed = read_exclusions(session.folder.parents[2])
        exclusions = [rule for rule in listed if rule.is_about(session.participant, session.number)]
    for run, contents in session.recordings():
        report.add_run(run, contents, attempts, scoring, exclusions)
    return report.lines()
