import subprocess
import sys

import pytest

from tests.lab.studies import affectrig, make_study, table


def test_help_loads_no_heavy_library():
    program = "import sys, affectrig_cli.app; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"numpy", "pydantic", "pandas", "psychopy", "av"} & set(loaded)
    assert all(name in affectrig("--help") for name in ("demo", "init", "stimuli", "check", "rig", "run", "score"))


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        ("init {} --protocol ratings-only", "not an empty folder"),
        ("init {}/new --protocol rating", "Did you mean 'ratings-only'?"),
        ("check {}/elsewhere", "this is no study"),
        ("check {} --rig laptop.yaml", "laptop.yaml: there is no such file"),
        ("run {} -p ../01", "holds a path"),
        ("run {} -p 01 --resume", "nothing to resume"),
        ("run {} -p 01 --blocks picture", "Did you mean 'pictures'?"),
        ("score {}", "no session to score"),
        ("merge {} {}", "the same study"),
    ],
)
def test_a_mistake_ends_with_a_message_and_no_traceback(tmp_path, arguments, told):
    make_study(tmp_path)
    words = [word.replace("{}", str(tmp_path)) for word in arguments.split()]
    assert told in affectrig(*words, fails=True, environment={"DISPLAY": ":unused"})


def test_the_demo_runs_from_nothing_to_a_report(tmp_path, make_screen):
    from affectrig import Study

    screen = make_screen((1280, 800))
    told = affectrig("demo", tmp_path / "demo", environment={"DISPLAY": screen.display, "AFFECTRIG_TEST_DATA": "none"})
    assert "8 of 8 complete" in told and "Scored 248 trials of 9 simulated sessions" in told
    emg = table(Study(tmp_path / "demo"), "features/emg").query("participant == 'demo'")
    assert emg.groupby("label")["corrugator_log_ratio"].mean().diff()["positive"] < -0.2
    assert (tmp_path / "demo" / "results" / "report.html").stat().st_size > 100_000
    analyses = set(table(Study(tmp_path / "demo"), "models")[["analysis", "inputs"]].itertuples(index=False, name=None))
    assert {("valence_dynamics", "emg"), ("valence_class", "eeg+fnirs"), ("valence_class", "face")} < analyses
