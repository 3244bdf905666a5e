from typing import TYPE_CHECKING, Annotated

import typer

from affectrig.errors import UserError
from affectrig_cli.common import RigChoice, StudyFolder, names_in, say

if TYPE_CHECKING:
    from affectrig.study import Study
    from affectrig_experiment.running import Request


def run(
    study: StudyFolder,
    participant: Annotated[str, typer.Option("--participant", "-p", metavar="ID", help="Such as 01.")],
    session: Annotated[int, typer.Option(min=1, help="Which visit this is.")] = 1,
    blocks: Annotated[
        str, typer.Option(metavar="NAMES", help="Only these, with commas between.", show_default=False)
    ] = "",
    rig: RigChoice = "",
    autopilot: Annotated[
        bool, typer.Option("--autopilot", help="Answer by itself. Marks the session as simulated.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Carry on with a session that was cut short.")] = False,
    repeat_interrupted: Annotated[
        bool, typer.Option("--repeat-interrupted", help="With --resume, show interrupted trials again.")
    ] = False,
    confirmed: Annotated[
        bool,
        typer.Option("--confirmed", help="With no terminal: devices with their own files are recording."),
    ] = False,
) -> None:
    """Run one participant's session."""
    from affectrig.study import Study
    from affectrig_experiment.running import Request

    run_and_report(
        Study(study),
        Request(participant, session, names_in(blocks), autopilot, resume, repeat_interrupted, confirmed),
        rig,
    )


def run_and_report(study: "Study", request: "Request", rig: str = "") -> None:
    from affectrig_experiment.running import run_session

    result = run_session(study, request, *study.rig(rig))
    if result.run:
        from affectrig_analysis.verdict import verdict_text

        say(verdict_text(result.session, study.settings.scoring.baseline))
    if not result.run:
        say("No trial was begun, so the same command starts afresh.")
    elif not result.ending.complete:
        say("The session is not finished. To carry on, give the same command with --resume.")
    if result.ending.error:
        raise UserError(result.ending.error)
