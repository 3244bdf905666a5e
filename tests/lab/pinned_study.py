"""A small study with every kind of signal, and the result tables that it is expected to give.

Its five participants are simulated from the study's seed. After a change to the analysis or the simulator that is
meant to alter a number, write the expected tables again with `python -m tests.lab.pinned_study`.
"""

import shutil
import tempfile
import zipfile
from pathlib import Path

from affectrig import Study
from affectrig_analysis import score
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import ROOT

FOLDER = ROOT / "tests" / "stored" / "every-signal"
PARTICIPANTS = 5
RECIPES = ("default", "paper")


def result_tables(folder, recipe):
    """Scores a copy of the study in this folder, and returns the path of each table by its name."""
    shutil.copytree(FOLDER, folder, ignore=shutil.ignore_patterns("*.zip"))
    for number, session in enumerate(list(simulate(Study(folder), PARTICIPANTS))):
        (run,) = session.runs()  # its name is the time and a random number, and stands in the tables
        run.folder.rename(run.folder.with_name(f"20270101T000000Z-{number:08}"))
    shutil.rmtree(folder / "register", ignore_errors=True)
    settings = folder / "study.yaml"
    settings.write_text(f"{settings.read_text()}  recipe: {recipe}\n")
    results = score(Study(folder), jobs=1).folder
    tables = (path for path in sorted(results.rglob("*.csv")) if not path.name.startswith("signals-"))
    return {path.relative_to(results).as_posix(): path for path in tables}


def expected_archive(recipe):
    return FOLDER / f"expected-{recipe}.zip"


if __name__ == "__main__":
    for recipe in RECIPES:
        with (
            tempfile.TemporaryDirectory() as temporary,
            zipfile.ZipFile(expected_archive(recipe), "w", zipfile.ZIP_DEFLATED) as archive,
        ):
            for name, path in result_tables(Path(temporary, "study"), recipe).items():
                archive.write(path, name)
