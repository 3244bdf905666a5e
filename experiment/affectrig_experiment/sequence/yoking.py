"""Gives a yoked block the sequence of stimuli that another participant's policy chose."""

from collections import Counter
from contextlib import suppress

from affectrig.config.study_file import Block
from affectrig.errors import UserError
from affectrig.people.roster import Participant, same_id
from affectrig.session import Session
from affectrig.study import Study
from affectrig_experiment.design.materials import Visit

PARTNER_COLUMN = "partner"


def with_partners(study: Study, visit: Visit, person: Participant, number: int, simulated: bool) -> Visit:
    """Put the pool of each yoked block of a new session into its partner's order.

    The partner is the one that the roster names. Otherwise it is the earliest participant who finished a steered
    block of the same manifest, among those whom the fewest follow so far.
    """
    plan = visit.plan
    for name in plan.pools:
        block = study.settings.block(name)
        if not block.adaptive or block.adaptive.policy != "yoked":
            continue
        named, by_id = person.columns.get(PARTNER_COLUMN, ""), {trial.stimulus_id: trial for trial in plan.pools[name]}
        sequences, followers = {}, Counter[str]()
        for session in (s for s in study.sessions() if s.number == number and not same_id(s.participant, person.id)):
            with suppress(UserError):  # an unreadable session can be nobody's partner
                is_pilot = session.participant in study.roster.pilots()
                followers.update(() if is_pilot else session.info.plan.partners.values())
                is_wanted = same_id(session.participant, named) if named else person.pilot or not is_pilot
                if (
                    is_wanted
                    and session.simulated == simulated
                    and (sequence := _steered_sequence(session, block, study))
                ):
                    sequences[session] = sequence
        if not sequences:
            who = f"their partner {named} has not" if named else "nobody on this PC has"
            raise UserError(
                f"'{name}' is yoked, and {who} finished a steered block yet.", "Run or merge that session first."
            )
        partner = min(sequences, key=lambda session: (followers[session.info.uuid], session.info.created))
        if unknown := [stimulus for stimulus in sequences[partner] if stimulus not in by_id]:
            raise UserError(f"{partner} was shown {unknown[0]}, which the manifest of '{name}' lacks.", "Put it back.")
        pool = tuple(by_id[stimulus] for stimulus in sequences[partner])
        plan = plan.model_copy(
            update={"pools": plan.pools | {name: pool}, "partners": plan.partners | {name: partner.info.uuid}}
        )
    return Visit(plan, visit.listed)


def _steered_sequence(session: Session, yoked: Block, study: Study) -> list[str]:
    """List the stimuli that a session was shown in a finished, steered block with the yoked block's manifest.

    One that had to be blanked is passed on to nobody.
    """
    attempts = session.attempts()
    begun = {attempt.trial.key for attempt in attempts}
    for block in study.settings.blocks:
        if block.adaptive and block.adaptive.policy != "yoked" and block.manifest == yoked.manifest:
            slots = [trial.key for trial in session.needed_plan(attempts).trials if trial.block == block.name]
            if slots and begun.issuperset(slots):
                shown = {a.trial.key: a.trial.stimulus_id for a in attempts if a.trial.block == block.name and a.onset}
                blanked = {attempt.trial.stimulus_id for attempt in attempts if attempt.blanked}
                return [stimulus for stimulus in shown.values() if stimulus not in blanked]
    return []
