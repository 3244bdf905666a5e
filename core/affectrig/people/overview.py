"""The table of `affectrig participants list`: each participant's consents and progress."""

from affectrig.errors import UserError
from affectrig.people.log import WITHDRAWN, Log
from affectrig.people.roster import CONSENTS, Consent, Participant, canonical_id
from affectrig.session import Session
from affectrig.store.imports import imports_in
from affectrig.study import Study

COLUMNS = ("participant", "slot", "language", *CONSENTS, "session", "trials", "remarks")


def participant_rows(study: Study) -> list[tuple[str, ...]]:
    """Return a row of COLUMNS for each session, each listed person who has none, and each withdrawal."""
    people = {canonical_id(person.id): person for person in study.roster.read()}
    sessions: dict[str, list[Session]] = {key: [] for key in people}
    for session in study.sessions():
        sessions.setdefault(canonical_id(session.participant), []).append(session)
    rows: list[tuple[str, ...]] = []
    for key, visits in sessions.items():
        person = people.get(key) or Participant(visits[0].participant, None, False, False, {})
        kinds = {
            "pilot": person.pilot,
            "simulated": person.simulated,
            "dropout": person.dropout,
            "not in the roster": key not in people,
        }
        flags = [name for name, holds in kinds.items() if holds]
        about = (
            visits[0].participant if visits else person.id,
            str(person.slot or ""),
            person.language or study.settings.language,
        )
        consents = tuple(_consent_text(person, what) for what in CONSENTS)
        for number, trials, remarks in [_progress(session) for session in visits] or [("", "not begun", [])]:
            rows.append((*about, *consents, number, trials, "; ".join(flags + remarks)))
    receipts = Log(study.folder).entries(WITHDRAWN)
    return rows + [(entry.participant, *[""] * (len(COLUMNS) - 2), f"withdrew on {entry.date}") for entry in receipts]


def _consent_text(person: Participant, what: Consent) -> str:
    """A microphone is never switched on without a yes, so a roster with no such column says nothing of the voice."""
    if what == "voice" and "consent_voice" not in person.cells:
        return "-"
    if person.consent_is_unknown(what):
        return "unknown"
    return "yes" if person.agrees_to(what) else "no"


def _progress(session: Session) -> tuple[str, str, list[str]]:
    """Return a session's number, its count of complete trials, and remarks on what is still missing."""
    try:
        attempts = session.attempts()
        plan = session.needed_plan(attempts)
        imported = [item.info for item in imports_in(session.folder)]
        runs = [run for run in session.runs() if any(attempt.run == run.name for attempt in attempts)]
    except UserError as error:
        return str(session.number), "unreadable", [str(error)]
    covered = {(info.reading.name, piece.run) for info in imported for piece in info.pieces}
    awaited = {
        name
        for run in runs
        for name, device in run.info.rig.devices.items()
        if device.file and (name, run.name) not in covered
    }
    begun = {attempt.trial.key for attempt in attempts}
    left = list(dict.fromkeys(trial.block for trial in plan.trials if trial.key not in begun))
    complete = {attempt.trial.key for attempt in attempts if attempt.status == "complete"}
    remarks = [f"still to run: {', '.join(left)}"] if left else []
    remarks += [f"file missing: {name}" for name in sorted(awaited)]
    return str(session.number), f"{len(complete)} of {len(plan.trials)}", remarks
