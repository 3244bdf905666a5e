"""Lists the sections of the report in order, has the workers draw them, and writes the page with its figures."""

import base64
from collections.abc import Iterable, Iterator

from jinja2 import Environment, PackageLoader, StrictUndefined

from affectrig.config.study_file import StudySettings
from affectrig.people.roster import Participant
from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.execution.result_files import ResultFiles, file_name
from affectrig_analysis.execution.workers import Task, Workers
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.time_courses import rating_groups
from affectrig_analysis.models.classification.analysis import ClassificationResult
from affectrig_analysis.models.classification.inputs import features_of
from affectrig_analysis.models.classification.labels import LabelledTrials
from affectrig_analysis.models.recipes import RECIPES, AnalysisRecipe
from affectrig_analysis.models.regression.analysis import RegressionResult
from affectrig_analysis.report import apa
from affectrig_analysis.report.classification import classification_section
from affectrig_analysis.report.document import DataFile, Element, Figure, Heading, Paragraph
from affectrig_analysis.report.methods import methods_section
from affectrig_analysis.report.model_methods import model_methods
from affectrig_analysis.report.painter import Painter
from affectrig_analysis.report.regression import regression_section, shap_section
from affectrig_analysis.report.responses import measure_section, ratings_section, responses_section
from affectrig_analysis.report.results_text import results_section, tests_section
from affectrig_analysis.report.sessions import cleaning_section, left_out_section, quality_section, raw_signal_section
from affectrig_analysis.report.signals import eeg_section, face_section, fnirs_section
from affectrig_analysis.report.steering import steering_section
from affectrig_analysis.report.summary import flag_section, summary_section
from affectrig_analysis.report.waveforms import waveform_section
from affectrig_analysis.results import Results
from affectrig_analysis.stats.averages import measure_names
from affectrig_analysis.stats.comparison import Statistics
from affectrig_analysis.stats.effects.study import StudyEffects
from affectrig_analysis.stats.ratings import ratings_name
from affectrig_analysis.stats.responses import design_factors, responses_of
from affectrig_analysis.stats.waveforms import Waveforms

SESSIONS_PLOTTED = 8
"""Only the newest sessions get a figure of their raw signals, because the report would grow too large with all."""
Section = Task[list[Element]]


def report_contents(
    scores: CohortScores,
    results: Results,
    effects: StudyEffects,
    waveforms: list[Waveforms],
    settings: StudySettings,
    people: list[Participant],
    regressions: list[RegressionResult],
    classes: list[tuple[LabelledTrials, ClassificationResult | None]],
) -> Iterator[Section | Element]:
    """Yield finished blocks, and sections that are still to be drawn. Each section is cached by its own inputs."""
    scoring, recipe, statistics = settings.scoring, RECIPES[settings.scoring.recipe], results.statistics
    painter = Painter.for_labels(scores.trials["label"], scores.simulated)
    yield Task(summary_section, (painter, effects, results.counts, results.left_out))
    yield from flag_section(statistics)
    yield from results_section(effects)
    models = model_methods(scores, recipe, regressions, [result for _, result in classes if result], statistics)
    yield from methods_section(scores, results, effects, scoring, people, models)
    if measures := measure_names(scores, scoring):
        yield Heading("Measures by condition")
    units = results.codebook.set_index("column")["unit"]
    for name in measures:
        about = (
            name,
            units.get(name, ""),
            design_factors(scores),
            results.averages[results.averages["measure"] == name],
        )
        yield Task(measure_section, (painter, *about, _select(statistics, file_name("measure", name, "means"))))
        for each in (each for each in waveforms if each.measure == name):
            clusters = _select(statistics, f"{each.name}-clusters")
            yield Task(waveform_section, (painter, each, scoring.measures[name], scores.units.get(name, ""), clusters))
    by_label = _select(statistics, "means-by-label", "correlations-with-norms")
    yield Task(responses_section, (painter, *responses_of(scores, effects.variables), by_label))
    yield from tests_section(effects, statistics)
    for block, rows in scores.decisions.groupby("block", sort=False) if len(scores.decisions) else ():
        yield Task(steering_section, (painter, rows, _select(statistics, file_name("steering", block))))
    if rated := rating_groups(scores.traces):
        yield Heading("Continuous ratings")
    for traces in rated:
        yield Task(ratings_section, (painter, traces, _select(statistics, ratings_name(traces))))
    for result in regressions:
        tests = _select(statistics, result.file_name("tests"), result.file_name("differences"))
        yield Task(regression_section, (painter, result, tests))
        if result.explanation:
            yield Task(shap_section, (painter, result, recipe))
    for labelled, decoded in sorted(classes, key=lambda pair: not pair[1]):
        sections = list(_signal_sections(painter, labelled, scores, statistics, recipe))
        if decoded:
            yield Task(classification_section, (painter, decoded, _select(statistics, labelled.file_name("classes"))))
        elif sections:
            yield Heading(f"Signals by {labelled.target}: {labelled.block}")
        yield from sections
    yield from cleaning_section(scores.cleaning())
    newest = sorted(scores.sessions, key=lambda session: session.recency, reverse=True)[:SESSIONS_PLOTTED]
    if overviews := [overview for session in newest for overview in session.overviews if overview.traces]:
        yield Heading("Raw signals and stimulus events")
        text = "These are the newest sessions, with up to two channels of each kind. Gaps in a recording are blank."
        yield Paragraph(text, quiet=True)
        yield from (Task(raw_signal_section, (painter, overview, overview is overviews[0])) for overview in overviews)
    yield from quality_section([session.quality for session in scores.sessions])
    yield from left_out_section(results.left_out)


