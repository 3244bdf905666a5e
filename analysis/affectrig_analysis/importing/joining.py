"""Aligns files for which there is no pulse pattern to go by.

A file that joins an imported session is aligned by its trials, or by the markers that it shares with earlier files.
Videos and face tables have no markers, so they are aligned by --first-onset or by the session's own video.
"""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from affectrig.data.recording import Contents, Recording
from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.imports import Import, Piece
from affectrig_analysis.importing.alignment.markers import FileMarkers, SentMarkers, file_markers
from affectrig_analysis.importing.alignment.matching import fit_line, nearest
from affectrig_analysis.importing.alignment.recognition import Alignment, align, clock_spans
from affectrig_analysis.importing.listed_trials import ListedTrial
from affectrig_analysis.importing.new_session import RUN_NAME

AGREEMENT_SECONDS = 0.05
"""Two files' onsets of the same trial may differ by this much after their clocks are aligned."""

FRAMES_BETWEEN_KNOTS = 15
"""A face table's times are mapped piecewise linearly, with a knot at least once in this many frames."""


def align_by_trials(contents: Contents, listed: list[ListedTrial], session: Session, others: list[Import]) -> Alignment:
    """Align a file by its own list of the session's trials. `others` are the session's other imported files."""
    spans, attempts = clock_spans(contents), session.attempts()
    file_times = np.array([trial.onset for trial in listed]) + spans[0][0]
    run_times = np.array([attempt.onset for attempt in attempts])
    file_stimuli = [(trial.stimulus, trial.label) for trial in listed]
    session_stimuli = [(a.trial.stimulus_id, a.trial.stimulus.label if a.trial.stimulus else "") for a in attempts]
    resolution = 1 / min(stream.rate for stream in contents if stream.rate)
    if (
        len(file_times) == len(run_times)
        and np.allclose(file_times - spans[0][0], run_times, rtol=0, atol=1e-6)
        and file_stimuli == session_stimuli
    ):
        return _align_by_same_table(contents, session, others)
    if file_stimuli == session_stimuli and len(spans) == 1:
        fit = fit_line(file_times, run_times, resolution / 3)
        errors = np.abs(fit.residuals)
        if errors.max() <= max(AGREEMENT_SECONDS, resolution) and abs(fit.slope - 1) < 0.005:
            rms, worst = round(1000 * float(np.sqrt(np.mean(errors**2))), 2), round(1000 * float(errors.max()), 2)
            piece = Piece(run=RUN_NAME, start=spans[0][0], end=spans[0][1], offset=fit.offset, slope=fit.slope)
            line = (
                f"Its {len(run_times)} trials are the session's; residuals {rms:.2f} ms RMS, {worst:.2f} ms at worst."
            )
            return Alignment(
                [piece.model_copy(update={"markers": len(run_times), "residual_ms": rms, "worst_ms": worst})], [line]
            )
    mismatch = UserError(
        f"its trials are not those of {session}, which exists: their order or their spacing differs.",
        "Check the ID and the table. For another visit, give --session.",
    )
    try:
        markers = [FileMarkers("its trials", file_times, max(resolution, AGREEMENT_SECONDS))]
        alignment = align(markers, spans, session, [SentMarkers(RUN_NAME, run_times, np.zeros(0))], others=())
    except UserError:
        raise mismatch from None
    for piece in alignment.pieces:
        inside = np.flatnonzero((file_times >= piece.start) & (file_times <= piece.end))
        partners = nearest(piece.offset + piece.slope * file_times[inside], run_times)
        if np.mean([file_stimuli[i] == session_stimuli[j] for i, j in zip(inside, partners, strict=True)]) < 0.8:
            raise mismatch
    return alignment


