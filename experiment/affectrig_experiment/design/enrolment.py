"""Enrols a participant in the design, and describes their new session. Real and simulated sessions share this."""

import uuid

from affectrig.errors import UserError
from affectrig.people.roster import OPTIONAL_COLUMNS, Participant
from affectrig.session import utc_now
from affectrig.store.stored import SessionInfo
from affectrig.study import Study
from affectrig_experiment.design.counterbalancing import group_of
from affectrig_experiment.design.materials import Materials, Visit


def enrol(
    study: Study, participant: str, simulated: bool, slot: int | None = None, changes: dict[str, str] | None = None
) -> Participant:
    """Give a participant a slot, and write their group into the roster.

    Raises UserError if they were in another group at an earlier visit.
    """
    person = study.roster.enrol(participant, simulated, slot, changes=changes)
    assert person.slot
    if not (group := group_of(study.settings, person.slot, person.columns)):
        return person
    for session in study.sessions_of(participant):
        earlier = session.info.plan.trials[0].conditions
        for name in (name for name, level in group.items() if earlier.get(name, level) != level):
            cause = f"{session} was run with the {name} '{earlier[name]}', and this one would have '{group[name]}'."
            raise UserError(cause, "Correct their row.", file=study.roster.path)
    return study.roster.enrol(participant, simulated, changes=group)


def example_roster_columns(study: Study) -> dict[str, str]:
    """Return plausible values for the lab's own roster columns, to make a plan for nobody in particular."""
    people, others = study.roster.read(), {"language", *study.settings.between}
    filled = {name: value for person in people for name, value in person.columns.items() if value}
    return {name: filled.get(name, "1") for person in people[:1] for name in person.columns.keys() - others}


def new_session_info(
    materials: Materials, visit: Visit, person: Participant, simulated: bool, before: Participant | None = None
) -> SessionInfo:
    """Build the contents of session.json. `before` is the person's roster row as it was before this enrolment."""
    assert person.slot
    written = (*OPTIONAL_COLUMNS, *materials.settings.between)
    cells = {name: (before.cells.get(name, "") if before else "", person.cells.get(name, "")) for name in written}
    return SessionInfo(
        uuid=str(uuid.uuid4()),
        created=utc_now(),
        simulated=simulated,
        slot=person.slot,
        study=materials.settings.model_dump(mode="json"),
        codes=materials.settings.codes,
        stimulus_hashes=visit.listed.hashes,
        file_hashes=materials.file_hashes,
        plan=visit.plan,
        roster_changes={name: (old, new) for name, (old, new) in cells.items() if old != new},
        language=materials.language,
    )
