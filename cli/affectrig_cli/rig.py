"""`affectrig rig`: lists the attached devices, and tests the rig."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import Browser, RigChoice, StudyFolder, is_attended, open_in_browser, say

app = typer.Typer(no_args_is_help=True, help="List this machine's devices, or test the rig.")


@app.command("list")
def list_devices(
    study: Annotated[
        Path | None, typer.Argument(help="Search for LSL streams on the network of this study's rig.")
    ] = None,
    rig: RigChoice = "",
) -> None:
    """List the screens, sound devices, microphones, LSL streams, serial ports and cameras."""
    from affectrig.config.rig_file import Network
    from affectrig.study import Study
    from affectrig_hardware.sources.discovery import discover

    for title, lines in discover(Study(study).rig(rig)[0].network if study else Network()).items():
        say(title, *(f"  {line}" for line in lines))


@app.command("test")
def measure(
    study: StudyFolder,
    rig: RigChoice = "",
    only_recorders: Annotated[
        bool,
        typer.Option("--only-recorders", help="Confirm that only recorders, and no stimulator, get the triggers."),
    ] = False,
    browser: Browser = True,
) -> None:
    """Test the screen, the keyboard and each device, and write a page on what passed, what failed and what to do.

    Trigger codes are sent only after you confirm that nothing but recorders is attached.

    Someone should sit in the chair, wired up as a participant.
    """
    from affectrig.study import Study
    from affectrig_analysis.file_tools.camera_check import check_camera
    from affectrig_experiment.launch.rig_test.page import summary
    from affectrig_experiment.launch.rig_test.running import measure_rig

    def may_sweep(triggers: list[str]) -> bool:
        return only_recorders or _ask_before_sweep(triggers)

    findings, page = measure_rig(Study(study), rig, check_camera, may_sweep, say if is_attended() else None)
    say(*(f"{finding.status:<12}{finding.part}: {finding}" for finding in findings), summary(findings), f"Page: {page}")
    if browser:
        open_in_browser(page.resolve().as_uri())


def _ask_before_sweep(triggers: list[str]) -> bool:
    """Ask whether it is safe to send every trigger code. Without a terminal, the answer is no."""
    if not is_attended():
        return False
    say(
        f"The sweep sends every code from 1 to 255, in quick succession, to {', '.join(triggers)}.",
        "A stimulator, or anything else that acts on a code, would fire again and again. Unplug it first.",
        "If you answer no, nothing is sent there, and the rest is measured.",
    )
    return typer.confirm("Is nothing but recorders attached?", default=False)
