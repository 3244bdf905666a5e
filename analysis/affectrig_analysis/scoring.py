"""Scores a whole study."""

from collections.abc import Callable, Iterable
from os import PathLike

from affectrig.errors import UserError
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.cohort import cohort_of
from affectrig_analysis.report.page import write_report
from affectrig_analysis.results import Results
from affectrig_analysis.session_scores import score_session

SESSIONS_PLOTTED = 8
"""The newest sessions get a figure of their signals; the report would grow too large with all."""


def score(study: Study | str | PathLike[str], progress: Callable[[list[Session]], Iterable[Session]] = iter) -> Results:
    """Write `results/`, and return its tables. Simulated sessions are scored only if there is no real one."""
    study = study if isinstance(study, Study) else Study(study)
    baseline, cohort = study.settings.scoring.baseline, cohort_of(study)
    # Sessions that went through the window come before those that `simulate` wrote.
    by_age = sorted(cohort.sessions, key=lambda s: (not s.runs()[0].entries("simulation"), s.info.created))
    scores = []
    for session in progress(cohort.sessions):
        try:
            scores.append(score_session(session, baseline, with_overview=session in by_age[-SESSIONS_PLOTTED:]))
        except UserError as error:
            cohort.leave_out(session, str(error))
    if not scores:
        raise UserError("no session could be read.", " ".join(cohort.notes), file=study.folder)
    results = Results.gather(study.folder / "results", scores, cohort.left_out, cohort.notes)
    results.write()
    write_report(study.settings.name, results, scores)
    return results
