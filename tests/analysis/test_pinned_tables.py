"""No number in any result table changes unnoticed. The other tests check that the numbers are right."""

import zipfile

import pandas as pd
import pytest

from tests.lab.pinned_study import RECIPES, expected_archive, result_tables

SENTENCES = ["reason", "meaning", "missing", "excluded", "what"]
"""Columns whose wording may change. Only whether they are filled is compared."""


def read(file):
    table = pd.read_csv(file)
    return table.assign(**{name: table[name].notna() for name in SENTENCES if name in table})


@pytest.mark.parametrize("recipe", RECIPES)
def test_every_table_of_the_stored_study_is_unchanged(tmp_path, recipe):
    tables, differences = result_tables(tmp_path / "study", recipe), []
    with zipfile.ZipFile(expected_archive(recipe)) as archive:
        assert archive.namelist() and set(archive.namelist()) <= set(tables)
        for name in archive.namelist():
            expected = read(archive.open(name))
            try:
                pd.testing.assert_frame_equal(read(tables[name]), expected, check_dtype=False, rtol=1e-3, atol=1e-3)
            except AssertionError as difference:
                differences.append(f"{name}: {str(difference)[:400]}")
    assert not differences, "\n\n".join(differences)
