"""Describes a new session, for its session.json."""

import uuid

from affectrig.people.roster import OPTIONAL_COLUMNS, Participant
from affectrig.session import utc_now
from affectrig.store.stored import SessionInfo
from affectrig_experiment.design.materials import Materials, Visit


def new_session_info(
    materials: Materials, visit: Visit, person: Participant, simulated: bool, before: Participant | None = None
) -> SessionInfo:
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
