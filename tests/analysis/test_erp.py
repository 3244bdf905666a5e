"""Event-related potentials: ocular correction, interpolation, the average's statistics, and epochs cleaned in MNE."""

import shutil
from dataclasses import replace

import mne
import numpy as np
import pandas as pd
import pytest
from scipy import ndimage, signal

from affectrig import Study, UserError
from affectrig.people.merge import merge
from affectrig_analysis import score
from affectrig_analysis.features.measures.scoring import score_measures
from affectrig_analysis.features.modalities import eeg_cleaning
from affectrig_signals.eeg import spatial
from affectrig_signals.waveforms import waveform_statistic
from tests.lab import needs_data, planted
from tests.lab.eeg import EPOC, eye_state, gameemo
from tests.lab.scoring import features, reasons, recording_of, score_recording
from tests.lab.studies import affectrig, write

LPP = {"band": [0.1, 30], "window": [0.4, 1], "baseline": [-0.2, 0], "blocks": ["b", "imported"]}
CAP = mne.channels.make_standard_montage("biosemi32")


def measured(recording, onsets, **measures):
    results = score_recording(score_measures, recording, onsets, 1.2, baseline=0.5, measures=measures)
    return features(results, "measures").astype(float), results


def real_blinks():
    """Segments of 0.6 s around the blinks in another person's recording, tapered to zero."""
    values = eye_state()
    frontal = ndimage.uniform_filter1d(values[:, [0, 13]].mean(axis=1), 5)
    peaks = signal.find_peaks(frontal - ndimage.median_filter(frontal, 129), 50, distance=64, width=(4, 45))[0]
    cuts = [values[peak - 38 : peak + 39] for peak in peaks]
    cuts = [(cut - np.linspace(cut[0], cut[-1], 77)) * signal.windows.tukey(77)[:, None] for cut in cuts]
    return [cut for cut in cuts if np.abs(cut).max() < 350 and np.abs(cut[:, 5:9]).max() < 50]


@needs_data
@pytest.mark.parametrize(("name", "channels"), [("G2", ["P7", "O1", "O2", "P8"]), ("G3", ["F3", "F4", "FC5", "FC6"])])
def test_a_planted_potential_comes_back_from_real_eeg_with_real_blinks(name, channels):
    """The recording's own difference between the two sets of trials is chance, and is subtracted."""
    background, blinks, onsets = gameemo(name), real_blinks(), np.arange(3.0, 295, 2)
    potential = 5 * np.outer(signal.windows.tukey(103, 0.25), np.isin(EPOC, channels))
    lpp, errors, kept = LPP | {"channels": channels}, [], []
    plain = lpp | {"ocular": "none", "reject": 1e4}
    chance = measured(recording_of(background, EPOC, 128, "eeg", "uV"), onsets, m=plain)[0]["m"]
    for rng in map(np.random.default_rng, range(6)):
        is_second, values = rng.permutation(len(onsets)) % 2 == 1, background.copy()
        for start, second in zip((128 * onsets).astype(int), is_second, strict=True):
            values[start + 38 : start + 141] += second * potential
            if rng.random() < (0.35 if second else 0.1):
                values[(first := start + rng.integers(30, 80)) : first + 77] += blinks[rng.integers(len(blinks))]
        found, results = measured(recording_of(values, EPOC, 128, "eeg", "uV"), onsets, corrected=lpp, plain=plain)
        change = found.sub(chance, axis=0)
        errors.append(change[is_second].mean() - change[~is_second].mean() - 5)
        kept.append(found["corrected"].notna().mean())
    corrected, plain = np.abs(np.mean(errors, axis=0))
    assert corrected < 0.5 < plain and min(kept) >= 0.9 and "corrected by ICA" in results.methods[0]


