"""Merging two copies of a study, also after IDs or imports were corrected or someone has withdrawn."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest

from affectrig import Study, UserError
from affectrig.people.merge import merge
from affectrig.people.relabelling import relabel
from affectrig.people.withdrawal import withdraw
from affectrig_analysis import score
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_experiment.simulation.sessions import simulate
from tests.lab.importing import imported_study
from tests.lab.studies import block, make_study, seal_again, write


def run_only(study, name):
    """Adds a person who has done one of the two blocks."""
    (session,) = simulate(study, 1)
    run = session.runs()[0]
    write(run.journal_path, "\n".join(json.dumps(line) for line in run.entries() if line.get("block", name) == name))
    seal_again(run.folder)
    return session


@pytest.fixture
def two_pcs(tmp_path):
    """The second ran its block without having seen the first's. The ID turned out to be wrong."""
    ours, theirs = (make_study(tmp_path / pc, [block(), block() | {"name": "later"}]) for pc in "ab")
    run_only(ours, "pictures")
    run_only(theirs, "later")
    merge(ours, theirs)
    relabel(ours, "sim01", "17")
    return ours, theirs


def test_a_relabelled_persons_run_does_not_join_the_one_who_now_has_that_id(two_pcs):
    ours, theirs = two_pcs
    other = run_only(ours, "pictures")
    assert other.participant == "sim01" and merge(ours, theirs) == [] and len(other.runs()) == 1


def test_a_relabelled_persons_run_does_not_come_back_after_they_withdraw(two_pcs):
    ours, theirs = two_pcs
    withdraw(ours, "17", (), True)
    assert "has withdrawn, and is not copied" in merge(ours, theirs)[0] and not ours.sessions()


def test_swapped_ids_do_not_make_the_wrong_person_withdraw(tmp_path):
    ours = make_study(tmp_path / "a")
    list(simulate(ours, 2))
    theirs = Study(shutil.copytree(ours.folder, tmp_path / "b"))
    for wrong, right in (("sim01", "spare"), ("sim02", "sim01"), ("spare", "sim02")):
        relabel(ours, wrong, right)
    withdraw(ours, "sim01", (), True)
    (told,) = merge(ours, theirs)
    assert told.startswith("Note: sim02 has withdrawn")


def test_video_of_someone_who_refused_it_here_is_pointed_out(tmp_path):
    ours, theirs = (make_study(tmp_path / pc) for pc in "ab")
    write(next(simulate(theirs, 1)).runs()[0].folder / "camera.mkv", "a face")
    write(ours.roster.path, "participant,consent_face\nsim01,no")
    assert "has not agreed to face video" in merge(ours, theirs)[-1]


@pytest.mark.parametrize("on_each_pc", [False, True], ids=["copied", "imported on each PC"])
def test_an_import_that_was_corrected_on_the_other_pc_is_carried_over(tmp_path, on_each_pc):
    time = np.arange(20_000) / 1000
    noise = np.random.default_rng(1).normal(0, 10, (2, len(time)))
    frowning = noise[0] * np.where((time > 10) & (time < 15), 3, 1)
    pd.DataFrame({"time": time, "A": frowning, "B": noise[1]}).to_csv(tmp_path / "emg.csv", index=False)
    events = write(tmp_path / "events.csv", "onset,duration,stimulus\n10,5,snake")

    def import_as(study, channels):
        options = ImportOptions(kind="emg", unit="uV", channels=channels, events=events)
        import_file(study, "01", tmp_path / "emg.csv", options)

    ours, theirs = (imported_study(tmp_path / pc) for pc in "ab")
    import_as(theirs, "A=zygomaticus,B=corrugator")
    if on_each_pc:
        import_as(ours, "A=zygomaticus,B=corrugator")
    else:
        merge(ours, theirs)
    import_as(theirs, "A=corrugator,B=zygomaticus")
    assert "a corrected import" in "\n".join(merge(ours, theirs))
    assert merge(ours, theirs) == [] and merge(theirs, ours) == []
    (row,) = score(ours, jobs=1).emg.itertuples()
    assert (row.corrugator_log_ratio, row.zygomaticus_log_ratio) == pytest.approx((np.log(3), 0), abs=0.1)


def test_merging_brings_in_new_people_or_nothing_at_all(tmp_path):
    ours, theirs, empty = (make_study(tmp_path / name) for name in ("ours", "theirs", "empty"))
    list(simulate(ours, 1))
    list(simulate(theirs, 2))
    with pytest.raises(UserError, match="two people may share this ID"):
        merge(ours, theirs)
    assert len(ours.sessions()) == 1
    assert len(merge(empty, theirs)) == 2
    assert score(empty).trials.equals(score(theirs).trials) and empty.roster.read() == theirs.roster.read()
