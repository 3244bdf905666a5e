"""The order of scoring: sessions, then models, then the report and the files."""

from dataclasses import dataclass
from typing import Any

from affectrig.errors import UserError, suggest
from affectrig.session import Session
from affectrig.settings.scoring import Scoring
from affectrig.study import Study
from affectrig_analysis.classes.analysis import analyse_classes
from affectrig_analysis.classes.labels import labelled_blocks
from affectrig_analysis.cohort import cohort_of
from affectrig_analysis.cohort_scores import KEYS, CohortScores, table_of
from affectrig_analysis.dynamics.analysis import analyse_dynamics
from affectrig_analysis.evaluation.estimators import of_kind
from affectrig_analysis.evaluation.model_rows import MODEL_COLUMNS
from affectrig_analysis.report.contents import report_parts
from affectrig_analysis.report.page import write_report
from affectrig_analysis.result_files import ResultFiles
from affectrig_analysis.results import Tables
from affectrig_analysis.session_scores import SessionScores, score_session
from affectrig_analysis.work.workers import Workers


@dataclass(frozen=True)
class _Outcome:
    scores: SessionScores | None
    fault: str = ""
    is_passing: bool = False
    """It may go well another time, so it is not cached."""


def score_anew(
    study: Study, digests: dict[str, str], estimators: dict[str, Any], workers: Workers
) -> tuple[Tables, list[str], bool]:
    """Also gives the files that it wrote, and whether the same data would give the same again."""
    settings, scoring = study.settings, study.settings.scoring
    regressors, classifiers = of_kind(estimators, "regressor"), of_kind(estimators, "classifier")
    scores, repeatable = _score_sessions(study, digests, workers)
    dynamics = list(analyse_dynamics(scores, scoring, settings.seed, regressors, workers))
    classes = [
        (labelled, analyse_classes(labelled, scores, scoring, settings.seed, classifiers, workers))
        for labelled in labelled_blocks(scores, scoring)
    ]
    summaries = [one.summary for one in dynamics] + [
        one.summary for _, found in classes if found for one in found.judged
    ]
    _note_unmet(scores, scoring)
    tables = Tables(
        simulated=scores.simulated,
        trials=scores.trials,
        features=scores.features,
        scales=scores.scales,
        models=table_of([row for summary in summaries for row in summary], MODEL_COLUMNS),
        left_out=table_of(scores.left_out, (*KEYS, "what", "reason")),
        traces=scores.traces,
        notes=scores.notes,
    )
    files = ResultFiles(study.folder / "results")
    files.write_tables(tables)
    write_report(settings.name, scores, report_parts(scores, tables, settings, dynamics, classes), workers, files)
    files.drop_earlier()
    return tables, files.names, repeatable


def _score_sessions(study: Study, digests: dict[str, str], workers: Workers) -> tuple[CohortScores, bool]:
    cohort = cohort_of(study)
    scoring = study.settings.scoring.for_sessions()
    outcomes = workers.map(
        "Sessions",
        _try_session,
        [Session(session.folder) for session in cohort.sessions],
        scoring,
        key=lambda session: (str(session), digests.get(str(session))),
        keep=lambda outcome: not outcome.is_passing,
    )
    for session, outcome in zip(cohort.sessions, outcomes, strict=True):
        if not outcome.scores:
            cohort.leave_out(session, outcome.fault)
    if not (scored := [outcome.scores for outcome in outcomes if outcome.scores]):
        raise UserError("no session could be read.", " ".join(cohort.notes), file=study.folder)
    return CohortScores.gather(scored, cohort.left_out, cohort.notes), not any(o.is_passing for o in outcomes)


def _try_session(session: Session, scoring: Scoring) -> _Outcome:
    if not session.exists():
        raise UserError(
            "a worker cannot see this folder.", "Give all of them the study at this path.", file=session.folder
        )
    try:
        return _Outcome(score_session(session, scoring))
    except UserError as error:
        return _Outcome(None, str(error))
    except (OSError, ValueError, LookupError, TypeError, MemoryError) as error:  # damage that no reader foresaw
        return _Outcome(None, f"it could not be read ({type(error).__name__}: {error}).", is_passing=True)


def _note_unmet(scores: CohortScores, scoring: Scoring) -> None:
    done = {(block.casefold(), target.casefold()) for block, target in scores.attempted}
    for wanted in scoring.analyses or ():
        if (wanted.block.casefold(), wanted.target.casefold()) not in done:
            blocks = scores.trials["block"].unique()
            hint = "" if wanted.block.casefold() in map(str.casefold, blocks) else suggest(wanted.block, blocks)
            scores.notes.append(
                f"scoring.analyses asks for '{wanted.target}' in '{wanted.block}', but no session has that rating or "
                f"label there together with a signal to predict it from. {hint}".strip()
            )
