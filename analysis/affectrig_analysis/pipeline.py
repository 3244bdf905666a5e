"""The stages of scoring, in order: sessions, models, statistics, tables and the report.

No stage changes what it is given. Each returns its results and its omissions, which are joined here.
"""

from dataclasses import dataclass, replace
from itertools import chain
from typing import Any, get_args

from sklearn.utils import get_tags

from affectrig.config.scoring import Model, Scoring
from affectrig.errors import UserError
from affectrig.own_code import OwnCodeError, Sources
from affectrig.people.exclusions import Exclusion, read_exclusions
from affectrig.people.roster import IdSet
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.execution.cache import SessionCache
from affectrig_analysis.execution.fingerprints import digest
from affectrig_analysis.execution.inventory import Inventory
from affectrig_analysis.execution.result_files import ResultFiles, csv_bytes
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort import cohort_of
from affectrig_analysis.features.cohort_scores import KEYS, CohortScores, Omissions, table_of
from affectrig_analysis.features.excluding import require_met
from affectrig_analysis.features.measures.transforms import with_transforms
from affectrig_analysis.features.measures.units import leave_out_other_units
from affectrig_analysis.features.response_times import with_response_times
from affectrig_analysis.features.session_scores import SessionScores, score_session
from affectrig_analysis.features.unlike_scales import separate_scales
from affectrig_analysis.features.video.excerpts import VideoTools
from affectrig_analysis.features.video.preparing import prepare_videos
from affectrig_analysis.models.classification.analysis import classify
from affectrig_analysis.models.classification.labels import labelled_blocks
from affectrig_analysis.models.evaluation.inference import MODEL_COLUMNS
from affectrig_analysis.models.recipes import RECIPES
from affectrig_analysis.models.regression.analysis import predict_ratings
from affectrig_analysis.report.page import report_contents, write_report
from affectrig_analysis.results import Results
from affectrig_analysis.stats.averages import condition_averages
from affectrig_analysis.stats.effects.r_script import r_script
from affectrig_analysis.stats.effects.study import study_effects
from affectrig_analysis.stats.face_agreement import without_ambiguous
from affectrig_analysis.stats.study import study_statistics
from affectrig_analysis.stats.waveforms import waveforms_of
from affectrig_analysis.tables import rating_file
from affectrig_analysis.tables.data_table import data_tables
from affectrig_analysis.tables.named_columns import with_named_columns
from affectrig_analysis.tables.window_tables import write_window_tables
from affectrig_analysis.unused_settings import unused_settings

_RESERVED_NAMES = {*get_args(Model), "mean_trace", "rated", "time", "held_out", "participant", "session", "block"}
_RESERVED_NAMES |= {"trial", "attempt", "stimulus", "label"}
"""A user's estimator gets a column of its own in the tables of predictions, so it cannot have one of these names."""


@dataclass(frozen=True)
class _SessionOutcome:
    """A session's scores, or the reason why it could not be scored."""

    scores: SessionScores | None
    fault: str | None = None
    is_transient: bool = False
    """The failure may not happen again, so it is not cached."""


def run_pipeline(
    study: Study, inventory: Inventory, estimators: dict[str, Any], workers: Workers
) -> tuple[Results, list[str], bool]:
    """Return the results, the names of the files that were written, and whether the same data would give the same."""
    settings, scoring = study.settings, study.settings.scoring
    regressors, classifiers = _split_estimators(estimators)
    scores, rated, is_repeatable = _score_sessions(study, inventory, workers)
    people = study.roster.read()
    scores = with_named_columns(scores, scoring, people)

    regressions, omitted = predict_ratings(scores, scoring, settings.seed, regressors, workers)
    classes, omissions = [], [omitted]
    for labelled in labelled_blocks(scores, scoring):
        used = labelled
        if RECIPES[scoring.recipe].drop_ambiguous_stimuli and "face" in scores.features:
            used, omitted = without_ambiguous(labelled, scores.features["face"])
            omissions.append(omitted)
        decoded, omitted = classify(used, scores, scoring, settings.seed, classifiers, workers)
        classes.append((labelled, decoded))
        omissions.append(omitted)
    omitted = Omissions.join(omissions)
    unused = unused_settings(scoring, list(estimators), scores, regressions, classes, omitted.attempted)
    model_rows = [row for result in regressions for row in result.summary]
    model_rows += [row for _, result in classes if result for cv in result.cv_scores for row in cv.summary]

    data, codebook, timecourses = data_tables(scores, scoring, people)
    averages = condition_averages(scores, data, scoring, settings.seed)
    effects = study_effects(data, codebook, averages, timecourses, scoring.contrasts, workers)
    waveforms = waveforms_of(scores, data, effects)
    steered = [
        f"In '{block}' the live estimate chose the stimuli. Its labels are thus no randomised conditions: a difference "
        "between them need not be their effect, and no permutation test is given."
        for block in sorted(scores.steered_by_signals)
    ]
    results = Results(
        folder=study.folder / "results",
        simulated=scores.simulated,
        trials=scores.trials,
        data=data,
        codebook=codebook,
        timecourses=timecourses,
        averages=averages,
        effects=effects.table,
        features=scores.features,
        scales=scores.scales,
        models=table_of(model_rows, MODEL_COLUMNS),
        statistics=study_statistics(
            scores, data, averages, effects, waveforms, settings, regressions, classes, workers
        ),
        left_out=table_of([*scores.left_out, *omitted.left_out], (*KEYS, "what", "reason")),
        counts=scores.counts,
        notes=list(dict.fromkeys([*scores.notes, *omitted.notes, *unused, *effects.unused_contrasts(), *steered])),
    )

    files = ResultFiles(results.folder)
    for name, table in results.tables_by_file().items():
        files.write(name, csv_bytes(table))
    lines = workers.stream("Tables", rating_file.rating_lines, rated, len(rated))
    files.write_long(rating_file.NAME, chain([rating_file.HEADER], lines))
    for result in regressions:
        write_window_tables(result, workers, files)
    if len(effects.table):
        files.write("effects.R", r_script(effects.variables, effects.tests, effects.planned).encode())
    contents = report_contents(scores, results, effects, waveforms, settings, people, regressions, classes)
    write_report(settings.name, results, contents, workers, files)
    files.drop_earlier()
    return results, files.names, is_repeatable


