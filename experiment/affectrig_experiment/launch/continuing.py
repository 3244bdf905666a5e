"""Whether a session may begin or go on, and with which blocks."""

from contextlib import suppress

from affectrig.errors import UserError, suggest
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.store.protocols import CHANGES_NAMED, changes_since, protocol_changes
from affectrig.store.register import Register
from affectrig.study import Study
from affectrig_experiment.design.materials import Materials, Visit
from affectrig_experiment.launch.request import Request
from affectrig_experiment.sequence.remaining import remaining_trials


def chosen_blocks(session: Session, materials: Materials, request: Request) -> list[str]:
    names = [block.name for block in materials.settings.blocks]
    for name in request.blocks:
        if name not in names:
            raise UserError(f"the study has no block '{name}'.", suggest(name, names))
    if request.repeat_interrupted and not request.resume:
        raise UserError("--repeat-interrupted goes with --resume.", "Add --resume.")
    if not session.exists():
        if request.resume:
            raise UserError(
                f"{session} has not begun, so there is nothing to resume.", "Check the ID, or drop --resume."
            )
        return list(request.blocks or names)
    attempts = session.attempts()
    if not request.resume and {attempt.trial.block for attempt in attempts} & set(request.blocks or names):
        raise UserError(
            f"{session} already exists, and is never overwritten.",
            "Carry on with --resume, run a block that it lacks with --blocks, or give another ID or --session.",
        )
    runs = session.runs()
    # A resumed run keeps to the blocks that the interrupted one was given.
    last = runs[-1].info.blocks if runs else ()
    unfinished = remaining_trials(session.info.plan, attempts, last, request.repeat_interrupted)
    return list(request.blocks or (last if unfinished else names))


def require_blocks_in_visit(session: Session, visit: Visit, request: Request) -> None:
    """A block's `when` may keep it out of this visit, or away from this participant."""
    if lacking := [name for name in request.blocks if name not in visit.plan.blocks]:
        raise UserError(
            f"{session} has no block '{lacking[0]}': its 'when' gives it to another visit or group.",
            f"Choose among {', '.join(visit.plan.blocks)}, or give another --session.",
        )


def require_same_kind(session: Session, simulated: bool) -> None:
    if session.simulated != simulated:
        was, would = ("simulated", "real") if session.simulated else ("real", "simulated")
        raise UserError(
            f"participant {session.participant} is {was}, and this run would be {would}.",
            "The two are never mixed: use the same kind of rig and --autopilot as before, or another ID.",
        )


def history_cautions(study: Study, session: Session, is_new: bool) -> list[str]:
    """What the operator must know before the start: a run of this person that is lost, and an edited protocol."""
    sessions = study.sessions()
    cautions = [
        f"An earlier run of {entry.participant} ({entry.run}) is missing, so they may have seen these stimuli."
        for entry in Register(study.folder).missing(sessions).values()
        if entry.is_of(session.participant) and not entry.simulated
    ]
    pilots, earlier = study.roster.pilots(), []
    for other in sessions if is_new and session.participant not in pilots else []:
        with suppress(UserError):
            if (
                other.folder != session.folder
                and other.simulated == session.simulated
                and other.participant not in pilots
            ):
                earlier.append(other)
    if earlier:
        first = min(earlier, key=lambda other: (other.number != session.number, other.info.created))
        if changes := protocol_changes(first.info, session.info):
            cautions.append(
                f"This is another protocol than that of {first}: {first_few(changes, CHANGES_NAMED)}. "
                "If that is not meant, stop now and put it back."
            )
    return cautions


def require_unchanged(session: Session, materials: Materials, visit: Visit) -> None:
    files = materials.file_hashes
    if changes := changes_since(session.info, materials.settings, visit.listed.stimuli, visit.listed.hashes, files):
        raise UserError(
            f"{session} cannot go on, because the study has changed since it began: {'; '.join(changes)}.",
            "Put it back as it was. The session's session.json holds the study as it was run.",
        )
