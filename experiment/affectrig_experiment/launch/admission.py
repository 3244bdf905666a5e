"""Who may take part, in which language, and what of them may be recorded."""

from collections.abc import Sequence

from affectrig.config.rig_file import Rig
from affectrig.errors import UserError, suggest
from affectrig.io.tables import is_yes
from affectrig.people.roster import Participant, canonical_id
from affectrig.phrases import first_few
from affectrig.session import Session
from affectrig.study import Study
from affectrig_experiment.design.counterbalancing import group_of

CONSENTS = ("face", "share")


def roster_changes(
    study: Study, session: Session, pilot: bool, language: str, consent: Sequence[str] | None
) -> dict[str, str]:
    """What this start writes into the person's row. It refuses an ID that the lab's list lacks."""
    people, name = study.roster.read(), session.participant
    begun = {canonical_id(other.participant) for other in study.sessions()}
    listed = [
        p.id for p in people if is_yes(p.cells.get("listed", "")) or not (p.simulated or canonical_id(p.id) in begun)
    ]
    known, is_new = study.roster.find(name), canonical_id(name) not in begun
    if listed and not known and is_new and not pilot:
        waiting = [one for one in listed if canonical_id(one) not in begun]
        hint = f"Still to come: {first_few(waiting, 8)}. " * bool(waiting)
        raise UserError(
            f"'{name}' is not among the listed IDs.",
            f"{hint}Add a row for a new one, or give --pilot.",
            file=study.roster.path,
        )
    if pilot and not is_new and not (known and known.pilot):
        raise UserError(f"{name} has taken part already, and not as a pilot.", "Give the pilot an ID of its own.")
    if study.settings.varies_by_slot and session.number > 1 and is_new and not (known and known.slot):
        raise UserError(
            f"this PC knows no earlier visit of {name}, so it does not know their group and stimuli.",
            "Check the ID, merge the first visit in, or write their slot into participants.csv.",
        )
    changes = {"listed": "yes"} if known and is_new and not known.simulated else {}
    changes |= {"pilot": "yes"} if pilot else {}
    changes |= {"language": language.lower()} if language else {}
    if language and not language.replace("-", "").replace("_", "").isalnum():
        raise UserError(f"'{language}' is no language.", "Give a code such as en, ja or pl.")
    agreed = [what.lower() for what in consent or ()]
    for what in set(agreed) - {*CONSENTS, "none"}:
        raise UserError(f"there is no consent called '{what}'.", suggest(what, [*CONSENTS, "none"]))
    return changes | {f"consent_{what}": "yes" if what in agreed else "no" for what in CONSENTS if consent is not None}


def changed_consents(before: Participant | None, changes: dict[str, str]) -> list[str]:
    """--consent sets both, so naming one takes back the other."""
    return [
        f"Note: {before.id}'s {name} was yes, and is now no. If that is wrong, mend it in participants.csv."
        for name, value in changes.items()
        if before and name.startswith("consent_") and value == "no" and is_yes(before.cells.get(name, ""))
    ]


def enrol(
    study: Study, participant: str, simulated: bool, slot: int | None = None, changes: dict[str, str] | None = None
) -> Participant:
    """With their group written into the roster. It must be the one that they were in at any earlier visit."""
    person = study.roster.enrol(participant, simulated, slot, changes=changes)
    assert person.slot
    if not (group := group_of(study.settings, person.slot, person.columns)):
        return person
    for session in study.sessions_of(participant):
        was = session.info.plan.trials[0].conditions
        for name in (name for name, level in group.items() if was.get(name, level) != level):
            cause = f"{session} was run with the {name} '{was[name]}', and this one would have '{group[name]}'."
            raise UserError(cause, "Correct their row.", file=study.roster.path)
    return study.roster.enrol(participant, simulated, changes=group)


def language_of(study: Study, session: Session, changes: dict[str, str]) -> str:
    """A session keeps the language that it began in."""
    if session.exists() and session.has_trials():
        return session.info.language
    known = study.roster.find(session.participant)
    return changes.get("language") or (known.language if known else "")


def _face_devices(rig: Rig) -> list[str]:
    return [name for name, device in rig.devices.items() if device.is_camera or device.kind == "face"]


def require_word_on_the_face(rig: Rig, person: Participant) -> None:
    """Otherwise a forgotten option would cost the whole video."""
    if _face_devices(rig) and not person.agrees_to("face") and not person.cells["consent_face"]:
        raise UserError(
            f"the rig records the face, and the roster does not say whether {person.id} has agreed to that.",
            "Add --consent face,share for both consents, or one of them, or --consent none.",
        )


def consented_rig(rig: Rig, person: Participant) -> tuple[Rig, str]:
    """Without the devices that record the face, unless the person has agreed. Also says so."""
    barred = _face_devices(rig)
    if not barred or person.agrees_to("face"):
        return rig, ""
    devices = {name: device for name, device in rig.devices.items() if name not in barred}
    how = (
        ""
        if person.cells.get("consent_face")
        else " If they have agreed, start again with --consent face,share or face."
    )
    return rig.model_copy(
        update={"devices": devices}
    ), f"No consent to record the face, so {', '.join(barred)} stays off.{how}"


def any_columns(study: Study) -> dict[str, str]:
    """A roster row such as someone might have."""
    people, others = study.roster.read(), {"language", *study.settings.between}
    filled = {name: value for person in people for name, value in person.columns.items() if value}
    return {name: filled.get(name, "1") for person in people[:1] for name in person.columns.keys() - others}
