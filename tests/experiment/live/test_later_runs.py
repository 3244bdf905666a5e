"""Blocks that are run later or on a second PC, and what is refused between runs."""

import shutil

import numpy as np
import pytest

from affectrig import Study, UserError, read
from affectrig.people.merge import merge
from affectrig_analysis import score
from affectrig_experiment.launch.checking import check_study
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import vendor
from tests.lab.stimuli import picture
from tests.lab.studies import affectrig, block, make_study

BLOCKS = [block([{"stimulus": 0.8}]), {"name": "recall", "recall": {"of": "pictures", "dimensions": ["valence"]}}]


@pytest.mark.soak
def test_recall_on_a_second_pc_joins_its_first_viewing(tmp_path, start):
    lab = make_study(tmp_path / "lab", BLOCKS, pictures=3)
    early = Study(shutil.copytree(lab.folder, tmp_path / "copied before"))
    early.roster.enrol("someone", simulated=True)  # so that this PC gives another slot, and another order
    start(lab, "--autopilot", "--blocks", "pictures").finish()
    late = Study(shutil.copytree(lab.folder, tmp_path / "copied after"))
    twin = Study(shutil.copytree(lab.folder, tmp_path / "lab twin"))
    for home, laptop in ((lab, early), (twin, late)):
        start(laptop, "--autopilot", "--blocks", "recall").finish()
        assert "Copied participant 01, session 1" in affectrig("merge", home.folder, laptop.folder)
        assert merge(home, laptop) == []
        results = score(home)
        viewings = results.trials[results.trials["block"] == "pictures"].set_index("stimulus")["trial"]
        assert results.ratings.groupby("stimulus")["trial"].first().to_dict() == viewings.to_dict()
        assert len(results.trials) == 6 and set(results.ratings["block"]) == {"pictures"}
    assert "No trial" in start(lab, "--autopilot", "--resume").finish()
    with pytest.raises(UserError, match="same trials of recall on both PCs"):
        merge(lab, late)


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ("stimulus", "the stimulus file manifests/p2.png has changed"),
        ("study", "study.yaml has changed at blocks 1 > trial 2 > seconds (it was 0.6)"),
        ("label", "the manifest row of pictures/p1 has changed"),
        ("rig", "is simulated, and this run would be real"),
    ],
)
def test_a_change_between_runs_is_refused_with_its_cause(tmp_path, start, change, told):
    study = make_study(tmp_path)
    list(simulate(study, 1))
    if change == "stimulus":
        picture(tmp_path / "manifests" / "p2.png", "red")
    elif change != "rig":
        path, old, new = {"study": ("study.yaml", "0.6", "0.7"), "label": ("manifests/pictures.csv", "positive", "x")}[
            change
        ]
        (tmp_path / path).write_text((tmp_path / path).read_text().replace(old, new))
    options = ["--resume"] if change == "rig" else ["--resume", "--autopilot"]
    assert told in start(study, *options, participant="sim01").finish(1)
    assert len(study.sessions()[0].runs()) == 1


def test_an_edited_protocol_is_named_before_the_start_and_so_is_a_lost_last_run(tmp_path, start):
    blocks = [block([{"stimulus": 0.3}]), {"name": "later", "instructions": "Rest.", "trial": [{"rest": 0.3}]}]
    study = make_study(tmp_path, blocks, pictures=1, scoring={"analyses": []})
    for name in ("pictures", "later"):
        run = start(study, "--blocks", name)
        run.answer("instructions_on", "key", "space")
        run.finish(seconds=60)
    lost = study.session("01").runs()[-1]
    shutil.rmtree(lost.folder)
    with pytest.raises(UserError, match=f"The run {lost.name} of participant 01, session 1 is missing"):
        check_study(study)
    assert lost.name in " ".join(score(study).left_out["reason"])

    study = make_study(tmp_path, [block([{"stimulus": 0.4}]), blocks[1]], pictures=1)
    waiting = start(study, participant="02", terminal=True)
    waiting.says("Press y.")
    told = " ".join(waiting.output.split())
    assert not waiting.journal("trial_start")
    assert "This is another protocol than that of participant 01" in told and "seconds (it was 0.3)" in told


def test_a_block_that_this_visit_lacks_is_refused_and_does_not_use_up_the_id(tmp_path, start):
    study = make_study(tmp_path, [block(), {"name": "late", "when": {"session": 2}, "trial": [{"rest": 1}]}])
    told = " ".join(start(study, "--autopilot", "--blocks", "late").finish(1).split())
    assert "has no block 'late'" in told and "Choose among pictures" in told
    assert not study.sessions() and not study.roster.read()


def test_one_vendor_file_over_a_resumed_session_is_aligned_by_the_bytes_on_the_port(tmp_path, start, port):
    rig = {"devices": {"fnirs": {"kind": "fnirs", "file": "cobi"}}, "triggers": [{"serial": port.path}]}
    study = make_study(tmp_path / "study", rig=rig, pictures=6)
    first = start(study, "--autopilot")
    first.event("stimulus_on/pictures/3")
    first.kill_all()
    first.finish(None)
    assert "'affectrig import' it" in start(study, "--autopilot", "--resume").finish()
    port.unplug()
    began = port.received[0][0] - 12.5
    path = vendor.write_cobi(tmp_path / "a.nir", port.received, began, port.received[-1][0] + 5)
    told = affectrig("import", study.folder, "-p", "01", path)
    assert [told.count(f"are run {run.name}") for run in study.session("01").runs()] == [1, 1]
    for run in study.session("01").runs():
        times = run.recordings()["fnirs"].times - began
        assert np.abs(times[:, None] - read(path)[0].times).min(axis=1).max() < 0.01 and len(times) > 20
