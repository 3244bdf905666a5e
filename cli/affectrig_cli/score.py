"""`affectrig score`: analyses a study."""

from typing import Annotated

import typer

from affectrig.phrases import counted
from affectrig_cli.common import Jobs, StudyFolder, say, with_progress


def score(
    study: StudyFolder,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Score all sessions, and write the tables and the report to the study's results folder."""
    from affectrig_analysis import score as score_study
    from affectrig_analysis.features.counts import Totals

    results = score_study(study, jobs=jobs, scheduler=scheduler, progress=with_progress)
    totals = Totals.of(results.counts)
    sessions = counted(totals.sessions, "simulated session" if results.simulated else "session")
    people = counted(totals.participants, "participant")
    say(*results.notes, f"Scored {counted(totals.trials, 'trial')} of {sessions}, from {people}.")
    if len(results.left_out):
        say(f"Left out: {len(results.left_out)}, each with its reason in {results.folder / 'left_out.csv'}.")
    say(f"Report: {results.report}")
