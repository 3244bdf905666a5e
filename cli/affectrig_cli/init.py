"""`affectrig init`: creates a study folder."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import open_study, say


def init(
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The folder to create.")],
    protocol: Annotated[
        str,
        typer.Option(
            help="pictures-and-clips, films-with-recall, ratings-only, emotion-regulation, annotation, startle, "
            "sounds, priming, fear-conditioning, mood-induction, steering, live-steering or imported.",
            show_default=False,
        ),
    ] = "",
    launcher: Annotated[
        bool, typer.Option("--launcher", help="Only write this PC's launcher into a study that exists.")
    ] = False,
) -> None:
    """Create a study folder from a ready-made protocol."""
    from affectrig_experiment.protocols import init_study
    from affectrig_experiment.protocols.launcher import write_launcher

    if launcher:
        say(f"Wrote {write_launcher(open_study(folder).folder)}.")
        return
    init_study(folder, protocol)
    if protocol.lower() == "imported":
        say(f"Made {folder}. Check the baseline in its study.yaml, then add recordings with 'affectrig import'.")
        return
    say(
        f"Made {folder}. Next:",
        f"  1. List your stimuli in {folder / 'manifests'}, by hand or with 'affectrig stimuli'.",
        f"  2. Describe your devices in {folder / 'rig.yaml'}; 'affectrig rig list' shows them.",
        "  3. Run 'affectrig check' on the folder.",
        "  4. To run a participant, double-click start-session in it, or use 'affectrig run'.",
    )
