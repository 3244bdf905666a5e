"""`affectrig start`: asks for what `run` takes as options, and runs the session."""

from typing import TYPE_CHECKING

import typer

from affectrig.errors import UserError
from affectrig_cli.common import RigChoice, StudyFolder, open_study, say
from affectrig_cli.run import run_and_report

if TYPE_CHECKING:
    from affectrig.people.roster import Consent
    from affectrig.study import Study

_QUESTIONS: "dict[Consent, str]" = {
    "face": "a video of their face",
    "voice": "a recording of their voice",
    "share": "sharing their data",
}


def start(study: StudyFolder, rig: RigChoice = "") -> None:
    """Ask for the participant's ID and consents, and run or resume their session. The study's launcher calls this."""
    from affectrig_experiment.launch.admission import consents_asked
    from affectrig_experiment.launch.request import Request

    opened = open_study(study)
    say(opened.settings.name)
    asked, participant = consents_asked(opened.rig(rig)[0]), _ask_for_id(opened)
    visits, number = opened.settings.sessions, 1 if len(opened.settings.sessions) == 1 else 0
    while number not in visits:
        number = typer.prompt(f"Which visit is it, from 1 to {len(visits)}?", type=int, prompt_suffix=" ")
    session, person = opened.session(participant, number), opened.roster.find(participant)
    resumes = session.exists() and session.has_trials()
    if resumes and not typer.confirm(
        f"There already is a session of {session}. Is this that person, to carry on?", None
    ):
        raise UserError("nothing was started.", "Start again, and give this participant an ID of their own.")
    # A consent that is on record is not asked for again, so that a slip of the finger cannot withdraw it.
    known = [what for what in _QUESTIONS if person and person.cells.get(f"consent_{what}")]
    agreed = [what for what in known if person and person.agrees_to(what)]
    say(*(f"On record: {'yes' if what in agreed else 'no'} to {_QUESTIONS[what]}." for what in known if what in asked))
    unknown = [what for what in asked if what not in known]
    agreed += [what for what in unknown if typer.confirm(f"Has {participant} agreed to {_QUESTIONS[what]}?", None)]
    run_and_report(opened, Request(participant, number, resume=resumes, consent=agreed if unknown else None), rig)


def _ask_for_id(study: "Study") -> str:
    while True:
        participant: str = typer.prompt("Participant ID").strip()
        try:
            study.session(participant)
        except UserError as error:
            say(f"Error: {error}")
        else:
            return participant
