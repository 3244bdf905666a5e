import json
import re
import subprocess
import sys

import jsonschema
import pytest
import typer
from ruamel.yaml import YAML

from affectrig import Study
from affectrig_cli.app import app
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.protocols import PROTOCOLS, init_study
from scripts.manual.__main__ import generated_files
from tests.lab import ROOT
from tests.lab.manual import PAGES, code_blocks, commands_in
from tests.lab.studies import make_study, write

GENERATED = generated_files()
MANUAL = "\n".join(text for name, text in PAGES.items() if ROOT / "docs" / name not in GENERATED)


def options_of(command):
    options = {max(parameter.opts, key=len) for parameter in command.params if parameter.opts[0].startswith("-")}
    return options.union(*map(options_of, getattr(command, "commands", {}).values()))


def test_the_reference_and_the_schemas_are_those_of_the_code():
    stale = [path.name for path, text in GENERATED.items() if path.read_text(encoding="utf-8") != text]
    assert not stale, "run: python -m scripts.manual"


def schema_errors(path, settings=None):
    """What an editor would mark, by the schema that the file's first line names."""
    text = path.read_text(encoding="utf-8")
    schema = json.loads((path.parent / re.match(r"# yaml-language-server: \$schema=(\S+)", text)[1]).read_bytes())
    jsonschema.Draft202012Validator.check_schema(schema)
    return list(jsonschema.Draft202012Validator(schema).iter_errors(settings or YAML(typ="safe").load(text)))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_an_editor_marks_nothing_in_a_ready_protocol(tmp_path, protocol):
    init_study(tmp_path, protocol)
    assert not schema_errors(tmp_path / "study.yaml") and not schema_errors(tmp_path / "rig.yaml")


def test_an_editor_accepts_the_manuals_examples_and_marks_mistakes(tmp_path):
    init_study(tmp_path, "startle")
    examples = [YAML(typ="safe").load(text) for text in code_blocks(MANUAL, "yaml")]
    for name, keys in {"study": {"blocks", "scoring"}, "rig": {"devices", "triggers", "stimulators"}}.items():
        fitting = [example for example in examples if keys & {*map(str, example)}]
        assert len(fitting) > 8
        assert not [e for example in fitting for e in schema_errors(tmp_path / f"{name}.yaml", {"format": 1} | example)]
    for step in ("fixaton", {"fixation": "long"}, {"likert": {"points": 7}}, {"stimulus": {"secs": 1}}):
        assert schema_errors(tmp_path / "study.yaml", {"format": 1, "blocks": [{"name": "a", "trial": [step]}]})


def test_the_site_builds_strictly_with_its_search_its_reference_and_its_schemas(tmp_path):
    pytest.importorskip("mkdocs")
    subprocess.run([sys.executable, "-m", "mkdocs", "build", "--site-dir", tmp_path], cwd=ROOT, check=True)
    assert "Score every session of a study" in (tmp_path / "search" / "search_index.json").read_text(encoding="utf-8")
    assert (tmp_path / "schemas" / "rig.schema.json").is_file()
    assert not re.search(r'(?:src=|<link[^>]*href=)"https?:', (tmp_path / "index.html").read_text(encoding="utf-8"))


def test_every_option_is_in_the_manual():
    short = {"--participant", "--output", "--version", "--browser"}
    assert not {option for option in options_of(typer.main.get_command(app)) - short if option not in MANUAL}


def test_the_manuals_example_files_load(tmp_path):
    for name in ("study", "rig"):
        write(tmp_path / f"{name}.yaml", re.search(r"```yaml\n(.*?)```", PAGES[f"{name}.md"], re.DOTALL)[1])
    assert Study(tmp_path).settings.blocks and Study(tmp_path).rig()[0].devices


@pytest.mark.parametrize("example", code_blocks(PAGES["wiring.md"], "yaml"))
def test_each_wiring_example_is_a_valid_rig(tmp_path, example):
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
