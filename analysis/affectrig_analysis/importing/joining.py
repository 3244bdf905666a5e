"""Aligns a further file with a session that was itself imported. Such a session has no pulse pattern."""

from dataclasses import replace

import numpy as np

from affectrig.data.recording import Contents
from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.store.imports import Import, Piece
from affectrig_analysis.importing.alignment.marks import Marks, Sent, file_marks
from affectrig_analysis.importing.alignment.matching import fit_line, nearest
from affectrig_analysis.importing.alignment.recognition import Alignment, align, clock_spans
from affectrig_analysis.importing.listed_trial import ListedTrial
from affectrig_analysis.importing.new_session import RUN_NAME

AGREEMENT_SECONDS = 0.05


def join_by_trials(contents: Contents, listed: list[ListedTrial], session: Session, others: list[Import]) -> Alignment:
    """By the file's own list of the session's trials. `others` are the session's other files."""
    spans, attempts = clock_spans(contents), session.attempts()
    theirs = np.array([trial.onset for trial in listed]) + spans[0][0]
    ours = np.array([attempt.onset for attempt in attempts])
    their_names = [(trial.stimulus, trial.label) for trial in listed]
    our_names = [(a.trial.stimulus_id, a.trial.stimulus.label if a.trial.stimulus else "") for a in attempts]
    resolution = 1 / min(stream.rate for stream in contents if stream.rate)
    if (
        len(theirs) == len(ours)
        and np.allclose(theirs - spans[0][0], ours, rtol=0, atol=1e-6)
        and their_names == our_names
    ):
        return _by_the_same_table(contents, session, others)
    if their_names == our_names and len(spans) == 1:
        fit = fit_line(theirs, ours, resolution / 3)
        errors = np.abs(fit.residuals)
        if errors.max() <= max(AGREEMENT_SECONDS, resolution) and abs(fit.slope - 1) < 0.005:
            rms, worst = round(1000 * float(np.sqrt(np.mean(errors**2))), 2), round(1000 * float(errors.max()), 2)
            piece = Piece(run=RUN_NAME, start=spans[0][0], end=spans[0][1], offset=fit.offset, slope=fit.slope)
            line = f"Its {len(ours)} trials are the session's; residuals {rms:.2f} ms RMS, {worst:.2f} ms at worst."
            return Alignment(
                [piece.model_copy(update={"markers": len(ours), "residual_ms": rms, "worst_ms": worst})], [line]
            )
    other = UserError(
        f"its trials are not those of {session}, which exists: their order or their spacing differs.",
        "Check the ID and the table. For another visit, give --session.",
    )
    try:
        marks = [Marks("its trials", theirs, max(resolution, AGREEMENT_SECONDS))]
        alignment = align(marks, spans, session, [Sent(RUN_NAME, ours, np.zeros(0))], others=())
    except UserError:
        raise other from None
    for piece in alignment.pieces:
        inside = np.flatnonzero((theirs >= piece.start) & (theirs <= piece.end))
        partners = nearest(piece.offset + piece.slope * theirs[inside], ours)
        if np.mean([their_names[i] == our_names[j] for i, j in zip(inside, partners, strict=True)]) < 0.8:
            raise other
    return alignment


def _by_the_same_table(contents: Contents, session: Session, others: list[Import]) -> Alignment:
    """One table for two files is right only if they began together. Markers and stated starts know better."""
    try:
        return join_by_markers(contents, session, others)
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
    """The time of the file's first sample on the session's clock, if it and another file both state Unix time."""
    for item in others:
        if contents.unix_start and item.contents.unix_start:
            return (
                item.pieces[0].on_run(clock_spans(item.contents)[0][0]) + contents.unix_start - item.contents.unix_start
            )
    return None


def join_by_markers(contents: Contents, session: Session, others: list[Import]) -> Alignment:
    """By the markers that it shares with the session's earlier files."""
    links = []
    for item in others:
        for marks in file_marks(item.contents):
            times = [p.on_run(t) for p in item.pieces for t in marks.times if p.start <= t <= p.end]
            links.append((Sent(RUN_NAME, np.unique(times), np.zeros(0)), marks.resolution))
    if not links:
        raise UserError(f"the files of {session} hold no markers to align it by.", "Give its --events or --codes.")
    coarsest = max(resolution for _, resolution in links)
    marks_of_file = [replace(marks, resolution=max(marks.resolution, coarsest)) for marks in file_marks(contents)]
    return align(marks_of_file, clock_spans(contents), session, [sent for sent, _ in links], others=())