def write_report(
    name: str, results: Results, contents: Iterable[Section | Element], workers: Workers, files: ResultFiles
) -> None:
    """Write report.html, and each of its figures with the numbers behind it."""
    contents = list(contents)
    keys = iter(workers.fill("Report", _draw, [item for item in contents if isinstance(item, Task)], key=Task.key))
    blocks = []
    for item in contents:  # sections are loaded one at a time, so that their tables need not all fit in memory
        for block in workers.cache.require(next(keys), list[Element]) if isinstance(item, Task) else [item]:
            if isinstance(block, DataFile):
                files.write(block.path, block.content)
                continue
            if isinstance(block, Figure):
                files.write(f"figures/{block.name}.svg", block.svg.encode())
                files.write(f"figures/{block.name}.csv", block.numbers)
            blocks.append(block)
    environment = Environment(
        loader=PackageLoader("affectrig_analysis", "report"), autoescape=True, undefined=StrictUndefined
    )
    environment.filters["data_uri"] = lambda svg: "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()
    environment.filters["apa"] = apa.as_html
    page = environment.get_template("report.html.jinja").render(
        name=name,
        version=library_versions()["affectrig"],
        results=results,
        sections=_in_sections(blocks),
    )
    files.write("report.html", page.encode())


def _in_sections(blocks: list[Element]) -> list[tuple[str, list[tuple[str, Element]]]]:
    """Group the blocks under the main headings, each with the name of its type. The first group is the summary."""
    sections: list[tuple[str, list[tuple[str, Element]]]] = [("Summary", [])]
    for block in blocks:
        if isinstance(block, Heading) and block.level == 2:
            sections.append((block.text, []))
        else:
            sections[-1][1].append((type(block).__name__, block))
    return sections


def _signal_sections(
    painter: Painter, labelled: LabelledTrials, scores: CohortScores, statistics: Statistics, recipe: AnalysisRecipe
) -> Iterator[Section]:
    if not labelled.can_be_compared:
        return
    if "eeg" in scores.features and (bands := features_of(labelled, scores.features["eeg"])).size:
        yield Task(eeg_section, (painter, labelled, bands, _select(statistics, labelled.file_name("eeg")), recipe))
    if epochs := scores.epochs("fnirs", labelled.block):
        yield Task(fnirs_section, (painter, labelled, epochs))
    if "face" in scores.features:
        epochs, agreement = scores.epochs("face", labelled.block), _select(statistics, labelled.file_name("face"))
        yield Task(face_section, (painter, labelled, scores.features["face"], epochs, agreement, recipe))


def _select(statistics: Statistics, *prefixes: str) -> Statistics:
    """Give a section only its own tables, so that a change in another table does not make it be drawn again."""
    return {name: table for name, table in statistics.items() if name.startswith(prefixes)}


def _draw(section: Section) -> list[Element]:
    return section.function(*section.arguments)