def _split_estimators(estimators: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Check the user's scikit-learn estimators, and return the regressors and the classifiers among them."""
    by_kind: dict[str | None, dict[str, Any]] = {"regressor": {}, "classifier": {}}
    for name, estimator in estimators.items():
        if name in _RESERVED_NAMES:
            raise UserError(f"the results already use the name '{name}'.", "Give your estimator another name.")
        is_estimator = hasattr(estimator, "__sklearn_tags__") and not isinstance(estimator, type)
        if (kind := get_tags(estimator).estimator_type if is_estimator else None) not in by_kind:
            raise UserError(f"'{name}' is not a scikit-learn regressor or classifier.", "Give one such as Ridge().")
        by_kind[kind][name] = estimator
    return by_kind["regressor"], by_kind["classifier"]


def _score_sessions(
    study: Study, inventory: Inventory, workers: Workers
) -> tuple[CohortScores, list[tuple[Session, list[Exclusion]]], bool]:
    """Return the scores, the sessions that have continuous ratings, and whether no failure was transient."""
    cohort = cohort_of(study, inventory.problems)
    scoring = study.settings.scoring.for_sessions()
    sessions = [Session(session.folder) for session in cohort.sessions]
    exclusions = read_exclusions(study.folder)
    by_session = [[entry for entry in exclusions if entry.is_about(s.participant, s.number)] for s in sessions]
    caches = [SessionCache(workers.cache.folder, digest(inventory.session_key(session))) for session in sessions]
    outcomes = workers.map(
        "Sessions",
        _try_session,
        list(zip(sessions, prepare_videos(study, sessions, inventory, workers), by_session, caches, strict=True)),
        scoring,
        inventory.code,
        key=lambda job: (inventory.session_key(job[0]), job[2]),
        keep=lambda outcome: not outcome.is_transient,
    )
    for session, outcome in zip(cohort.sessions, outcomes, strict=True):
        if outcome.fault is not None:
            cohort.leave_out(session, outcome.fault)
    if not (scored := [outcome.scores for outcome in outcomes if outcome.scores]):
        raise UserError("no session could be read.", " ".join(cohort.notes), file=study.folder)
    workers.cache.keep(key for session in scored for key in session.cached_signals)
    unscored = [(row["participant"], row["session"]) for row in cohort.left_out if row["what"] in ("session", "run")]
    begun = IdSet(session.participant for session in sessions)
    unscored += [
        (person.id, n) for person in study.roster.read() if person.id not in begun for n in study.settings.sessions
    ]
    require_met(exclusions, (met for session in scored for met in session.met), unscored)
    rated = [
        (Session(session.folder), excluded)
        for session, excluded, outcome in zip(sessions, by_session, outcomes, strict=True)
        if outcome.scores and outcome.scores.traces
    ]
    scored, scale_notes = separate_scales(scored)
    leave_out_other_units(scored, scoring)
    scores = with_transforms(CohortScores.gather(scored, cohort.left_out, cohort.notes + scale_notes), scoring)
    scores = with_response_times(scores, study.settings.scoring.response_times)
    if len(cohort.protocols) > 1:
        numbers = {(s.participant, s.number): p.number for p in cohort.protocols for s in p.sessions}
        scores = replace(scores, protocols=numbers)
    return scores, rated, not any(outcome.is_transient for outcome in outcomes)


def _try_session(
    job: tuple[Session, VideoTools, list[Exclusion], SessionCache], scoring: Scoring, code: Sources
) -> _SessionOutcome:
    session, video, exclusions, cache = job
    if not session.exists():
        raise UserError(
            "a worker cannot see this folder.", "Give all of them the study at this path.", file=session.folder
        )
    try:
        return _SessionOutcome(score_session(session, scoring, video, exclusions, code, cache))
    except OwnCodeError as error:  # this is not the session's fault, so scoring stops
        raise UserError(str(error)) from None
    except UserError as error:
        return _SessionOutcome(None, str(error))
    except (OSError, ValueError, LookupError, TypeError, MemoryError) as error:  # damage that no reader foresaw
        return _SessionOutcome(None, f"it could not be read ({type(error).__name__}: {error}).", is_transient=True)
