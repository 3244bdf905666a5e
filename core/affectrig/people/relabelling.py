"""Corrects a wrong participant ID. Raw files do not contain the ID, so they stay unchanged."""

from affectrig.errors import UserError
from affectrig.people.exclusions import exclusion_rows
from affectrig.people.identifying import unconsented_recordings
from affectrig.people.pending import carry_out, finish_pending
from affectrig.people.roster import same_id
from affectrig.people.visits import mismatched_visits
from affectrig.phrases import counted
from affectrig.study import Study


def relabel(study: Study, wrong: str, right: str, number: int | None = None) -> list[str]:
    """Move all sessions of `wrong`, or only the one with this number, to `right`. Return lines that describe it."""
    lines = finish_pending(study)
    sessions = [session for session in study.sessions_of(wrong) if number in (None, session.number)]
    if not sessions:
        raise UserError(
            f"'{wrong}' has no {f'session {number}' if number else 'session'}.", "See 'affectrig participants list'."
        )
    wrong = sessions[0].participant
    if same_id(wrong, right):
        raise UserError(f"'{wrong}' and '{right}' already count as one ID.")
    for session in sessions:
        target = study.session(right, session.number)
        if target.exists():
            raise UserError(f"{target} already exists.", "If two IDs were swapped, move one to a spare ID first.")
    for other in study.sessions_of(right):
        if other.simulated != sessions[0].simulated:
            raise UserError(f"of '{wrong}' and '{right}', one is simulated and one real.", "The two are never mixed.")
    slot = sessions[0].info.slot
    exclusion_rows(study.folder)  # an error in that table must be raised before anything is moved
    cells = {name: change for session in sessions for name, change in session.info.roster_changes.items()}
    numbers = [session.number for session in sessions]
    carry_out(study, "relabelling", participant=wrong, right=right, numbers=numbers, slot=slot, cells=cells)
    lines.append(
        f"{counted(len(sessions), 'session')} of {wrong} now {'belongs' if len(sessions) == 1 else 'belong'} to "
        f"{right}, in the order that was shown (slot {slot})."
    )
    person, visits = study.roster.find(right), study.sessions_of(right)
    lines += [line for session in visits for line in unconsented_recordings(person, session.folder)]
    lines += mismatched_visits(visits)
    return [
        *dict.fromkeys(lines),
        "The results named the old ID, and were deleted. Score again. Earlier exports still have it.",
    ]
