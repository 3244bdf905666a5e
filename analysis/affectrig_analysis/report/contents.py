"""The report's parts, in order. Each is drawn by itself, so that workers share them and the cache keeps them."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from affectrig.config.study_file import StudySettings
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.time_courses import rating_groups
from affectrig_analysis.models.classification.analysis import Decoded
from affectrig_analysis.models.classification.inputs import features_of
from affectrig_analysis.models.classification.labels import MOST_CLASSES, Labelled
from affectrig_analysis.models.regression.analysis import Dynamics
from affectrig_analysis.report.brain import eeg_part, fnirs_part
from affectrig_analysis.report.classification import classes_part
from affectrig_analysis.report.document import Block, Heading, Paragraph
from affectrig_analysis.report.explanation import explanation_part
from affectrig_analysis.report.face import brain_classes, face_part
from affectrig_analysis.report.measures import measure_part
from affectrig_analysis.report.methods.text import methods_text
from affectrig_analysis.report.painter import Painter
from affectrig_analysis.report.ratings import ratings_part
from affectrig_analysis.report.regression import dynamics_part
from affectrig_analysis.report.responses import responses_part
from affectrig_analysis.report.sessions import cleaning_part, left_out_part, quality_part, signals_part
from affectrig_analysis.results import Tables

SESSIONS_PLOTTED = 8
"""The newest sessions get a figure of their signals; the report would grow too large with all."""


@dataclass(frozen=True)
class Part:
    draw: Callable[..., list[Block]]
    arguments: tuple[object, ...]


def report_parts(
    scores: CohortScores,
    tables: Tables,
    settings: StudySettings,
    dynamics: list[Dynamics],
    classes: list[tuple[Labelled, Decoded | None]],
) -> Iterator[Part | Block]:
    scoring = settings.scoring
    painter = Painter.for_labels(scores.trials["label"], scores.simulated)
    emg = scores.features.get("emg", scores.trials.iloc[:0])
    yield from _measure_parts(painter, scores, tables, settings)
    trials = scores.named_by_content(scores.without_repeats(scores.trials))
    yield Part(responses_part, (painter, trials, scores.without_repeats(emg), scores.scales))
    if rated := rating_groups(scores.traces):
        yield Heading("Continuous ratings")
        yield from (Part(ratings_part, (painter, traces)) for traces in rated)
    for result in dynamics:
        yield Part(dynamics_part, (painter, result))
        if result.explanation:
            yield Part(explanation_part, (painter, result))
    for labelled, decoded in sorted(classes, key=lambda pair: not pair[1]):
        if decoded:
            yield Part(classes_part, (painter, decoded))
        if parts := list(_signal_parts(painter, labelled, decoded, scores, settings)):
            yield from [Heading(f"Signals by {labelled.target}: {labelled.block}")] * (not decoded)
            yield from parts
    yield from cleaning_part(scores.cleaning())
    newest = sorted(scores.sessions, key=lambda session: session.recency, reverse=True)[:SESSIONS_PLOTTED]
    if overviews := [overview for session in newest for overview in session.overviews if overview.traces]:
        yield Heading("Signals under their events")
        yield Paragraph("Raw signal of the newest sessions, up to two channels of each kind. A blank is a gap.", True)
        yield from (Part(signals_part, (painter, overview, overview is overviews[0])) for overview in overviews)
    yield from quality_part([session.verdict for session in scores.sessions])
    yield from left_out_part(tables.left_out)
    yield Heading("Methods")
    yield from map(Paragraph, methods_text(scores, scoring, dynamics, [one for _, one in classes if one]))


def _measure_parts(
    painter: Painter, scores: CohortScores, tables: Tables, settings: StudySettings
) -> Iterator[Part | Block]:
    between = [name for name in scores.conditions if name in settings.between]
    factors = between, [name for name in scores.conditions if name not in between]
    keys, courses = ["participant", "block", "label", *scores.conditions], tables.timecourses
    yield from [Heading("Measures by condition")] * bool(settings.scoring.measures)
    for name in settings.scoring.measures:
        course, about = (
            courses.loc[courses["measure"] == name, [*keys, "time", "value"]],
            (name, scores.units.get(name, "")),
        )
        yield Part(measure_part, (painter, about, tables.data[[*keys, name]], course, factors))


def _signal_parts(
    painter: Painter, labelled: Labelled, decoded: Decoded | None, scores: CohortScores, settings: StudySettings
) -> Iterator[Part]:
    if not 0 < len(labelled.classes) <= MOST_CLASSES:
        return
    if "eeg" in scores.features and (bands := features_of(labelled, scores.features["eeg"])).size:
        yield Part(eeg_part, (painter, labelled, bands, settings.scoring.recipe, settings.seed))
    if epochs := scores.epochs("fnirs", labelled.block):
        yield Part(fnirs_part, (painter, labelled, epochs))
    if "face" in scores.features:
        recipe, epochs = settings.scoring.recipe, scores.epochs("face", labelled.block)
        yield Part(
            face_part, (painter, labelled, scores.features["face"], brain_classes(decoded, recipe), epochs, recipe)
        )
