import subprocess
import sys

import pytest

from tests.lab.studies import affectrig, make_study


def test_help_loads_no_heavy_library():
    program = "import sys, affectrig_cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pydantic", "pandas", "psychopy", "av"} & set(loaded)
    printed = affectrig("--help")
    assert all(name in printed for name in ("demo", "init", "stimuli", "check", "rig", "run", "score"))


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("init {} --protocol ratings-only", "not an empty folder"),
        ("init {}/new --protocol rating", "Did you mean 'ratings-only'?"),
        ("init {}/new", "Add --protocol with one of: pictures-and-clips"),
        ("check {}/../elsewhere", "Check the path, or make one with 'affectrig init'"),
        ("check {}/manifests", "this is no study: it has no study.yaml. Did you mean"),
        ("stimuli oasis {}/rig.yaml -o {}/a.csv", "Unpack an archive first"),
        ("check {} --rig laptop.yaml", "laptop.yaml: there is no such file"),
        ("check {} --rig simulate", "or the word 'simulated'"),
        ("run {} -p ../01", "holds a path"),
        ("run {} -p 01 --resume", "nothing to resume"),
        ("run {} -p 01 --blocks picture", "Did you mean 'pictures'?"),
        ("score {}", "no session to score"),
        ("merge {} {}", "the same study"),
        ("correct {} -p 01 --device emg", "there is no participant 01, session 1"),
    ],
)
def test_a_mistake_ends_with_a_message_and_no_traceback(tmp_path, arguments, told):
    make_study(tmp_path)
    words = [word.replace("{}", str(tmp_path)) for word in arguments.split()]
    assert told in affectrig(*words, fails=True, environment={"DISPLAY": ":unused"})
