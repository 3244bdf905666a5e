"""Checks that all visits of a participant were planned for the same slot and group."""

from collections.abc import Iterable
from contextlib import suppress

from affectrig.config.study_file import StudySettings
from affectrig.errors import UserError
from affectrig.session import Session


def mismatched_visits(sessions: Iterable[Session]) -> list[str]:
    """Warn of participants whose visits were planned for different slots or groups, as after a merge or relabelling."""
    plans: dict[str, set[tuple[int, str]]] = {}
    for session in sessions:
        with suppress(UserError):
            study, conditions = StudySettings.model_validate(session.info.study), session.info.plan.trials[0].conditions
            if study.varies_by_slot:
                group = ", ".join(conditions.get(name, "") for name in study.between)
                plans.setdefault(session.participant, set()).add((session.info.slot, group))
    return [
        f"The visits of {person} were run as different people ("
        + "; ".join(f"slot {slot} {group}".strip() for slot, group in sorted(variants))
        + "), so their group may differ and stimuli may repeat. Correct the ID, or exclude a visit."
        for person, variants in plans.items()
        if len(variants) > 1
    ]
