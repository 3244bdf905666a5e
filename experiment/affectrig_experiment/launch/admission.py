"""Decides whether a session may start or resume: for which participant, with which blocks and with which devices."""

from collections.abc import Sequence
from contextlib import suppress

from affectrig.checks.protocols import CHANGES_NAMED, changes_since, protocol_changes
from affectrig.config.rig_file import Rig
from affectrig.data.channels import KINDS
from affectrig.errors import UserError, suggest
from affectrig.parsing import is_yes
from affectrig.people.roster import CONSENTS, Consent, Participant, canonical_id
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.store.register import Register
from affectrig.study import Study
from affectrig_experiment.design.materials import Materials, Visit
from affectrig_experiment.launch.request import Request
from affectrig_experiment.sequence.remaining import open_blocks, remaining_trials


def roster_changes(
    study: Study, session: Session, rig: Rig, pilot: bool, language: str, consent: Sequence[str] | None
) -> dict[str, str]:
    """Return the cells that this start writes into the participant's roster row.

    Raises UserError if the lab has listed its IDs beforehand and this one is not among them, or if the options conflict
    with the roster.
    """
    people, name = study.roster.read(), session.participant
    begun = {canonical_id(other.participant) for other in study.sessions()}
    listed = [
        p.id for p in people if is_yes(p.cells.get("listed", "")) or not (p.simulated or canonical_id(p.id) in begun)
    ]
    known, is_new = study.roster.find(name), canonical_id(name) not in begun
    if listed and not known and is_new and not pilot:
        waiting = [listed_id for listed_id in listed if canonical_id(listed_id) not in begun]
        hint = f"Still to come: {first_few(waiting, 8)}. " if waiting else ""
        raise UserError(
            f"'{name}' is not among the listed IDs.",
            f"{hint}Add a row for a new one, or give --pilot.",
            file=study.roster.path,
        )
    if pilot and not is_new and not (known and known.pilot):
        raise UserError(f"{name} has taken part already, and not as a pilot.", "Give the pilot an ID of its own.")
    if study.settings.varies_by_slot and session.number > 1 and is_new and not (known and known.slot):
        raise UserError(
            f"this PC has no earlier visit of {name}, so their group and stimuli are unknown.",
            "Check the ID, merge the first visit in, or write their slot into participants.csv.",
        )
    changes = {"listed": "yes"} if known and is_new and not known.simulated else {}
    if pilot:
        changes["pilot"] = "yes"
    if language:
        changes["language"] = language.lower()
    if language and not language.replace("-", "").replace("_", "").isalnum():
        raise UserError(f"'{language}' is not a language code.", "Give a code such as en, ja or pl.")
    agreed = [what.lower() for what in consent or ()]
    for what in set(agreed) - {*CONSENTS, "none"}:
        raise UserError(f"there is no consent called '{what}'.", suggest(what, [*CONSENTS, "none"]))
    # A missing column would mean that everyone has agreed.
    if _devices_needing("voice", rig) and not any("consent_voice" in person.cells for person in people):
        changes["consent_voice"] = ""
    # Nobody has refused a microphone that the rig lacks.
    asked = [what for what in CONSENTS if what != "voice" or what in (*agreed, *consents_asked(rig))]
    return changes | {f"consent_{what}": "yes" if what in agreed else "no" for what in asked if consent is not None}


def changed_consents(before: Participant | None, changes: dict[str, str]) -> list[str]:
    """Warn of each consent that changes from yes to no. `--consent` sets all, so it withdraws those that it omits."""
    return [
        f"Note: {before.id}'s {name} was yes, and is now no. If that is wrong, correct it in participants.csv."
        for name, value in changes.items()
        if before and name.startswith("consent_") and value == "no" and is_yes(before.cells.get(name, ""))
    ]


