import re
from typing import get_args

import pytest
import typer

from affectrig import Study
from affectrig.settings import rig_file, study_file
from affectrig.settings.base import Settings
from affectrig_cli.app import app
from tests.lab import ROOT
from tests.lab.studies import write

PAGES = {path.name: path.read_text(encoding="utf-8") for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]}
MANUAL = "\n".join(PAGES.values())


def keys_of(annotation):
    if isinstance(annotation, type) and issubclass(annotation, Settings):
        fields = annotation.model_fields
        return set(fields).union(*(keys_of(field.annotation) for field in fields.values()))
    return set().union(*map(keys_of, get_args(annotation)))


def options_of(command):
    own = {max(parameter.opts, key=len) for parameter in command.params if parameter.opts[0].startswith("-")}
    return own.union(*map(options_of, getattr(command, "commands", {}).values()))


@pytest.mark.parametrize("model", [study_file.StudySettings, rig_file.Rig])
def test_every_setting_is_in_the_manual(model):
    assert not {key for key in keys_of(model) - {"step"} if not re.search(rf"`{key}`|\b{key}:", MANUAL)}


def test_every_option_is_in_the_manual():
    short = {"--participant", "--output", "--version", "--browser"}
    assert not {option for option in options_of(typer.main.get_command(app)) - short if option not in MANUAL}


def test_the_manuals_example_files_load(tmp_path):
    for name in ("study", "rig"):
        write(tmp_path / f"{name}.yaml", re.search(r"```yaml\n(.*?)```", PAGES[f"{name}.md"], re.DOTALL)[1])
    assert Study(tmp_path).settings.blocks and Study(tmp_path).rig()[0].devices
