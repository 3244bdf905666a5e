import re
from typing import get_args

import pytest
import typer

from affectrig import Study
from affectrig.config import rig_file, study_file
from affectrig.config.base import Settings
from affectrig_cli.app import app
from affectrig_experiment.launch.checking import check_study
from tests.lab import ROOT
from tests.lab.manual import PAGES, code_blocks, commands_in
from tests.lab.studies import make_study, write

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


@pytest.mark.parametrize("example", code_blocks(PAGES["wiring.md"], "yaml"))
def test_each_wiring_is_a_sound_rig(tmp_path, example):
    study = make_study(tmp_path)
    write(tmp_path / "rig.yaml", f"format: 1\n{example}")
    assert check_study(study)[-1] == "No faults found."


def test_every_command_in_the_manual_is_understood():
    """The tutorial and the worked examples are also run."""
    commands = [words for script in code_blocks(MANUAL, "sh") for words in commands_in(script)]
    assert len(commands) > 40
    for words in commands:
        command = typer.main.get_command(app)
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("affectrig", words)


def test_every_link_leads_to_a_page_and_a_heading():
    for page, text in PAGES.items():
        for target, heading in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
            path = (ROOT if page == "README.md" else ROOT / "docs") / (target or page)
            assert path.exists(), f"{page}: {target}"
            titles = re.findall(r"(?m)^#+ (.*)", PAGES.get(path.name, ""))
            assert heading in ["", *(re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles)], page
    assert not [page for page in PAGES if page != "README.md" and f"docs/{page}" not in PAGES["README.md"]]
