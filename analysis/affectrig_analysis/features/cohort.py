"""Which of a study's sessions are scored and exported."""

from dataclasses import dataclass, field

from affectrig.checks.folder_problems import Problem
from affectrig.checks.protocols import Protocol, protocol_notes, protocols_of
from affectrig.errors import UserError
from affectrig.people.visits import mismatched_visits
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.features.trials import Row


@dataclass
class Cohort:
    sessions: list[Session] = field(default_factory=list)
    left_out: list[Row] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    protocols: list[Protocol] = field(default_factory=list)

    def leave_out(self, session: Session, reason: str, noted: bool = True) -> None:
        self.left_out.append(
            {"participant": session.participant, "session": session.number, "what": "session", "reason": reason}
        )
        if noted:
            self.notes.append(f"Left out {session}: {reason}")


def cohort_of(study: Study, problems: list[Problem]) -> Cohort:
    """Select the sessions that can be read and have a trial.

    Simulated sessions are taken only if there is no real one, and pilots only if there is no other.
    """
    cohort = Cohort()
    unusable: dict[tuple[str | None, int | None], list[str]] = {}
    for problem in problems:
        if problem.severity == "unusable":
            unusable.setdefault((problem.participant, problem.session), []).append(problem.text)
        else:
            about = {"participant": problem.participant, "session": problem.session}
            cohort.left_out.append(about | {"what": problem.what, "reason": problem.text})
            cohort.notes.append(problem.text)
    for session in study.sessions():
        if reasons := unusable.get((session.participant, session.number)):
            cohort.leave_out(session, " ".join(reasons))
            continue
        try:
            if session.info and session.has_trials():
                cohort.sessions.append(session)
        except UserError as error:
            cohort.leave_out(session, str(error))
    if not cohort.sessions:
        remedy = " ".join(cohort.notes) or "Add one with 'affectrig run', 'import' or 'simulate'."
        raise UserError("there is no session to score or export.", remedy, file=study.folder)
    simulated = [session for session in cohort.sessions if session.simulated]
    if 0 < len(simulated) < len(cohort.sessions):
        cohort.notes.append(f"Simulated sessions are never pooled with real ones: {len(simulated)} left out.")
        for session in simulated:
            cohort.leave_out(session, "it is simulated, and the study has real sessions", noted=False)
            cohort.sessions.remove(session)
    piloting = study.roster.pilots()
    pilots = [session for session in cohort.sessions if session.participant in piloting]
    if len(pilots) == len(cohort.sessions):
        cohort.notes.append("These are pilot sessions. They will be left out as soon as there is any other.")
    for session in pilots if len(pilots) < len(cohort.sessions) else []:
        cohort.leave_out(session, "it is a pilot", noted=False)
        cohort.sessions.remove(session)
    cohort.notes += mismatched_visits(cohort.sessions)
    if not study.settings.imported:
        cohort.protocols = protocols_of(cohort.sessions)
        cohort.notes += protocol_notes(cohort.protocols)
    return cohort
