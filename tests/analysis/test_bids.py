"""The official BIDS validator passes the export, and MNE-BIDS reads it back."""

import gzip
import json
import os
import platform
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

from affectrig import Recording, Study, UserError
from affectrig.data.channels import Channel
from affectrig.people.identifying import VIDEO
from affectrig.store.channel_correction import correct
from affectrig_analysis.bids.dataset import export_bids
from affectrig_analysis.bids.nirs import write_nirs
from affectrig_analysis.bids.recordings import grids
from affectrig_analysis.bids.session_files import Disclosure
from affectrig_analysis.importing.importer import import_file
from affectrig_analysis.importing.options import ImportOptions
from affectrig_experiment.protocols import init_study
from tests.lab import DATA, needs_data, vendor
from tests.lab.studies import block, make_study, simulated_devices, write

TRIAL = [
    {"baseline": 2},
    {"stimulus": {"seconds": 3, "rate": "valence"}},
    {"question": {"name": "content", "text": "?"}},
    "affect_grid",
]


def validate(folder):
    if sys.platform == "win32" and "WINEPREFIX" in os.environ:
        return  # the validator's JavaScript engine crashes under Wine, where the other checks still run
    command = [sys.executable, "-c", "from bids_validator_deno import cli; exit(cli())", folder, "--format", "json"]
    done = subprocess.run(command, capture_output=True, encoding="utf-8")
    errors = [issue for issue in json.loads(done.stdout)["issues"]["issues"] if issue["severity"] == "error"]
    assert not errors and done.returncode == 0


def read_back(folder, datatype, **entities):
    extension = {"eeg": ".vhdr", "emg": ".bdf", "nirs": ".snirf"}[datatype]
    (path,) = mne_bids.BIDSPath(
        root=folder, datatype=datatype, suffix=datatype, extension=extension, **entities
    ).match()
    return mne_bids.read_raw_bids(path, verbose="error")


def everything_in(folder):
    files = [path for path in folder.rglob("*") if path.is_file()]
    contents = (gzip.decompress(p.read_bytes()) if p.suffix == ".gz" else p.read_bytes() for p in files)
    return b"\n".join([*contents, *(str(path.relative_to(folder)).encode() for path in files)])


@pytest.fixture(scope="module")
def exported(tmp_path_factory):
    """A simulated session, with a drifting EMG file that has a gap, and a COBI file."""
    folder = tmp_path_factory.mktemp("bids")
    rig = {
        "devices": {
            "body": {"kind": "emg", "file": "labchart", "channels": {1: "frontalis"}, "reference": "forehead"},
            "cobi": {"kind": "fnirs", "file": "cobi"},
        }
    }
    study = make_study(folder / "study", [block(TRIAL)], rig, pictures=12, name="Żółć & films")
    (study.folder / "rig.yaml").rename(folder / "rig.yaml")  # without a rig, the usual devices are simulated
    (session,) = vendor.simulate_seeded(study, 1)
    (folder / "rig.yaml").rename(study.folder / "rig.yaml")
    study.roster.set_cells(session.participant, {"real_name": "Jan Kowalski", "age": "30"})
    markers = vendor.sent_markers(session)
    start, end = markers[0, 0] - 3, markers[-1, 0] + 3
    blocks = [
        vendor.recording(markers, a, b, 500, 500, "status") for a, b in ((start, start + 100), (start + 105, end))
    ]
    import_file(
        study, "sim01", vendor.write_labchart(folder / "Jan Kowalski.txt", blocks, 500), ImportOptions(device="body")
    )
    import_file(study, "sim01", vendor.write_cobi(folder / "a.nir", markers, start, end), ImportOptions())
    (session.runs()[0].folder / "camera.mkv").write_bytes(b"a face")
    export_bids(study, folder / "out")
    return study, folder / "out"


