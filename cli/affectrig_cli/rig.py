from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import RigChoice, StudyFolder, say

app = typer.Typer(no_args_is_help=True, help="Find this machine's devices, and measure the rig.")


@app.command("list")
def list_devices(
    study: Annotated[Path | None, typer.Argument(help="Look for LSL streams where this study's rig does.")] = None,
    rig: RigChoice = "",
) -> None:
    """Show the screens, sound devices, LSL streams, serial ports and cameras."""
    from affectrig.settings.rig_file import Network
    from affectrig.study import Study
    from affectrig_hardware.discovery import discover

    for title, lines in discover(Study(study).rig(rig)[0].network if study else Network()).items():
        say(title, *(f"  {line}" for line in lines))


@app.command("test")
def measure(study: StudyFolder, rig: RigChoice = "") -> None:
    """Measure refresh, sweep the trigger codes, and measure the delay of devices with a photodiode or microphone.

    With a camera, someone should sit in the chair: it also checks that their face is found, lit and sharp.
    """
    from affectrig.study import Study
    from affectrig_analysis.face.camera_check import check_camera
    from affectrig_experiment.rig_test import measure_rig

    say(*measure_rig(Study(study), rig, check_camera))
