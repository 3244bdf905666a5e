"""Goes through a study's sessions for `train` and `predict`, and says which were left out."""

from pathlib import Path
from tempfile import TemporaryDirectory

from affectrig.checks.folder_problems import folder_problems
from affectrig.errors import UserError
from affectrig.io.files import sha256
from affectrig.people.exclusions import Exclusion, read_exclusions
from affectrig.session import Session
from affectrig.study import Study
from affectrig_analysis.execution.cache import Cache
from affectrig_analysis.execution.workers import Progress, Workers
from affectrig_analysis.features.cohort import Cohort, cohort_of
from affectrig_analysis.prediction.features import FeatureSettings, SessionFeatures, session_features

Excluded = dict[Session, list[Exclusion]]


def study_cohort(study: Study) -> tuple[Cohort, Excluded]:
    """Select the sessions as `score` does, and return them with the exclusions that concern each."""
    cohort, exclusions = cohort_of(study, folder_problems(study, sha256)), read_exclusions(study.folder)
    return cohort, {s: [rule for rule in exclusions if rule.is_about(s.participant, s.number)] for s in cohort.sessions}


def cohort_features(
    cohort: Cohort, excluded: Excluded, settings: FeatureSettings, jobs: int | None, progress: Progress
) -> dict[Session, SessionFeatures]:
    """Return the features of the sessions that have any, and note the others. Raises UserError if none has."""
    with TemporaryDirectory() as unused:
        workers = Workers(Cache(Path(unused)), jobs, progress)
        items = [(Session(session.folder), rules) for session, rules in excluded.items()]
        found = dict(zip(excluded, workers.map("Sessions", session_features, items, settings, key=_never), strict=True))
    if all(features.fault for features in found.values()):
        session, features = next(iter(found.items()))
        raise UserError(f"no session can be used. In {session}, {features.fault}")
    for session, features in found.items():
        if features.fault:
            cohort.leave_out(session, features.fault)
    return {session: features for session, features in found.items() if not features.fault}


def _never(item: object) -> None:
    """Nothing is cached, so that no copy of a participant's features outlives their withdrawal."""