def test_the_validator_finds_no_error_and_no_placeholder_or_private_thing_remains(exported):
    _, out = exported
    validate(out)
    held = everything_in(out)
    today = datetime.now(UTC)
    dates = [today.strftime(style) for style in ("%Y-%m-%d", "%Y%m%d", "%d.%m.%y")]
    for private in (
        "Kowalski",
        "simulated answer",
        "a face",
        ".png",
        *dates,
        *([platform.node()] if len(platform.node()) > 5 else []),
    ):
        assert private.encode() not in held, private
    assert not any(word in held.lower() for word in (b"todo", b"placeholder", b"unspecified", b"fill in"))
    assert "age" not in pd.read_csv(out / "participants.tsv", sep="\t")
    assert "SIMULATED" in (out / "README").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("device", "datatype", "acquisition", "scale", "step"),
    [
        ("eeg", "eeg", None, 1e6, 1e-3),
        ("emg", "emg", "emg", 1e6, 1e-3),
        ("body", "emg", "body", 1e6, 1e-3),
        ("fnirs", "nirs", "fnirs", 1, 0),
        ("cobi", "nirs", "cobi", 1, 0),
    ],
)
def test_mne_bids_reads_back_the_same_samples_and_onsets(exported, device, datatype, acquisition, scale, step):
    study, out = exported
    session = study.session("sim01")
    recording = session.runs()[0].recordings()[device]
    raw = read_back(out, datatype, acquisition=acquisition)
    rate, notes = raw.info["sfreq"], raw.annotations
    recorded = np.ones(raw.n_times, bool)
    for padding in notes[notes.description == "BAD_ACQ_SKIP"]:
        recorded[round(padding["onset"] * rate) :][: round(padding["duration"] * rate)] = False
    ours = np.column_stack([recording.channel(name) for name in raw.ch_names])
    assert np.abs(raw.get_data().T[recorded] * scale - ours).max() <= step
    assert rate == pytest.approx(recording.rate, rel=2e-6)
    shown = notes[np.isin(notes.description, ["positive", "negative"])]
    on_run_clock = np.interp(shown.onset, raw.times[recorded], recording.times)
    assert on_run_clock == pytest.approx([attempt.onset for attempt in session.attempts()], abs=0.002)


def test_answers_and_continuous_ratings_are_those_of_the_session(exported):
    study, out = exported
    attempts, beh = study.session("sim01").attempts(), out / "sub-sim01" / "ses-1" / "beh"
    events = pd.read_csv(next(beh.glob("*_events.tsv")), sep="\t").query("trial_type != 'baseline'")
    assert events["grid_valence"].tolist() == [attempt.answers["grid_valence"] for attempt in attempts]
    sidecar = json.loads(next(beh.glob("*ratings_physio.json")).read_text())
    ratings = pd.read_csv(next(beh.glob("*ratings_physio.tsv.gz")), names=sidecar["Columns"], skip_blank_lines=False)[
        "valence"
    ]
    for onset, attempt in zip(events["onset"], attempts, strict=True):
        first = round(onset * sidecar["SamplingFrequency"])
        given = np.array(attempt.ratings["valence"], dtype=float)[:, 1]
        assert ratings[first:][: len(given)].tolist() == pytest.approx(given.tolist(), nan_ok=True)


def test_private_things_are_there_when_asked_for_and_nothing_is_overwritten(exported, tmp_path):
    study = Study(shutil.copytree(exported[0].folder, tmp_path / "study"))
    export_bids(study, tmp_path / "out", Disclosure(True, True, (VIDEO,), True, ("age",)))
    validate(tmp_path / "out")
    held = everything_in(tmp_path / "out")
    assert all(text in held for text in (b"simulated answer", b"a face", b"p1.png")) and b"Kowalski" not in held
    assert pd.read_csv(tmp_path / "out" / "participants.tsv", sep="\t")["age"].tolist() == [30]
    assert pd.read_csv(next((tmp_path / "out").rglob("*_scans.tsv")), sep="\t")["acq_time"].notna().all()
    with pytest.raises(UserError, match="not an empty folder"):
        export_bids(study, tmp_path / "out")