def cap(seconds, rate, seed=0, blinks=False):
    """Smooth fields over 32 electrodes, from 12 sources, each electrode with an offset and a little noise."""
    rng, places = np.random.default_rng(seed), np.array(list(CAP.get_positions()["ch_pos"].values()))
    fields = np.exp(-np.sum((places - places[rng.choice(32, 12, False), None]) ** 2, axis=2) / 0.08**2)
    values = signal.lfilter([1], [1, -0.95], rng.laplace(0, 1, (seconds * rate, 12)), axis=0) @ fields
    for start in np.random.default_rng(seed).choice((seconds - 1) * rate, seconds // 3) if blinks else ():
        field = np.exp(-np.sum((places - (0, 0.11, -0.02)) ** 2, axis=1) / 0.1**2)
        values[start : start + rate // 3] += 250 * np.outer(np.hanning(rate // 3), field)
    return values + rng.normal(0, 0.3, values.shape) + rng.normal(0, 300, 32)


def as_raw(values, rate):
    info = mne.create_info(CAP.ch_names, rate, "eeg")
    return mne.io.RawArray(values.T * 1e-6, info, verbose="error").set_montage("colin27_1005")


def mne_lpp(raw, onsets, picks):
    events = np.column_stack([(onsets * raw.info["sfreq"]).astype(int), 0 * onsets, 1 + 0 * onsets]).astype(int)
    epochs = mne.Epochs(raw.filter(0.1, 30, verbose="error"), events, None, -0.2, 1, verbose="error")
    return epochs.get_data(picks, units="uV", tmin=0.4, verbose="error").mean(axis=(1, 2))


@pytest.mark.parametrize("rate", [250, 1000, 2048])
def test_correction_is_as_good_as_mnes_ica_under_another_reference_than_it_was_fitted_on(rate):
    values, onsets = cap(150, rate, blinks=True), np.arange(20.0, 130, 2)
    raw = as_raw(values, rate).resample(250, verbose="error").set_eeg_reference(["P7", "P8"], verbose="error")
    ica = mne.preprocessing.ICA(13, method="picard", random_state=0, verbose="error")
    ica.fit(raw.copy().filter(1, 45, verbose="error"), verbose="error")
    worst = np.abs(ica.get_components()[0] / np.linalg.norm(ica.get_components(), axis=0) ** 0.5).argmax()
    expected = mne_lpp(ica.apply(raw.copy(), exclude=[worst], verbose="error"), onsets, ["Fz", "Cz"])
    lpp = LPP | {"channels": ["Fz", "Cz"], "reference": ["P7", "P8"]}
    found = measured(recording_of(values, CAP.ch_names, rate, "eeg", "uV"), onsets, m=lpp)[0]["m"]
    without_blinks = as_raw(cap(150, rate), rate).set_eeg_reference(["P7", "P8"], verbose="error")
    truth, uncorrected = (mne_lpp(each, onsets, ["Fz", "Cz"]) for each in (without_blinks, raw))
    errors = [np.std(values - truth) for values in (found.to_numpy(), expected, uncorrected)]
    assert errors[0] < 1.5 * errors[1] + 0.1 and errors[0] < 0.1 * errors[2]


@pytest.mark.parametrize("fault", ["noisy", "marked"])
def test_a_bad_channel_is_interpolated_as_by_mne_and_named(fault):
    values, onsets, cz = cap(100, 250), np.arange(20.0, 80, 2), CAP.ch_names.index("Cz")
    values[:, cz] += np.random.default_rng(1).normal(0, 80 if fault == "noisy" else 5, len(values))
    recording = recording_of(values, CAP.ch_names, 250, "eeg", "uV")
    recording.channels[cz] = replace(recording.channels[cz], marked_bad=fault == "marked")
    found, results = measured(recording, onsets, m=LPP | {"channels": ["Cz", "Pz"], "ocular": "reject"})
    raw = as_raw(values, 250)
    raw.info["bads"] = ["Cz"]
    expected = mne_lpp(raw.interpolate_bads(verbose="error"), onsets, ["Cz", "Pz"])
    assert found["m"].tolist() == pytest.approx(expected, abs=0.25)
    assert "interpolated" in reasons(results)["Cz in m", None] and "spherical splines" in results.methods[0]


def test_a_pop_in_one_electrode_does_not_drift_into_others_through_the_average_reference():
    values, onsets = cap(120, 1000), np.array([50.0, 54, 57, 63, 66, 70])
    lpp, popped = LPP | {"channels": "Pz", "reference": "average", "ocular": "none"}, values.copy()
    popped[60_000:, 3] += 6000
    popped[80_000, 5] = np.nan
    clean, found = (
        measured(recording_of(x, CAP.ch_names, 1000, "eeg", "uV"), onsets, m=lpp)[0] for x in (values, popped)
    )
    assert found["m"].tolist() == pytest.approx(clean["m"], abs=0.2)


def few_electrodes_with_eog():
    """Five unreferenced electrodes with a bipolar EOG, and MNE's values for the same EEG without its blinks."""
    names, onsets = ["Fz", "Cz", "Pz", "P7", "P8"], np.arange(20.0, 130, 2)
    clean, columns = cap(150, 250), [CAP.ch_names.index(name) for name in names]
    pulses = np.zeros(len(clean))
    for start in range(300, len(clean) - 100, 777):
        pulses[start : start + 80] = 300 * np.hanning(80)
    values = clean[:, columns] + np.outer(pulses, [0.4, 0.2, 0.1, 0.02, 0.02])
    eog = pulses + np.random.default_rng(1).normal(0, 1, len(clean))
    recording = recording_of(np.column_stack([values, eog]), [*names, "VEOG"], 250, "eeg", "uV", unreferenced=True)
    recording.channels[-1] = replace(recording.channels[-1], kind="eog", unreferenced=False)
    truth = mne_lpp(as_raw(clean, 250).set_eeg_reference(["P7", "P8"], verbose="error"), onsets, ["Fz"])
    return recording, onsets, truth


def test_the_eog_corrects_eeg_that_only_the_measure_gives_a_reference():
    recording, onsets, truth = few_electrodes_with_eog()
    found, results = measured(recording, onsets, m=LPP | {"channels": "Fz", "reference": ["P7", "P8"]})
    assert found["m"].tolist() == pytest.approx(truth, abs=0.7) and "corrected by regression" in results.methods[0]


def test_a_trial_has_no_value_while_the_channel_that_corrects_it_has_a_fault():
    recording, onsets, truth = few_electrodes_with_eog()
    recording.samples[100 * 250 :, -1] = 0
    found, results = measured(recording, onsets, m=LPP | {"channels": "Fz", "reference": ["P7", "P8"]})
    assert found["m"].tolist() == pytest.approx(np.where(onsets < 100, truth, np.nan), abs=0.7, nan_ok=True)
    assert set(reasons(results).values()) == {"in VEOG, the signal is flat"}


def test_a_bad_reference_and_a_fault_beside_an_interpolated_channel_are_named():
    values, onsets, column = cap(100, 250), np.arange(20.0, 80, 2), CAP.ch_names.index
    values[:, column("P7")] += np.random.default_rng(1).normal(0, 80, len(values))
    values[:, column("Cz")], values[70 * 250 :, column("FC1")] = 0, np.nan
    lpp = LPP | {"channels": "Cz", "reference": ["P7", "P8"], "ocular": "none", "reject": 1000}
    found, results = measured(recording_of(values, CAP.ch_names, 250, "eeg", "uV"), onsets, m=lpp)
    assert found["m"].isna().tolist() == (onsets >= 70).tolist() and "FC1" in reasons(results)["m", 29]
    assert results.notes == ["The measure m uses P7 as it is, although it is over 4 times as noisy as the others."]


def test_the_area_latency_of_a_triangle():
    times = np.arange(0.002, 1, 0.004)
    latencies = waveform_statistic(times, np.array([times, -times, 1 - times]), "latency")
    assert latencies.tolist() == pytest.approx([0.5**0.5, np.nan, 1 - 0.5**0.5], abs=1e-4, nan_ok=True)
    assert waveform_statistic(times, -times, "latency", is_negative=True) == pytest.approx(0.5**0.5, abs=1e-4)


ONSETS = np.arange(6.0, 246, 2)


@pytest.fixture(scope="module")
def oddball_folder(tmp_path_factory):
    """A study whose `rare` trials have a peak of 8 µV at 0.45 s, and whose `often` trials a trough of 4 µV."""
    folder = tmp_path_factory.mktemp("oddball")
    values, is_rare = cap(250, 250, blinks=True), np.arange(len(ONSETS)) % 2 == 0
    for onset, rare in zip(ONSETS, is_rare, strict=True):
        wave = np.exp(-(((np.arange(250) / 250 - 0.45) / 0.08) ** 2))
        values[round(onset * 250) :][:250, CAP.ch_names.index("Pz")] += (8 if rare else -4) * wave
    as_raw(values, 250).save(folder / "eeg_raw.fif", verbose="error")
    events = pd.DataFrame({"onset": ONSETS, "duration": 1, "label": np.where(is_rare, "rare", "often")})
    events.assign(stimulus=events["label"] + events.index.astype(str)).to_csv(folder / "events.csv", index=False)
    study = planted.imported_study(folder / "study")
    affectrig("import", study.folder, "-p", "01", folder / "eeg_raw.fif", "--events", folder / "events.csv")
    return folder


@pytest.fixture
def oddball(oddball_folder, tmp_path):
    """A copy of the study for one test, with the imported files beside it."""
    shutil.copytree(oddball_folder, tmp_path, dirs_exist_ok=True)
    return Study(tmp_path / "study")


def scored(study, **measures):
    return score(planted.imported_study(study.folder, analyses=[], measures=measures), jobs=1)


P3 = {"channels": "Pz", "window": [0.25, 0.65], "baseline": [-0.2, 0]}


def test_peaks_and_latencies_are_those_of_the_average_and_come_with_their_precision(oddball):
    p3 = P3 | {"band": [0.1, 20]}
    statistics = {name: p3 | {"statistic": name} for name in ("mean", "peak", "minimum", "latency")}
    results = scored(oddball, **statistics)
    averages = results.averages.set_index(["measure", "label"])
    assert averages.loc[("peak", "rare"), "value"] == pytest.approx(8, abs=1.5)
    assert averages.loc[("minimum", "often"), "value"] == pytest.approx(-4, abs=1.5)
    assert averages.loc[("latency", "rare"), "value"] == pytest.approx(0.45, abs=0.02)
    assert results.data.query("label == 'rare'")["peak"].mean() > averages.loc[("peak", "rare"), "value"] + 2
    rare = results.data.query("label == 'rare'")["mean"]
    assert averages.loc[("mean", "rare"), ["value", "trials", "sme"]].tolist() == pytest.approx(
        [rare.mean(), 60, rare.sem()]
    )
    assert 0.5 < averages.loc[("peak", "rare"), "sme"] / rare.sem() < 3
    assert results.statistics["measure-peak-means"]["mean"].iloc[1] == averages.loc[("peak", "rare"), "value"]


def test_another_window_or_an_exclusion_cleans_nothing_again_and_changes_no_other_trial(oddball, monkeypatch):
    p3 = P3 | {"band": [0.1, 20]}
    first = scored(oddball, m=p3, early=p3 | {"window": [0.1, 0.2]})
    with monkeypatch.context() as patch:
        patch.delattr(eeg_cleaning, "preprocess")
        patch.delattr(spatial, "filter_eeg")
        write(oddball.folder / "exclusions.csv", "participant,trial,reason\n01,1,sneezed\n")
        again = scored(oddball, m=p3 | {"window": [0.1, 0.2]})
    assert again.data["m"][1:].tolist() == first.data["early"][1:].tolist() and np.isnan(again.data["m"][0])
    assert again.features["eeg"].equals(first.features["eeg"][1:].reset_index(drop=True))


def test_epochs_that_were_cleaned_in_mne_come_back_in(oddball, tmp_path):
    session, p3 = oddball.session("01"), P3 | {"epochs": "cleaned"}
    assert "no cleaned epochs" in scored(oddball, m=p3).notes[0]
    epochs = session.epochs(band=(0.1, 20)).set_eeg_reference(verbose="error").drop([2, 5], verbose="error")
    epochs.decimate(2, verbose="error").save(file := tmp_path / "mine-epo.fif", verbose="error")
    assert "118 cleaned epochs" in affectrig("import", oddball.folder, "-p", "01", file)
    results = scored(oddball, m=p3, late=p3 | {"window": [1, 2]})
    pz, times = epochs.get_data("Pz", units="uV")[:, 0], epochs.times
    expected = pz[:, (times >= 0.25) & (times < 0.65)].mean(axis=1) - pz[:, times < 0].mean(axis=1)
    assert results.data["m"].dropna().tolist() == pytest.approx(expected, abs=1e-3)
    assert results.data["missing"][2].startswith("m: its epoch was dropped") and results.data["late"].isna().all()
    assert "cleaned in MNE-Python" in results.report.read_text(encoding="utf-8")

    session.import_epochs(epochs[:10])
    merge(other := planted.imported_study(tmp_path / "other"), oddball)
    assert scored(other, m=p3).data["m"].count() == 10
    for column, value, told in (("participant", "02", "participant 02"), ("onset", 1.0, "at that time")):
        wrong = epochs.copy()
        wrong.metadata = epochs.metadata.assign(**{column: value})
        with pytest.raises(UserError, match=told):
            session.import_epochs(wrong)
    epochs.metadata = None
    with pytest.raises(UserError, match="which trials"):
        session.import_epochs(epochs)


def test_cleaned_epochs_outlast_an_exclusion_but_not_a_correction_of_the_recording(oddball, tmp_path):
    session, p3 = oddball.session("01"), P3 | {"epochs": "cleaned"}
    session.import_epochs(before := session.epochs().pick(["Pz", "Cz"]))
    write(oddball.folder / "exclusions.csv", "participant,channel,reason\n01,Cz,came loose\n")
    first = scored(oddball, m=p3).data["m"]
    options = ["--events", tmp_path / "events.csv", "--gain", "2"]
    affectrig("import", oddball.folder, "-p", "01", tmp_path / "eeg_raw.fif", *options)
    session.import_epochs(before)
    stale = scored(oddball, m=p3).data
    assert first.notna().all() and stale["m"].isna().all() and "make them again" in stale["missing"][0]
    session.import_epochs(session.epochs())
    assert scored(oddball, m=p3).data["m"].tolist() == pytest.approx(first / 2, abs=1e-3)