def language_of(study: Study, session: Session, changes: dict[str, str]) -> str:
    """Return the participant's language, which is empty for the study's own. A session keeps the one it began in."""
    if session.exists() and session.has_trials():
        return session.info.language
    known = study.roster.find(session.participant)
    return changes.get("language") or (known.language if known else "")


def _devices_needing(consent: Consent, rig: Rig) -> list[str]:
    kinds = {name: device.media_kind for name, device in rig.devices.items()}
    return [name for name, kind in kinds.items() if kind and KINDS[kind].consent == consent]


def require_consent_known(what: Consent, rig: Rig, person: Participant) -> None:
    """Refuse to start if the consent to a recording is unknown. A forgotten option would cost all of it."""
    if _devices_needing(what, rig) and person.consent_is_unknown(what):
        raise UserError(
            f"the rig records the {what}, and the roster does not say whether {person.id} has agreed to that.",
            f"Add {_consent_option(rig)}, or those of them that were given, or --consent none.",
        )


def consents_asked(rig: Rig) -> list[Consent]:
    """List the consents that matter for a session on this rig."""
    return [what for what in CONSENTS if what == "share" or _devices_needing(what, rig)]


def _consent_option(rig: Rig) -> str:
    return f"--consent {','.join(consents_asked(rig))}"


def consented_rig(rig: Rig, person: Participant) -> tuple[Rig, str | None]:
    """Remove the devices that record the face or the voice, unless the participant has agreed to them.

    Returns the rig, and a caution for the operator if a device was removed.
    """
    devices, cautions = dict(rig.devices), []
    for what in CONSENTS:
        if (barred := _devices_needing(what, rig)) and not person.agrees_to(what):
            devices = {name: device for name, device in devices.items() if name not in barred}
            cautions.append(f"No consent to record the {what}, so {', '.join(barred)} stays off.")
            if not person.cells.get(f"consent_{what}"):
                cautions.append(f"If they have agreed, start again with {_consent_option(rig)} or {what}.")
    return rig.model_copy(update={"devices": devices}), " ".join(cautions) or None


def chosen_blocks(session: Session, materials: Materials, request: Request) -> list[str]:
    """Return the blocks that this run covers. Raises UserError rather than overwrite a session."""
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
    plan = session.needed_plan(attempts)
    unfinished = remaining_trials(plan, attempts, open_blocks(session, last), request.repeat_interrupted)
    return list(request.blocks or (last if unfinished else names))


def require_blocks_in_visit(session: Session, visit: Visit, request: Request) -> None:
    """Refuse a requested block whose `when` excludes this visit or this participant."""
    if lacking := [name for name in request.blocks if name not in visit.plan.blocks]:
        raise UserError(
            f"{session} has no block '{lacking[0]}': its 'when' gives it to another visit or group.",
            f"Choose among {', '.join(visit.plan.blocks)}, or give another --session.",
        )


def require_same_kind(session: Session, simulated: bool) -> None:
    """Refuse to mix simulated and real runs under one ID."""
    if session.simulated != simulated:
        was, would = ("simulated", "real") if session.simulated else ("real", "simulated")
        raise UserError(
            f"participant {session.participant} is {was}, and this run would be {would}.",
            "The two are never mixed: use the same kind of rig and --autopilot as before, or another ID.",
        )


def history_cautions(study: Study, session: Session, is_new: bool) -> list[str]:
    """Warn if an earlier run of this participant is missing, or if the protocol differs from the first session's."""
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
                "If that is not intended, stop now and undo the change."
            )
    return cautions


def require_unchanged(session: Session, materials: Materials, visit: Visit) -> None:
    """Refuse to resume a session if its settings, stimuli or other files have changed since it began."""
    files = materials.file_hashes
    if changes := changes_since(session.info, materials.settings, visit.listed.stimuli, visit.listed.hashes, files):
        raise UserError(
            f"{session} cannot go on, because the study has changed since it began: {'; '.join(changes)}.",
            "Put it back as it was. The session's session.json holds the study as it was run.",
        )
