"""Scores a whole study."""

from collections.abc import Callable, Iterable
from os import PathLike

from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.report.page import write_report
from affectrig_analysis.results import Results
from affectrig_analysis.session_scores import score_session
from affectrig_analysis.trials import Row

SESSIONS_PLOTTED = 8
"""The newest sessions get a figure of their signals; the report would grow too large with all."""


def score(study: Study | str | PathLike[str], progress: Callable[[list[Session]], Iterable[Session]] = iter) -> Results:
    """Write `results/`, and return its tables. Simulated sessions are scored only if there is no real one."""
    study = study if isinstance(study, Study) else Study(study)
    baseline = study.settings.scoring.baseline
    unread: list[Row] = []

    def leave_out(session: Session, reason: str) -> None:
        unread.append(
            {
                "participant": session.participant,
                "session": session.number,
                "what": "session",
                "reason": reason,
            }
        )

    sessions = []
    for session in study.sessions():
        try:
            if session.info and session.attempts():
                sessions.append(session)
        except UserError as error:
            leave_out(session, str(error))
    if not sessions:
        damaged = " ".join(row["reason"] for row in unread)
        remedy = damaged or "Record one with 'affectrig run', or try 'affectrig simulate'."
        raise UserError("there is no session to score.", remedy, file=study.folder)
    notes = [
        f"Participant {row['participant']}, session {row['session']} is left out: {row['reason']}" for row in unread
    ]
    if (real := [session for session in sessions if not session.simulated]) and len(real) < len(sessions):
        notes.append(f"Simulated sessions are never pooled with real ones: {len(sessions) - len(real)} left out.")
        for session in sessions:
            if session.simulated:
                leave_out(session, "it is simulated, and the study has real sessions")
        sessions = real
    # Sessions that went through the window come before those that `simulate` wrote.
    newest = sorted(sessions, key=lambda s: (not s.runs()[0].entries("simulation"), s.info.created))[-SESSIONS_PLOTTED:]
    scores = []
    for session in progress(sessions):
        try:
            scores.append(score_session(session, baseline, with_overview=session in newest))
        except UserError as error:
            if len(sessions) == 1:
                raise
            leave_out(session, str(error))
            notes.append(f"{session} is left out: {error}")
    if not scores:
        raise UserError("no session could be read.", " ".join(notes), file=study.folder)
    results = Results.gather(study.folder / "results", scores, unread, notes)
    results.write()
    write_report(study.settings.name, results, scores)
    return results