def test_a_correction_is_applied_and_recorded(tmp_path):
    devices = simulated_devices("emg", "eda", "ecg", "fnirs")
    study = make_study(tmp_path / "study", rig={"devices": devices})
    (session,) = vendor.simulate_seeded(study, 1)
    first_input = session.runs()[0].recordings()["emg"].channel("corrugator")
    correct([session], "emg", "1=zygomaticus,2=corrugator")
    correct([session], "eda", "1=palm")
    correct([session], "fnirs", "1=S1_D9 730,2=S1_D9 ambient,3=S1_D9 850")
    out = tmp_path / "out"
    export_bids(study, out)
    validate(out)
    exported = read_back(out, "emg").get_data("zygomaticus")[0] * 1e6
    assert exported[: len(first_input)] == pytest.approx(first_input, abs=1e-3)
    swap = "channel 1 is zygomaticus (emg, uV), and was corrugator (emg, uV); channel 2 is corrugator"
    assert f"sub-sim01_ses-1_run-1, emg: {swap}" in (out / "README").read_text(encoding="utf-8")
    emg, eda, ecg = (json.loads(next(out.rglob(f"*{end}.json")).read_text()) for end in ("_emg", "eda_*", "ecg_*"))
    assert swap in emg["ChannelCorrections"] and "palm" in eda["ChannelCorrections"]
    assert "ChannelCorrections" not in ecg
    assert "S1_D9" in json.loads(next(out.rglob("*_nirs.json")).read_text())["ChannelCorrections"]
    assert read_back(out, "nirs").ch_names[0].startswith("S1_D9"), "although the detectors' numbers have a gap"


@pytest.mark.parametrize("side", [2, 7])
def test_a_schematic_probe_keeps_its_names_and_distances_when_sources_share_detectors(tmp_path, side):
    """The probe is a chessboard of sources and detectors, whose pairs are 25 to 40 mm apart."""
    rng = np.random.default_rng(0)
    optodes = dict(enumerate(np.argwhere(np.ones((side, side))), 1))
    pairs = [(s, d) for s, a in optodes.items() for d, b in optodes.items() if a.sum() % 2 and abs(a - b).sum() == 1]
    channels = [
        Channel(f"S{source}_D{detector} {nm}", "fnirs", "intensity", spacing_mm=mm)
        for (source, detector), mm in zip(pairs, rng.uniform(25, 40, len(pairs)), strict=True)
        for nm in (760, 850)
    ]
    recording = Recording(
        "nirs", np.arange(50) / 5, rng.uniform(1, 2, (50, len(channels))), channels, 5, [slice(0, 50)]
    )
    (grid,) = grids(recording, list(range(len(channels))))
    raw = mne.io.read_raw_snirf(write_nirs(tmp_path / "sub-a_task-b", grid, {}), verbose="error")
    found = dict(zip(raw.ch_names, 1000 * mne.preprocessing.nirs.source_detector_distances(raw.info), strict=True))
    assert found == pytest.approx({channel.name: channel.spacing_mm for channel in channels}, abs=0.01)


@needs_data
def test_real_imported_recordings_export_validly(tmp_path):
    init_study(tmp_path / "study", "imported")
    study, events = (
        Study(tmp_path / "study"),
        write(tmp_path / "e.csv", "onset,duration,label,day\n6,2,a,2020-08-14\n10,2,b,"),
    )
    files = {
        "P_01": ("fnirs/neuro_run06.snirf", {"spacing_mm": 20}),
        "P_02": ("formats/cobi/test1.nir", {}),
        "P_03": ("formats/emotiv/emotivpro_v2.csv", {}),
        "P_04": (
            "formats/biopac/facial_emg_export.txt",
            {"kind": "emg", "channels": "1=corrugator,2=zygomaticus,12=x:eda:uS"},
        ),
    }
    for name, (path, given) in files.items():
        import_file(study, name, DATA / path, ImportOptions(events=events, **given))
    export_bids(study, tmp_path / "out")
    validate(tmp_path / "out")
    for name, datatype in zip(files, ("nirs", "nirs", "eeg", "emg"), strict=True):
        raw = read_back(tmp_path / "out", datatype, subject=name.replace("_", ""))
        assert raw.annotations.onset[np.isin(raw.annotations.description, ["a", "b"])] == pytest.approx(
            [6, 10], abs=0.5 / raw.info["sfreq"]
        )
    assert not any(private in everything_in(tmp_path / "out") for private in (b"2020-08", b"demo marker", b"sub_f_005"))
