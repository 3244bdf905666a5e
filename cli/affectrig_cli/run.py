"""`affectrig run`: runs a session."""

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
    participant: Annotated[
        str, typer.Option("--participant", "-p", metavar="ID", help="The participant, such as 01.")
    ] = "",
    session: Annotated[int, typer.Option(min=1, help="The session (visit) number.")] = 1,
    blocks: Annotated[
        str, typer.Option(metavar="NAMES", help="Run only these blocks, separated by commas.", show_default=False)
    ] = "",
    rig: RigChoice = "",
    autopilot: Annotated[
        bool, typer.Option("--autopilot", help="Simulate the answers, and mark the session as simulated.")
    ] = False,
    resume: Annotated[bool, typer.Option("--resume", help="Continue a session that was interrupted.")] = False,
    repeat_interrupted: Annotated[
        bool, typer.Option("--repeat-interrupted", help="With --resume, show interrupted trials again.")
    ] = False,
    confirmed: Annotated[
        bool,
        typer.Option("--confirmed", help="Without a terminal, confirm that all 'file' devices are recording."),
    ] = False,
    consent: Annotated[
        str,
        typer.Option(metavar="face,voice,share|none", help="What the participant consented to.", show_default=False),
    ] = "",
    language: Annotated[
        str, typer.Option(metavar="CODE", help="The participant's language, such as ja.", show_default=False)
    ] = "",
    arm: Annotated[
        bool | None,
        typer.Option("--arm/--no-arm", help="Arm the stimulators, or go without pulses.", show_default="ask"),
    ] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="Leave this participant out of the group results.")] = False,
    preview: Annotated[
        bool, typer.Option("--preview", help="Step through the protocol quickly, and save nothing.")
    ] = False,
) -> None:
    """Run one participant's session."""
    from affectrig_experiment.launch.request import Request

    settings = (autopilot, resume, repeat_interrupted, confirmed, pilot, language, names_in(consent) or None, arm)
    request, opened = Request(participant, session, names_in(blocks), *settings), open_study(study)
    if preview:
        from affectrig_experiment.launch.preview import preview as run_preview

        if error := run_preview(opened, request, *opened.rig(rig)).error:
            raise UserError(error)
        say("That was a preview. Nothing was saved.")
    elif not participant:
        raise UserError("no participant is given.", "Give -p ID, or --preview to try the protocol.")
    else:
        run_and_report(opened, request, rig)


def run_and_report(study: "Study", request: "Request", rig: str = "") -> None:
    """Run a session, then print the quality of its data and, if it is unfinished, how to continue."""
    from affectrig_experiment.launch.running import run_session

    def summarise_quality(session: "Session") -> list[tuple[str, str]]:
        from affectrig_analysis.features.quality_report import closing_summary

        return closing_summary(session, study.settings.scoring)

    result = run_session(study, request, *study.rig(rig), summarise_quality)
    if result.quality:
        title = f"Data of {result.session}{' (simulated)' if result.session.simulated else ''}:"
        width = max(len(name) for name, _ in result.quality)
        say(title, *(f"  {name:<{width}}  {text}" for name, text in result.quality))
    if not result.run:
        say("No trial was begun, so the same command starts afresh.")
    elif not result.ending.complete:
        say("The session is not finished. To carry on, start it again, or run it with --resume.")
    if result.ending.error:
        raise UserError(result.ending.error)
