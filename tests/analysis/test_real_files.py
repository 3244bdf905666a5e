"""A file's own times, units, marks and codes reach the results, and an option never silently replaces them."""

import shutil

import mne
import numpy as np
import pytest

from affectrig import Session, UserError, read
from tests.lab import FAULTS, needs_faults
from tests.lab.importing import imported_study, scored
from tests.lab.studies import write

pytestmark = needs_faults


def skin_responses(tmp_path, folder, name, **options):
    study = imported_study(tmp_path / name, baseline=4)
    results, _ = scored(study, FAULTS / folder / name, events=FAULTS / folder / "events.csv", **options)
    return results.features["eda"]["skin_conductance_change"].dropna()


def hbo(tmp_path, folder, name, **options):
    study = imported_study(tmp_path / name, baseline=5)
    results, _ = scored(study, FAULTS / folder / name, codes=FAULTS / folder / "codes.csv", **options)
    return results.features["fnirs"].filter(like="hbo_mean").mean(axis=1).dropna()


@pytest.mark.parametrize("name", ["from_0.snirf", "from_15.snirf", "pause_10s.snirf"])
def test_snirf_keeps_its_time_vector(tmp_path, name):
    found = hbo(tmp_path, "snirf-late-start", name)
    assert found.tolist() == pytest.approx([0.73, 0.75, 0.76, 0.76, 0.78], abs=0.04 if "pause" in name else 0.01)
    assert len(read(FAULTS / "snirf-late-start" / name)[0].segments) == 1 + ("pause" in name)


def test_haemoglobin_needs_its_unit_and_a_plausible_one(tmp_path):
    with pytest.raises(UserError, match=r"is not stated\. Give --unit uM"):
        hbo(tmp_path, "snirf-micromolar", "hb.snirf")
    with pytest.raises(UserError, match="implausible"):
        hbo(tmp_path, "snirf-micromolar", "hb.snirf", unit="M")
    assert hbo(tmp_path, "snirf-micromolar", "hb.snirf", unit="uM").between(0.72, 0.79).tolist() == [True] * 5


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"unit": "od"}, "applies to none"),
        ({"unit": "mV"}, "applies to none"),
        ({"gain": 1000}, "--gain is for voltages"),
        ({"rate": 10}, "gives 5 Hz, and --rate says 10"),
        ({"spacing_mm": 3}, "implausible geometry"),
    ],
)
def test_an_option_that_cannot_take_effect_is_refused(tmp_path, options, cause):
    with pytest.raises(UserError, match=cause):
        hbo(tmp_path, "snirf-late-start", "from_0.snirf", **options)


@pytest.mark.parametrize("name", ["control.csv", "one_step_back.csv", "shimmer.csv", "date_times.csv"])
@pytest.mark.parametrize("options", [{}, {"rate": 32, "kind": "eda", "unit": "uS"}], ids=["as saved", "with a rate"])
def test_a_tables_timestamps_keep_its_dropout_open(tmp_path, name, options):
    found = skin_responses(tmp_path, "rate-hides-dropout", name, **options)
    assert len(found) == 3 and found.mean() == pytest.approx(0.578, abs=0.005)


def test_an_empatica_file_states_its_start_and_rate(tmp_path):
    (recording,) = read(FAULTS / "empatica-e4" / "EDA.csv")
    assert (len(recording.times), recording.rate) == (280, 4)
    control = skin_responses(tmp_path, "empatica-e4", "control.csv", rate=4, kind="eda", unit="uS")
    assert skin_responses(tmp_path, "empatica-e4", "EDA.csv").tolist() == control.tolist()
    assert control.mean() == pytest.approx(0.578, abs=0.005)


def test_an_empatica_files_button_presses_are_its_events(tmp_path):
    shutil.copyfile(FAULTS / "empatica-e4" / "EDA.csv", tmp_path / "EDA.csv")
    write(tmp_path / "tags.csv", "1700000010.50\n1700000030.00")
    assert [tuple(event) for event in read(tmp_path / "EDA.csv").events] == [(10.5, "tag"), (30, "tag")]


def test_skin_conductance_keeps_its_unit_and_counts_are_refused(tmp_path):
    assert skin_responses(tmp_path, "eda-units", "us.edf").mean() == pytest.approx(0.58, abs=0.01)
    with pytest.raises(UserError, match="is not stated"):
        skin_responses(tmp_path, "eda-units", "counts.csv", kind="eda")
    with pytest.raises(UserError, match="implausible amplitude: taken as uS, its skin conductance"):
        skin_responses(tmp_path, "eda-units", "counts.csv", kind="eda", unit="uS")


