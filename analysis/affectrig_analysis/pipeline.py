"""The order of scoring: sessions, then models, then the report and the files."""

from dataclasses import dataclass
from itertools import chain
from typing import Any

from affectrig.config.scoring import Scoring
from affectrig.errors import UserError
from affectrig.own_code import OwnCodeError, Sources
from affectrig.people.exclusions import Exclusion, read_exclusions
from affectrig.people.roster import IdSet
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.execution.inventory import Inventory
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort import cohort_of
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores, table_of
from affectrig_analysis.features.excluding import require_met
from affectrig_analysis.features.face.excerpts import FaceTools
from affectrig_analysis.features.face.preparing import prepare_faces
from affectrig_analysis.features.session_scores import SessionScores, score_session
from affectrig_analysis.features.unlike_scales import separate_scales
from affectrig_analysis.models.classification.analysis import analyse_classes
from affectrig_analysis.models.classification.labels import labelled_blocks
from affectrig_analysis.models.evaluation.estimators import of_kind
from affectrig_analysis.models.evaluation.model_rows import MODEL_COLUMNS
from affectrig_analysis.models.regression.analysis import analyse_dynamics
from affectrig_analysis.report.contents import report_parts
from affectrig_analysis.report.page import write_report
from affectrig_analysis.results import Tables
from affectrig_analysis.stats.face_agreement import without_ambiguous
from affectrig_analysis.tables import rating_file
from affectrig_analysis.tables.data_table import data_tables
from affectrig_analysis.tables.result_files import ResultFiles
from affectrig_analysis.tables.window_tables import write_window_tables
from affectrig_analysis.unused_settings import unused_settings


@dataclass(frozen=True)
class _Outcome:
    scores: SessionScores | None
    fault: str = ""
    is_passing: bool = False
    """It may go well another time, so it is not cached."""


def score_anew(
    study: Study, inventory: Inventory, estimators: dict[str, Any], workers: Workers
) -> tuple[Tables, list[str], bool]:
    """Also gives the files that it wrote, and whether the same data would give the same again."""
    settings, scoring = study.settings, study.settings.scoring
    regressors, classifiers = of_kind(estimators, "regressor"), of_kind(estimators, "classifier")
    scores, rated, repeatable = _score_sessions(study, inventory, workers)
    dynamics = list(analyse_dynamics(scores, scoring, settings.seed, regressors, workers))
    classes = []
    for labelled in labelled_blocks(scores, scoring):
        used = without_ambiguous(labelled, scores) if scoring.recipe == "paper" else labelled
        classes.append((labelled, analyse_classes(used, scores, scoring, settings.seed, classifiers, workers)))
    summaries = [one.summary for one in dynamics] + [
        one.summary for _, found in classes if found for one in found.judged
    ]
    for note in unused_settings(scoring, list(estimators), scores, dynamics, classes):
        scores.note(note)
    data = data_tables(scores, scoring, study.roster.read())
    tables = Tables(
        data=data.data,
        codebook=data.codebook,
        timecourses=data.timecourses,
        simulated=scores.simulated,
        trials=scores.trials,
        features=scores.features,
        scales=scores.scales,
        models=table_of([row for summary in summaries for row in summary], MODEL_COLUMNS),
        left_out=table_of(scores.left_out, (*KEYS, "what", "reason")),
        counts=scores.counts,
        notes=scores.notes,
    )
    files = ResultFiles(study.folder / "results")
    files.write_tables(tables)
    lines = workers.stream("Tables", rating_file.rating_lines, rated, len(rated))
    files.write_long(rating_file.NAME, chain([rating_file.HEADER], lines))
    for result in dynamics:
        write_window_tables(result, workers, files)
    write_report(settings.name, scores, report_parts(scores, tables, settings, dynamics, classes), workers, files)
    files.drop_earlier()
    return tables, files.names, repeatable


def _score_sessions(
    study: Study, inventory: Inventory, workers: Workers
) -> tuple[CohortScores, list[tuple[Session, list[Exclusion]]], bool]:
    """Also gives those with continuous ratings, and whether all were scored for good."""
    cohort = cohort_of(study, inventory.problems)
    scoring = study.settings.scoring.for_sessions()
    sessions = [Session(session.folder) for session in cohort.sessions]
    exclusions = read_exclusions(study.folder)
    own = [[one for one in exclusions if one.is_about(session.participant, session.number)] for session in sessions]
    outcomes = workers.map(
        "Sessions",
        _try_session,
        list(zip(sessions, prepare_faces(study, sessions, inventory, workers), own, strict=True)),
        scoring,
        inventory.code,
        key=lambda job: (inventory.session_key(job[0]), job[2]),
        keep=lambda outcome: not outcome.is_passing,
    )
    for session, outcome in zip(cohort.sessions, outcomes, strict=True):
        if not outcome.scores:
            cohort.leave_out(session, outcome.fault)
    if not (scored := [outcome.scores for outcome in outcomes if outcome.scores]):
        raise UserError("no session could be read.", " ".join(cohort.notes), file=study.folder)
    unscored = [(row["participant"], row["session"]) for row in cohort.left_out if row["what"] in ("session", "run")]
    begun = IdSet(session.participant for session in sessions)
    unscored += [
        (person.id, n) for person in study.roster.read() if person.id not in begun for n in study.settings.sessions
    ]
    require_met(exclusions, (met for session in scored for met in session.met), unscored)
    rated = [
        (Session(session.folder), excluded)
        for session, excluded, outcome in zip(sessions, own, outcomes, strict=True)
        if outcome.scores and outcome.scores.traces
    ]
    scored, scale_notes = separate_scales(scored)
    scores = CohortScores.gather(scored, cohort.left_out, cohort.notes + scale_notes)
    if len(cohort.protocols) > 1:
        scores.protocols = {(s.participant, s.number): one.number for one in cohort.protocols for s in one.sessions}
    return scores, rated, not any(o.is_passing for o in outcomes)


def _try_session(job: tuple[Session, FaceTools, list[Exclusion]], scoring: Scoring, code: Sources) -> _Outcome:
    session, face, exclusions = job
    if not session.exists():
        raise UserError(
            "a worker cannot see this folder.", "Give all of them the study at this path.", file=session.folder
        )
    try:
        return _Outcome(score_session(session, scoring, face, exclusions, code))
    except OwnCodeError as error:  # no fault of this session
        raise UserError(str(error)) from None
    except UserError as error:
        return _Outcome(None, str(error))
    except (OSError, ValueError, LookupError, TypeError, MemoryError) as error:  # damage that no reader foresaw
        return _Outcome(None, f"it could not be read ({type(error).__name__}: {error}).", is_passing=True)