def _align_by_same_table(contents: Contents, session: Session, others: list[Import]) -> Alignment:
    """Align a file that was given the session's own events table.

    That table is right for both files only if they started together, so shared markers or Unix times take precedence.
    """
    try:
        return align_by_shared_markers(contents, session, others)
    except UserError:
        spans, begins = clock_spans(contents), _start_in_session(contents, others)
    start, end = spans[0][0], spans[-1][1]
    if begins is None:
        note = "Note: with the session's own onsets, both files are taken to begin at one instant. No marker shows it."
    elif any(0 <= attempt.onset - begins <= end - start for attempt in session.attempts() if attempt.onset is not None):
        note = f"Note: by the files' own timestamps it begins at {begins:.3f} s of the session. No marker confirms it."
    else:
        raise UserError(
            f"by the files' own timestamps it begins at {begins:,.0f} s of {session}, and holds none of its trials.",
            "Check that it is this session's. If its clock was wrong, give a table with its own onsets.",
        )
    return Alignment([Piece(run=RUN_NAME, start=start, end=end, offset=(begins or 0) - start)], [note])


def _start_in_session(contents: Contents, others: list[Import]) -> float | None:
    """Return the session time of the file's first sample, if both it and another file give their Unix time."""
    for item in others:
        if contents.unix_start and item.contents.unix_start:
            return (
                item.pieces[0].on_run(clock_spans(item.contents)[0][0]) + contents.unix_start - item.contents.unix_start
            )
    return None


def align_by_shared_markers(contents: Contents, session: Session, others: list[Import]) -> Alignment:
    """Align a file by the markers that it shares with the session's other imported files."""
    links = []
    for item in others:
        for markers in file_markers(item.contents):
            times = [p.on_run(t) for p in item.pieces for t in markers.times if p.start <= t <= p.end]
            links.append((SentMarkers(RUN_NAME, np.unique(times), np.zeros(0)), markers.resolution))
    if not links:
        raise UserError(f"the files of {session} hold no markers to align it by.", "Give its --events or --codes.")
    coarsest = max(resolution for _, resolution in links)
    sources = [replace(markers, resolution=max(markers.resolution, coarsest)) for markers in file_markers(contents)]
    return align(sources, clock_spans(contents), session, [sent for sent, _ in links], others=())


def align_by_first_onset(stream: Recording, session: Session, first_onset: float) -> Alignment:
    """Align a file in which the session's first stimulus appeared `first_onset` seconds after the start."""
    shown = [attempt for attempt in session.attempts() if attempt.onset is not None]
    start, end = float(stream.times[0]), float(stream.times[-1])
    if not shown or shown[0].onset is None or not -3600 < first_onset < end:
        raise UserError(
            f"it lasts {end:.0f} s, so --first-onset cannot be {first_onset:g}.", "Give seconds from its start."
        )
    piece = Piece(run=shown[0].run, start=start, end=end, offset=shown[0].onset - first_onset)
    return Alignment([piece], [f"Placed by --first-onset, on run {piece.run}. Its drift is not measured."])


def align_by_camera(table: Recording, session: Session) -> Alignment:
    """Align a face table that was computed from the session's own video, by giving each row its frame's time."""
    numbers = np.round(table.times / np.median(np.diff(table.times))).astype(int)
    found = [
        (run.name, path.name, times)
        for run, contents in ([] if table.videos else session.recordings())
        for camera in contents
        if camera.videos and camera.device in run.info.rig.devices
        for (path, _), times in zip(
            camera.videos, np.split(camera.times, [row for _, row in camera.videos[1:]]), strict=True
        )
        if len(times) in (len(table.times), numbers[-1] + 1)
    ]
    if len(found) != 1:
        cause = f"it holds no markers, and its rows do not match the frames of any video of {session}."
        raise UserError(cause, "Give --first-onset: the second in it at which the session's first stimulus appeared.")
    ((run, name, times),) = found
    times = times if len(times) == len(table.times) else times[numbers]
    uneven = np.flatnonzero(np.abs(np.diff(times) - np.median(np.diff(times))) > 0.01)
    pieces = []
    for first, last in pairwise(
        np.unique([*range(0, len(times), FRAMES_BETWEEN_KNOTS), *uneven, *uneven + 1, len(times) - 1])
    ):
        start, end = table.times[[first, last]]
        slope = (times[last] - times[first]) / (end - start)
        pieces.append(Piece(run=run, start=start, end=end, offset=times[first] - slope * start, slope=slope))
    return Alignment(pieces, [f"It has a row for each frame of {name} in run {run}, and takes that video's times."])
