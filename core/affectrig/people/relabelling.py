"""Corrects a wrong ID. Raw files name no participant, so only folders and the roster change."""

from affectrig.errors import UserError
from affectrig.io.files import make_folder, remove_if_empty
from affectrig.people.finding import false_starts
from affectrig.people.log import RELABELLED, Log
from affectrig.people.pending import carry_out, finish_pending
from affectrig.people.roster import canonical_id, check_id
from affectrig.people.visits import mismatched_visits
from affectrig.people.withdrawal import drop_locks, exclusion_rows, rewrite_exclusions, videos_of
from affectrig.phrases import counted
from affectrig.store.identity import session_uuids
from affectrig.store.register import Register
from affectrig.study import Study


def relabel(study: Study, wrong: str, right: str, number: int | None = None) -> list[str]:
    """All of that ID's sessions, or the one with this number."""
    lines = finish_pending(study)
    sessions = [session for session in study.sessions_of(wrong) if number in (None, session.number)]
    if not sessions:
        raise UserError(
            f"'{wrong}' has no {f'session {number}' if number else 'session'}.", "See 'affectrig participants list'."
        )
    wrong = sessions[0].participant
    if canonical_id(wrong) == canonical_id(right):
        raise UserError(f"'{wrong}' and '{right}' already count as one ID.")
    for session in sessions:
        target = study.session(right, session.number)
        if target.exists():
            raise UserError(f"{target} already exists.", "If two IDs were swapped, move one to a spare ID first.")
    for other in study.sessions_of(right):
        if other.simulated != sessions[0].simulated:
            raise UserError(f"of '{wrong}' and '{right}', one is simulated and one real.", "The two are never mixed.")
    slot = sessions[0].info.slot
    exclusion_rows(study)  # a fault in it must show before anything is moved
    cells = {name: change for session in sessions for name, change in session.info.roster_changes.items()}
    numbers = [session.number for session in sessions]
    carry_out(study, "relabelling", participant=wrong, right=right, numbers=numbers, slot=slot, cells=cells)
    lines.append(
        f"{counted(len(sessions), 'session')} of {wrong} now belong{'s' * (len(sessions) == 1)} to "
        f"{right}, in the order that was shown (slot {slot})."
    )
    person = study.roster.find(right)
    if person and not person.agrees_to("face") and any(videos_of(session) for session in study.sessions_of(right)):
        lines.append(f"{right} has not agreed to face video, and there is some: see 'participants withdraw --video'.")
    lines += mismatched_visits(study.sessions_of(right))
    return [*lines, "The results named the old ID, and were deleted. Score again. Earlier exports still have it."]


def apply(
    study: Study, participant: str, right: str, numbers: list[int], slot: int, cells: dict[str, list[str]]
) -> None:
    check_id(right)
    source, target = (study.folder / "sessions" / f"sub-{name}" for name in (participant, right))
    moving = [folder / f"ses-{int(number)}" for folder in (source, target) for number in numbers]
    Register(study.folder).relabel({uuid for folder in moving for uuid in session_uuids(folder)}, right)
    make_folder(target)
    for name in (f"ses-{int(number)}" for number in numbers):
        if (source / name).exists():
            (source / name).rename(target / name)
    if is_whole := not study.sessions_of(participant):
        remove_if_empty(source)
        drop_locks(study, participant)
        Log(study.folder).rename(participant, right, RELABELLED)  # so that a withdrawal finds those too
    for folder in false_starts(study, participant):
        rest = folder.name.rpartition("_ses-")[2]
        if is_whole or rest.partition("_")[0] in map(str, numbers):
            folder.rename(folder.with_name(f"sub-{right}_ses-{rest}"))
    rewrite_exclusions(study, participant, right, () if is_whole else numbers)
    had_others = len(study.sessions_of(right)) > len(numbers)
    study.roster.move(participant, right, None if had_others else slot, is_whole)
    study.roster.take_in(right, {name: new for name, (_, new) in cells.items()})
    if is_whole and cells:
        study.roster.set_cells(participant, {name: old for name, (old, _) in cells.items()})
    Log(study.folder).add(RELABELLED, right, f"was {participant}; sessions {' '.join(map(str, numbers))}; slot {slot}")
