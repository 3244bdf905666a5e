"""Draws the report's parts, and writes the page with its figures and tables."""

import base64
from collections.abc import Iterable

from jinja2 import Environment, PackageLoader, StrictUndefined

from affectrig_analysis.execution.fingerprints import library_versions
from affectrig_analysis.execution.workers import Workers
from affectrig_analysis.features.cohort_scores import CohortScores
from affectrig_analysis.features.counts import Totals
from affectrig_analysis.report.contents import Part
from affectrig_analysis.report.document import Block, DataFile, Figure
from affectrig_analysis.tables.result_files import ResultFiles


def write_report(
    name: str, scores: CohortScores, contents: Iterable[Part | Block], workers: Workers, files: ResultFiles
) -> None:
    contents = list(contents)
    parts = [item for item in contents if isinstance(item, Part)]
    keys = iter(workers.fill("Report", _draw, parts, key=lambda part: (part.draw.__name__, part.arguments)))
    blocks = []
    for item in contents:  # one at a time, since their tables need not stay in memory
        for block in workers.cache.require(next(keys), list[Block]) if isinstance(item, Part) else [item]:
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
    page = environment.get_template("report.html.jinja").render(
        name=name,
        version=library_versions()["affectrig"],
        scores=scores,
        totals=Totals.of(scores.counts),
        blocks=[(type(block).__name__, block) for block in blocks],
    )
    files.write("report.html", page.encode())


def _draw(part: Part) -> list[Block]:
    return part.draw(*part.arguments)
