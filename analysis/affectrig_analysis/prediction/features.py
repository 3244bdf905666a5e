"""Computes a session's causal features during each stimulus, and its calibration."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from affectrig.data.recording import BadSpan, Contents, Samples, Times
from affectrig.errors import UserError, suggest
from affectrig.people.exclusions import Exclusion, reasons_for
from affectrig.session import Run, Session
from affectrig.store.attempts import Attempt
from affectrig.store.corrections import correction_of
from affectrig_analysis.features.stimulus_names import ListedStimulus, listed_stimuli
from affectrig_analysis.features.trials import Viewing, has_physiology, viewing_keys
from affectrig_analysis.prediction.streams import Stream, live_streams, scored_stream
from affectrig_signals.causal import TICKS_A_SECOND
from affectrig_signals.causal.calibration import Calibration
from affectrig_signals.causal.inputs import ModelInput
from affectrig_signals.causal.transform import SLOW_TICKS
from affectrig_signals.windows import Window

SAMPLES_AT_ONCE = 200_000
LEAD_SECONDS = SLOW_TICKS / TICKS_A_SECOND + 1
"""The face's features at a tick depend on the frames of this long before it."""


@dataclass(frozen=True)
class FeatureSettings:
    inputs: tuple[ModelInput, ...]
    calibration: str
    """The block that the user named, if any."""
    usual_calibrations: tuple[str, ...]
    """Otherwise, the first of these that the session has. Failing that, it is its first practice or its first block."""
    model_hash: str = ""
    """A session that was run live with the model of this hash is replayed as that estimate saw it."""


@dataclass(frozen=True)
class TrialFeatures:
    viewing: Viewing
    times: Times
    """The ticks during the stimulus, in seconds from its onset."""
    features: Samples


@dataclass(frozen=True)
class SessionFeatures:
    """A session's features, or the reason why it has none."""

    fault: str = ""
    trials: list[TrialFeatures] = field(default_factory=list)
    levels: Samples = field(default_factory=lambda: np.zeros(0))
    names: list[str] = field(default_factory=list)
    calibration: str = ""
    stimuli: list[ListedStimulus] = field(default_factory=list)


def session_features(job: tuple[Session, list[Exclusion]], settings: FeatureSettings) -> SessionFeatures:
    try:
        return _features(Session(job[0].folder), job[1], settings)
    except UserError as error:
        return SessionFeatures(str(error))


def _features(session: Session, exclusions: list[Exclusion], settings: FeatureSettings) -> SessionFeatures:
    block, calibration = _calibration_block(session, settings), Calibration()
    everything = session.attempts()
    attempts = [attempt for attempt in everything if not reasons_for(attempt.trial, exclusions)]
    trials, names, faults = [], list[str](), []
    as_live = settings.model_hash in session.info.file_hashes.values()
    journalled = Calibration()
    for run, contents in session.recordings():
        shown = [a for a in attempts if a.run == run.name and has_physiology(a) and a.onset is not None and a.duration]
        resting = [a for a in attempts if a.run == run.name and a.trial.block == block and a.status == "complete"]
        if not (windows := [_window(attempt) for attempt in (*shown, *resting)]):
            continue
        excluded = list(_excluded_spans([*shown, *resting], contents, exclusions))
        is_changed = bool(excluded) or any(correction_of(run.folder, stream) for stream in contents if stream.device)
        as_live &= not is_changed
        try:
            streams = list(live_streams(settings.inputs, run)) if as_live else []
            if len({index for index, _ in streams}) < len(settings.inputs):
                leads = [(start - LEAD_SECONDS, end + 1) for start, end in windows]
                streams = [
                    (index, scored_stream(each, session, contents, leads, excluded))
                    for index, each in enumerate(settings.inputs)
                ]
            ticks, rows, names = _at_ticks(settings.inputs, streams, run, windows)
        except UserError as error:  # another run of this session may have had the device
            faults.append(error)
            continue
        for attempt in resting:
            calibration = calibration.with_trial(ticks, rows, *_window(attempt))
        for item in run.entries("calibration"):
            journalled = Calibration(tuple(item["sums"]), tuple(item["counts"]))
        for attempt in shown:
            times = ticks / TICKS_A_SECOND - (attempt.onset or 0)
            during = (times > 0) & (times <= max(attempt.duration or 0, 1 / TICKS_A_SECOND))
            viewing = viewing_keys(session, attempt.trial, attempt.number)
            trials.append(TrialFeatures(viewing, times[during], rows[during]))
    if not trials:
        raise faults[0] if faults else UserError("it has no trial with a stimulus that is analysed.")
    # The live estimate's own calibration lacks any ticks at which it lagged.
    is_journalled = as_live and not settings.calibration and journalled.levels is not None
    if (levels := (journalled if is_journalled else calibration).levels) is None:
        cause = f"its calibration block '{block}' has under 2 s of usable signal."
        raise UserError(cause, "Name another with --calibration.")
    return SessionFeatures("", trials, levels, names, block, listed_stimuli(session, everything))


def _calibration_block(session: Session, settings: FeatureSettings) -> str:
    trials = session.info.plan.trials
    blocks = {trial.block.casefold(): trial.block for trial in trials}
    if settings.calibration and settings.calibration.casefold() not in blocks:
        raise UserError(f"it has no block '{settings.calibration}'.", suggest(settings.calibration, blocks.values()))
    viewed = sorted((t for t in trials if t.stimulus_index is not None and not t.recall), key=lambda t: not t.practice)
    wanted = (settings.calibration, *settings.usual_calibrations, *(trial.block for trial in [*viewed, *trials]))
    return next(blocks[name.casefold()] for name in wanted if name.casefold() in blocks)


def _window(attempt: Attempt) -> Window:
    times = [time for time in (attempt.started, attempt.onset, attempt.offset, attempt.ended) if time is not None]
    return min(times, default=0), max(times, default=0)


def _excluded_spans(attempts: list[Attempt], contents: Contents, exclusions: list[Exclusion]) -> Iterator[BadSpan]:
    for rule in (rule for rule in exclusions if rule.channel):
        if names := tuple(channel.name for stream in contents for channel in stream.channels if rule.names(channel)):
            yield from (BadSpan(*_window(a), rule.reason, names) for a in attempts if rule.covers(a.trial))


def _at_ticks(
    inputs: Sequence[ModelInput], streams: list[tuple[int, Stream]], run: Run, windows: list[Window]
) -> tuple[Samples, Samples, list[str]]:
    """Return the ticks in these windows, ticks × features, and the features' names."""
    edges = np.floor(np.multiply(windows, TICKS_A_SECOND)).astype(int)
    ticks = np.unique(np.concatenate([np.arange(first, last + 2) for first, last in edges]))
    parts, names = dict[int, Samples](), dict[int, list[str]]()
    for index, (channels, rate, times, values) in streams:
        transform = inputs[index].transform(channels, rate, run.info.rig.mains_hz)
        names[index] = [f"{inputs[index].modality}_{name}" for name in transform.feature_names]
        part = parts.setdefault(index, np.full((len(ticks), len(names[index])), np.nan))
        for start in range(0, len(times), SAMPLES_AT_ONCE):
            chunk = slice(start, start + SAMPLES_AT_ONCE)
            first, rows = transform.process(times[chunk], values[chunk])
            wanted = slice(*np.searchsorted(ticks, (first, first + len(rows))))
            part[wanted] = rows[ticks[wanted] - first]
    order = range(len(inputs))
    return ticks, np.hstack([parts[index] for index in order]), [name for index in order for name in names[index]]