@pytest.mark.parametrize("channels", ["", "Marker0=codes:trigger"])
def test_muse_lsls_marker_column_gives_its_codes(tmp_path, channels):
    folder = FAULTS / "marker0"
    results, _ = scored(imported_study(tmp_path), folder / "muse.csv", codes=folder / "codes.csv", channels=channels)
    assert results.trials["label"].value_counts().to_dict() == {"house": 4, "face": 4}


def test_any_column_that_is_declared_a_trigger_gives_its_codes(tmp_path):
    folder = FAULTS / "marker0"
    path = write(tmp_path / "own.csv", (folder / "muse.csv").read_text().replace("Marker0", "picture").strip())
    results, _ = scored(imported_study(tmp_path), path, codes=folder / "codes.csv", channels="picture=:trigger")
    assert len(results.trials) == 8


def test_a_files_bad_channel_and_bad_segment_are_left_out(tmp_path):
    folder, window = FAULTS / "marked-bad", {"window": [0, 1], "baseline": [-0.2, 0], "blocks": "imported"}
    study = imported_study(tmp_path, baseline=2, measures={name: {"channels": name} | window for name in ("F3", "F4")})
    results, told = scored(study, folder / "marked_raw.fif", events=folder / "events.csv")
    bands, reasons = results.features["eeg"], results.left_out.groupby("what")["reason"].first()
    assert bands["F4_alpha"].isna().all() and bands["F3_alpha"].isna().tolist() == [False, True, False]
    assert results.data["F4"].isna().all() and results.data["F3"].isna().tolist() == [False, True, False]
    assert "marks it as bad" in reasons["EEG channel F4"] and "BAD_talking" in reasons["EEG"] and "F4 cannot" in told
    epochs = study.session("01").epochs()
    assert epochs.info["bads"] == ["F4"] and epochs.selection.tolist() == [0, 2]
    assert epochs.get_montage().ch_names == ["F3", "F4", "P3", "P4"]
    raw = study.session("01").runs()[0].recordings()[0].to_mne()
    assert [(a["onset"], a["duration"]) for a in raw.annotations if a["description"] == "BAD_talking"] == [(28, 9)]


@pytest.mark.parametrize("key", ["EXG1-EXG2", "1-2"])
def test_two_electrodes_make_one_bipolar_muscle(tmp_path, key):
    folder = FAULTS / "biosemi-emg"
    study = imported_study(tmp_path, baseline=2)
    results, _ = scored(
        study, folder / "exg.bdf", events=folder / "events.csv", kind="emg", channels=f"{key}=corrugator"
    )
    assert results.emg["corrugator_change_uv"].tolist() == pytest.approx([3.26, 3.40], abs=0.02)
    assert results.emg["corrugator_log_ratio"].tolist() == pytest.approx([0.67, 0.71], abs=0.01)
    assert not results.emg.filter(like="EXG").size


def test_a_marker_that_outlasts_a_whole_file_is_no_damage():
    contents = read(FAULTS / "whole-file-called-damaged" / "whole.vhdr")
    assert not contents.notes and len(contents.events) == 1


def test_the_row_of_zeros_in_openbcis_samples_is_no_sample():
    (recording,) = read(FAULTS / "openbci-zero-row" / "recording.txt")
    assert (len(recording.times), len(recording.segments), recording.samples[0, 0]) == (500, 1, 2001.26)


def test_fnirs_reaches_mne_as_fnirs():
    path = FAULTS / "snirf-late-start" / "from_0.snirf"
    ours, theirs = (
        mne.preprocessing.nirs.beer_lambert_law(mne.preprocessing.nirs.optical_density(raw))
        for raw in (read(path)[0].to_mne(), mne.io.read_raw_snirf(path, verbose="error"))
    )
    np.testing.assert_allclose(ours.get_data(), theirs.get_data(), atol=1e-12)


def test_a_study_is_no_session(tmp_path):
    with pytest.raises(UserError, match="no session's folder"):
        Session(tmp_path / "a-study")


def test_a_setting_for_a_signal_that_the_study_lacks_is_named(tmp_path):
    measures = {"late": {"channels": "S1_D1 hbo", "blocks": "nowhere"}}
    settings = {"reference": "average", "emg_artifacts": "keep", "spacing_mm": 25, "path_factor": 5}
    study = imported_study(tmp_path, baseline=5, measures=measures, **settings)
    folder = FAULTS / "snirf-late-start"
    results, _ = scored(study, folder / "from_0.snirf", codes=folder / "codes.csv")
    unused = [note.partition(" had no effect")[0] for note in results.notes if "had no effect" in note]
    assert unused == [
        "scoring.reference",
        "scoring.emg_artifacts",
        "scoring.spacing_mm",
        "'nowhere' in the blocks of the measure late",
    ]
