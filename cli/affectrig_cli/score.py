"""`affectrig score`: analyses a study."""

from typing import TYPE_CHECKING, Annotated

import typer

from affectrig.phrases import counted
from affectrig_cli.common import Jobs, StudyFolder, say, with_progress

if TYPE_CHECKING:
    from affectrig_analysis.results import Results


def score(
    study: StudyFolder,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score on the Dask cluster with this scheduler.")
    ] = None,
) -> None:
    """Score all sessions, and write the tables and the report to the study's results folder."""
    from affectrig_analysis import score as score_study

    say_what_was_scored(score_study(study, jobs=jobs, scheduler=scheduler, progress=with_progress))


def say_what_was_scored(results: "Results") -> None:
    from affectrig_analysis.features.counts import Totals

    totals = Totals.of(results.counts)
    sessions = counted(totals.sessions, "simulated session" if results.simulated else "session")
    people = counted(totals.participants, "participant")
    say(*results.notes, f"Scored {counted(totals.trials, 'trial')} of {sessions}, from {people}.")
    if len(results.left_out):
        say(f"Left out: {len(results.left_out)}, each with its reason in {results.folder / 'left_out.csv'}.")
    say(f"Report: {results.report}")
