"""Imports one file into a new study, as a user would, and scores it."""

from affectrig_analysis import score
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab.studies import study_for_imports


def imported_study(folder, **scoring):
    """A study in which no models are fitted."""
    return study_for_imports(folder, **{"analyses": []} | scoring)


def scored(study, path, **options):
    """Imports the file and scores the study. Returns the results, and what the import printed."""
    told = import_file(study, "01", path, ImportOptions(**options))
    return score(study, jobs=1), "\n".join(told)
