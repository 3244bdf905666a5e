"""The part of `affectrig check` that covers recorded sessions: their files, protocols and software versions."""

from collections.abc import Iterator

from affectrig.checks.folder_problems import folder_problems, sealed_files
from affectrig.checks.protocols import protocol_notes, protocols_of
from affectrig.errors import FaultList, UserError
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.store.corrections import corrections_in
from affectrig.study import Study

_MOST_NAMES = 6


def check_sessions(study: Study, faults: FaultList) -> list[str]:
    """Add damage and losses to `faults`. Return notes on harmless copies and on differences between sessions."""
    problems = folder_problems(study)
    for problem in problems:
        if problem.severity != "note":
            faults.add(UserError(problem.text))
    readable, unsealed, count = [], [], 0
    for session in study.sessions():
        with faults.catching():
            for folder, sums in sealed_files(session):
                if sums is None and folder != session.folder:
                    unsealed.append(session)
                count += len(sums or ())
            _ = session.info, [corrections_in(run.folder) for run in session.runs()]  # they raise if unreadable
            readable.append(session)
    notes = [f"{count} raw files of {len(readable)} sessions match their checksums."] if count else []
    notes += [f"Note: {problem.text}" for problem in problems if problem.severity == "note"]
    if unsealed:
        notes.append(
            f"Note: a run that did not end, or is from an earlier release, has no checksums: {_names(unsealed)}."
        )
    if incomplete := [session for session in readable if _lacks_a_run(session)]:
        notes.append(f"Note: a whole run is missing of {_names(incomplete)}. Restore it, unless you moved it away.")
    pilots = study.roster.pilots()
    real = [session for session in readable if not session.simulated and session.participant not in pilots]
    compared = real or readable
    if study.settings.imported:
        return notes
    return [*notes, *(f"Note: {note}" for note in protocol_notes(protocols_of(compared))), *_software_notes(compared)]


def _lacks_a_run(session: Session) -> bool:
    """Whether a session has no run, or has one that was preceded by a run which is gone."""
    runs = session.runs()
    return not runs or bool({name for run in runs for name in run.info.follows} - {run.name for run in runs})


def _software_notes(sessions: list[Session]) -> Iterator[str]:
    used: dict[str, dict[str, list[Session]]] = {}
    for session in sessions:
        for name, version in {pair for run in session.runs() for pair in run.info.software.items()}:
            used.setdefault(name, {}).setdefault(version, []).append(session)
    for name, versions in sorted(used.items()):
        if len(versions) > 1:
            listed = "; ".join(f"{version} for {_names(users)}" for version, users in sorted(versions.items()))
            yield f"Note: the version of {name} differed: {listed}."


def _names(sessions: list[Session]) -> str:
    return first_few(list(dict.fromkeys(session.participant for session in sessions)), _MOST_NAMES)
