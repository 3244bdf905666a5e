import sys
from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import say
from affectrig_cli.run import run_and_report
from affectrig_cli.score import score
from affectrig_cli.simulate import simulate


def demo(
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="By default a new affectrig-demo.")] = None,
    browser: Annotated[bool, typer.Option(help="Open the report, if this is a terminal.")] = True,
) -> None:
    """Make a study, run a short simulated session, add a cohort, score it and show the report."""
    import webbrowser

    from affectrig.files import unused_path
    from affectrig_experiment.demo import make_demo_study
    from affectrig_experiment.running import Request, require_display

    require_display()
    folder = folder or unused_path(Path("affectrig-demo"))
    say(f"Drawing a study in {folder}. A session of under two minutes follows, which answers itself.")
    run_and_report(make_demo_study(folder), Request("demo", autopilot=True))
    simulate(folder, participants=11)
    score(folder)
    if browser and sys.stdout.isatty():
        webbrowser.open((folder / "results" / "report.html").resolve().as_uri())
