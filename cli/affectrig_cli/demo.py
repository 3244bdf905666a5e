"""`affectrig demo`: shows the whole workflow on a simulated study."""

from pathlib import Path
from typing import Annotated

import typer

from affectrig_cli.common import is_attended, open_in_browser, say, with_progress
from affectrig_cli.review import review
from affectrig_cli.run import run_and_report
from affectrig_cli.score import say_what_was_scored

COHORT = 11
EFFECT = 0.5
"""Half the simulator's usual effect size, at which every classifier would be nearly perfect."""


def demo(
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="The folder to create. The default is affectrig-demo.")
    ] = None,
    browser: Annotated[
        bool, typer.Option(help="Open the report and the replay in a browser, when run from a terminal.")
    ] = True,
) -> None:
    """Create a demo study, run a short simulated session, add participants, and show the report and the replay."""
    from affectrig.io.files import unused_path
    from affectrig_analysis import score
    from affectrig_experiment.launch.request import Request
    from affectrig_experiment.launch.running import require_display
    from affectrig_experiment.simulation.demo import make_demo_study
    from affectrig_experiment.simulation.sessions import simulate

    require_display()
    folder = folder or unused_path(Path("affectrig-demo"))
    say(f"Creating a study in {folder}. A short session follows, with simulated answers.")
    study = make_demo_study(folder)
    run_and_report(study, Request("demo", autopilot=True))
    cohort = list(with_progress(simulate(study, COHORT, EFFECT), "Simulating", COHORT))
    say(f"Simulated {len(cohort)} more participants.")
    say_what_was_scored(results := score(study, progress=with_progress))
    effects = results.effects.query("measure == 'frown' and model == 'mixed' and contrast != ''")
    for row in effects.itertuples():
        say(
            f"The report opens with a summary of the effects, such as this one: for {row.contrast} pictures, the log "
            f"ratio of the corrugator differs by {row.estimate:.2f}, 95% CI [{row.low:.2f}, {row.high:.2f}]."
        )
    if browser and is_attended():
        open_in_browser(results.report.resolve().as_uri())
        review(folder)
    else:
        say(f'To replay each trial with its film, signals and rating, run: affectrig review "{folder}"')
