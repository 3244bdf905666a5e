"""A participant's plan, without a session."""

from affectrig.errors import FaultList
from affectrig.people.roster import Participant
from affectrig_experiment.design.materials import load_materials


def plan_of(study, slot, session=1, **columns):
    """`columns` are those of the participant's row in the roster. The stimulus files need not exist."""
    faults = FaultList()
    materials = load_materials(study, "optional", faults)
    faults.raise_any()
    return materials.visit(Participant("", slot, False, False, columns), session).plan
