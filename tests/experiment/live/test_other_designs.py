"""The two example studies, shortened, and the other ways to answer, in a real window."""

import numpy as np
import pytest

from affectrig_analysis import score
from tests.lab import wait_until
from tests.lab.screen import map_pixels
from tests.lab.stimuli import numbered_clip, picture
from tests.lab.studies import affectrig, block, make_study, shortened, write
from tests.lab.xdf import streams_by_name

ACCENT = (120, 185, 255)
SQUARE = [{"name": "valence", "range": [-1, 1]}, {"name": "arousal", "range": [0, 10]}]
OWN_STEP = """
from PIL import Image

def probe(trial, size):
    return [(0, Image.new("RGB", size, "red")), (0.3, Image.new("RGB", (40, 40), trial["colour"]))]
"""


@pytest.mark.soak
def test_the_regulation_example_runs_in_the_window_and_is_scored(tmp_path, start):
    study = shortened(
        tmp_path / "s",
        "emotion-regulation",
        {
            "sample: 72": "sample: 2",
            ": 180": ": 3",
            "stimulus: 6": "stimulus: 3",
            "seconds: 2": "seconds: 0.5",
            r"\[4, 6\]": "3",
        },
    )
    rows = [f"{picture(study.folder / 'manifests' / f'{n}.png').name},negative" for n in range(4)]
    write(study.folder / "manifests" / "regulation.csv", "\n".join(["file,label", *rows]))
    write(study.folder / "manifests" / "mood.csv", "text,reverse\nglad,\ndown,yes")
    start(study, "--rig", "simulated", "--autopilot").finish()
    data = score(study, jobs=1).data.query("block == 'pictures'")
    assert sorted(data["instruction"]) == ["look", "reappraise"] and set(data["group"]) == {"control"}
    wanted = ["valence", "arousal", "lpp", "frown", "scr", "heart", "resting_asymmetry", "before_mood_total"]
    assert data[wanted].notna().all(axis=None), data["missing"].tolist()


def test_the_annotation_example_runs_on_two_pcs_and_is_merged(tmp_path, start):
    pcs = [shortened(tmp_path / pc, "annotation", {"sample: 12": "sample: 1", "rest: 2": "rest: 0.1"}) for pc in "ab"]
    for pc, rater in zip(pcs, ("01", "02"), strict=True):
        clips = [numbered_clip(pc.folder / "manifests" / f"{n}.mp4", 1.5).name for n in range(2)]
        write(pc.folder / "manifests" / "annotation.csv", "\n".join(["file", *clips]))
        pc.list_ahead(2)
        pc.roster.set_cells(rater, {"simulated": "yes"})  # or the autopilot would not be given a listed slot
        start(pc, "--autopilot", participant=rater).finish()
    affectrig("merge", *(pc.folder for pc in pcs))
    data = score(pcs[0], jobs=1).data
    assert sorted(data["stimulus"]) == ["0", "1"] and data[["familiar", "valence_online_mean"]].notna().all(axis=None)


def test_real_keys_rate_two_dimensions_on_a_second_screen_and_answer_a_labs_own_step(
    tmp_path, make_screen, start, monkeypatch
):
    monkeypatch.setenv("AFFECTRIG_TRUSTED", str(tmp_path / "trusted"))
    screen = make_screen((800, 600), second=(640, 480))
    trial = [
        {"stimulus": {"seconds": 5, "rate": SQUARE, "by": "keys"}},
        {"python": {"name": "side", "call": "lab.py:probe", "keys": ["left", "j"]}},
        {"vas": {"name": "sure"}},
    ]
    rig = {"screen": {"rating_screen": 1}}
    study = make_study(tmp_path / "s", [block(trial, assign={"colour": ["lime", "blue"]})], rig, pictures=1)
    write(study.folder / "lab.py", OWN_STEP)
    assert "not trusted" in affectrig("run", study.folder, "-p", "01", fails=True)
    affectrig("trust", study.folder)
    run = start(study, screen=screen)
    run.wait_for("event", value="instructions_on")
    screen.xdotool("mousemove", "--screen", 0, 400, 300)
    wait_until(lambda: screen.press("space") or run.journal("event", value="stimulus_on"))
    screen.xdotool("keydown", "Right", "sleep", 1.5, "keyup", "Right", "keydown", "Down", "sleep", 0.5, "keyup", "Down")
    second = map_pixels(screen.folder, 1)
    rows, columns = np.nonzero((np.array(second) == ACCENT).all(axis=2))
    assert columns.mean() == pytest.approx(320 + 144, abs=3) and rows.mean() > 260
    assert (screen.picture() == 255).mean() > 0.95
    wait_until(lambda: tuple(screen.pixels[300, 400]) == (0, 255, 0) and not screen.pixels[10, 10].any())
    screen.press("x", "j")
    run.wait_for("event", value="vas_on")
    screen.xdotool("sleep", 0.2, "mousemove", "--screen", 0, 400 + 156, 312, "click", 1, "key", "Return")
    run.finish()
    (attempt,) = study.session("01").attempts()
    assert attempt.answers["side"] == "j" and attempt.answers["sure"] == 75
    assert attempt.ratings["valence"][-1][1] == 1 and attempt.ratings["arousal"][-1][1] == pytest.approx(3, abs=0.7)
    streams = streams_by_name(run.run_folder / "streams.xdf")
    assert streams["affectrig-ratings-2"]["time_series"][-1, 1] == attempt.ratings["arousal"][-1][1]


def test_a_missing_joystick_stops_the_run_before_its_first_trial(tmp_path, screen):
    study = make_study(tmp_path, [block([{"stimulus": {"seconds": 1, "rate": "valence", "by": "joystick"}}])])
    said = affectrig("run", tmp_path, "-p", "01", fails=True, environment={"DISPLAY": screen.display})
    assert "none is plugged in" in said and not study.sessions()
