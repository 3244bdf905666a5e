"""The data, what was done to each signal, and then each kind of analysis."""

from collections import Counter

from affectrig.config.scoring import Scoring
from affectrig.phrases import counted
from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.counts import Totals
from affectrig_analysis.features.time_courses import LEAST_RATED_SHARE, rating_groups
from affectrig_analysis.models.classification.analysis import Decoded
from affectrig_analysis.models.regression.analysis import Dynamics
from affectrig_analysis.report.methods.classification import class_methods
from affectrig_analysis.report.methods.regression import dynamics_methods


def methods_text(scores: CohortScores, scoring: Scoring, dynamics: list[Dynamics], decoded: list[Decoded]) -> list[str]:
    totals = Totals.of(scores.counts)
    scored = [session for session in scores.sessions if session.counts["scored"]]
    steps = Counter(sentence for session in scored for sentence in session.findings.methods)
    processing = [text if count == totals.sessions else f"{text} (Sessions: {count}.)" for text, count in steps.items()]
    opening = (
        f"{'Simulated data' if scores.simulated else 'Data'} of {counted(totals.participants, 'participant')} in "
        f"{counted(totals.sessions, 'session')} were scored with affectrig {library_versions()['affectrig']}, "
        f"by its {scoring.recipe} recipe."
    )
    return [
        " ".join([opening, *processing, *_ratings(scores)]),
        *dynamics_methods(dynamics, scoring.recipe),
        *class_methods(decoded, scores, scoring),
    ]


def _ratings(scores: CohortScores) -> list[str]:
    raters: dict[tuple[int, str], set[str]] = {}
    for number, group in enumerate(rating_groups(scores.traces)):
        for trace in group:
            if trace.fault != "untouched":
                raters.setdefault((number, trace.stimulus), set()).add(trace.viewing.participant)
    if not raters:
        return []
    text = [
        "Continuous ratings were averaged each second, and over a whole trial only if at least "
        f"{LEAST_RATED_SHARE:.0%} of it was rated."
    ]
    if max(map(len, raters.values())) > 1:
        text.append(
            "Where several people rated a clip, their reliability is the two-way random-effects intraclass "
            "correlation over seconds, with variances by Henderson's third method."
        )
    return text
