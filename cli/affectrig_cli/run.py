from typing import TYPE_CHECKING, Annotated

import typer

from affectrig.errors import UserError
from affectrig_cli.common import RigChoice, StudyFolder, names_in, open_study, say

if TYPE_CHECKING:
    from affectrig.session import Session
    from affectrig.study import Study
    from affectrig_experiment.launch.request import Request


def run(
    study: StudyFolder,
    participant: Annotated[str, typer.Option("--participant", "-p", metavar="ID", help="Such as 01.")] = "",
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
    consent: Annotated[
        str, typer.Option(metavar="face,share|none", help="What they agreed to.", show_default=False)
    ] = "",
    language: Annotated[str, typer.Option(metavar="CODE", help="Such as ja.", show_default=False)] = "",
    pilot: Annotated[bool, typer.Option("--pilot", help="Keep this person out of the cohort.")] = False,
    preview: Annotated[bool, typer.Option("--preview", help="Walk through it quickly, and save nothing.")] = False,
) -> None:
    """Run one participant's session."""
    from affectrig_experiment.launch.request import Request

    how = (autopilot, resume, repeat_interrupted, confirmed, pilot, language, names_in(consent) or None)
    request, opened = Request(participant, session, names_in(blocks), *how), open_study(study)
    if preview:
        from affectrig_experiment.launch.preview import preview as walk_through

        if error := walk_through(opened, request, *opened.rig(rig)).error:
            raise UserError(error)
        say("That was a preview. Nothing was saved.")
    elif not participant:
        raise UserError("whose session is it?", "Give -p ID, or --preview to try the protocol.")
    else:
        run_and_report(opened, request, rig)


def run_and_report(study: "Study", request: "Request", rig: str = "") -> None:
    from affectrig_experiment.launch.running import run_session

    def judge(session: "Session") -> list[tuple[str, str]]:
        from affectrig_analysis.features.quality_report import verdict_lines

        return verdict_lines(session, study.settings.scoring)

    result = run_session(study, request, *study.rig(rig), judge)
    if result.verdict:
        title = f"Data of {result.session}{' (simulated)' * result.session.simulated}:"
        say(title, *(f"  {name:<14}{text}" for name, text in result.verdict))
    if not result.run:
        say("No trial was begun, so the same command starts afresh.")
    elif not result.ending.complete:
        say("The session is not finished. To carry on, give the same command with --resume.")
    if result.ending.error:
        raise UserError(result.ending.error)
