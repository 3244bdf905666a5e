"""Imports one file into a new study, as a user would, and scores it."""

from affectrig import Study
from affectrig_analysis import score
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from tests.lab.studies import write


def imported_study(folder, **scoring):
    write(folder / "study.yaml", {"format": 1, "imported": True, "scoring": {"analyses": []} | scoring})
    write(folder / "rig.yaml", {"format": 1})
    return Study(folder)


def scored(study, path, **options):
    """The results, and what the import said."""
    told = import_file(study, "01", path, ImportOptions(**options))
    return score(study, jobs=1), "\n".join(told)
