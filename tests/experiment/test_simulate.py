from itertools import pairwise, product

import numpy as np
import pytest

from affectrig import Study
from affectrig.config.channel_map import map_channels
from affectrig.config.rig_file import Rig
from affectrig.data.channels import KINDS
from affectrig.data.quality import fault
from affectrig.store.attempts import read_attempts
from affectrig_analysis import score
from affectrig_experiment.protocols import init_study
from affectrig_experiment.simulation.sessions import simulate
from affectrig_hardware.simulation.body import Body
from affectrig_hardware.simulation.feelings import Feelings
from affectrig_hardware.simulation.signals import simulated_signal
from tests.lab.studies import block, make_study, simulated_devices
from tests.lab.xdf import streams_by_name

TRIAL = [{"baseline": 2}, {"stimulus": 3}, {"likert": {"name": "valence"}}]


def simulated(folder, effect, participants=8):
    study = make_study(folder, [block(TRIAL)], {"devices": {"emg": {"kind": "emg", "lsl": "amp"}}}, pictures=20)
    list(simulate(study, participants, effect, seed=3))
    return study


def test_the_planted_effect_has_its_stated_size_and_zero_removes_only_that(tmp_path):
    planted, null = (score(simulated(tmp_path / str(effect), effect)) for effect in (1, 0))
    for results, size in ((planted, 0.6), (null, 0)):
        means = results.emg.groupby("label")[["corrugator_log_ratio", "zygomaticus_log_ratio"]].mean()
        assert (means.loc["positive"] - means.loc["negative"]).tolist() == pytest.approx([-size, size], abs=0.12)
    assert planted.trials.drop(columns="run").equals(null.trials.drop(columns="run"))
    assert null.trials.groupby("label")["valence"].mean().diff()["positive"] > 3
    halves = [half.groupby("stimulus")["corrugator_log_ratio"].mean() for half in (null.emg[:80], null.emg[80:])]
    assert np.corrcoef(*halves)[0, 1] > 0.2, "each stimulus keeps a signature that people share"
    assert set(null.trials["simulated"]) == set(null.emg["simulated"]) == {"yes"}


def test_a_study_without_a_rig_gets_the_devices_of_the_papers(tmp_path):
    study = make_study(tmp_path, [block(TRIAL)], pictures=20)
    (tmp_path / "rig.yaml").unlink()
    (session,) = simulate(study, 1)
    streams = streams_by_name(session.runs()[0].folder / "streams.xdf")
    for name, rate, channels in (("eeg", 128, 14), ("fnirs", 4, 12), ("emg", 1000, 2)):
        stream = streams[f"simulated-{name}"]
        assert stream["info"]["effective_srate"] == pytest.approx(rate) and stream["time_series"].shape[1] == channels
    assert streams["simulated-fnirs"]["time_series"].min() > 0


def test_only_the_rigs_own_devices_are_simulated_with_their_names_and_channels(tmp_path):
    body = {
        1: {"name": "zygomaticus left", "kind": "emg"},
        2: {"name": "frontalis", "kind": "emg"},
        "5-6": {"name": "corrugator", "kind": "emg", "unit": "mV"},
        "GSR": {"name": "palm", "kind": "eda"},
        8: {"name": "belt", "kind": "resp"},
    }
    light = {number: f"S{source}_D1 {nm}" for number, (source, nm) in enumerate(product((1, 2, 3), (760, 850)), 2)}
    devices = {
        "body": {"file": "labchart", "channels": body},
        "cap": {
            "kind": "eeg",
            "brainflow": "CYTON_BOARD",
            "channels": {1: "C3", 2: "C4", 8: "light"},
            "photodiode": "light",
        },
        "head": {"kind": "fnirs", "lsl": {"type": "NIRS"}, "channels": light},
    }
    study = make_study(tmp_path, [block([*TRIAL, {"rest": 12}])], {"devices": devices}, pictures=12)
    (session,) = simulate(study, 1, effect=2)
    recorded = {s.device: [(c.name, c.kind) for c in s.channels] for s in session.runs()[0].recordings()}
    assert recorded == {
        "body": [(channel["name"], channel["kind"]) for channel in body.values()],
        "cap": [("C3", "eeg"), ("C4", "eeg"), ("light", "other")],
        "head": [(name, "fnirs") for name in light.values()],
    }
    assert list(study.rig("simulated")[0].devices) == list(devices)
    features = score(study).features
    muscles = features["emg"].groupby("label").mean(numeric_only=True).diff().loc["positive"].filter(like="log_ratio")
    assert muscles.tolist() == pytest.approx([1.2, 0, -1.2], abs=0.45)
    assert features["fnirs"]["stimulus"].nunique() == 12


@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in ("face", "voice")])
def test_a_device_of_any_kind_is_simulated_alike_live_and_at_once(kind):
    channels = {3: {"name": "muscle", "kind": "emg"}} if kind != "emg" else {}
    rig = Rig(format=1, devices={"amp": {"kind": kind, "lsl": "amp", "channels": channels}}).simulated()
    signal = simulated_signal("amp", rig.devices["amp"], Body(Feelings(1, 1), 10))
    whole, mapped = signal.samples(0, 3000), map_channels(rig.devices["amp"], signal.header.channels)
    assert np.vstack([signal.samples(a, b) for a, b in pairwise((0, 0, 1, 777, 3000))]) == pytest.approx(whole, 1e-4)
    assert kind in {channel.kind for channel in mapped}
    assert not any(fault(values, c, signal.header.rate) for values, c in zip(whole.T, mapped, strict=True))


@pytest.mark.parametrize("protocol", ["pictures-and-clips", "films-with-recall", "ratings-only"])
def test_each_ready_protocol_can_be_simulated_and_scored_before_it_has_stimuli(tmp_path, protocol):
    init_study(tmp_path, protocol)
    list(simulate(Study(tmp_path), 1))
    results = score(tmp_path)
    trials, traces, muscles = {"pictures-and-clips": (40, 0, 0), "films-with-recall": (15, 10, 5)}.get(
        protocol, (20, 20, 0)
    )
    assert (len(results.trials), results.ratings.groupby(["stimulus", "dimension"]).ngroups) == (trials, traces)
    assert len(results.emg.dropna()) == muscles
    # The simulated face is lost now and then, and one person is too few for any model.
    assert results.left_out["reason"].str.contains(r"no face was found|needs? 3 participants").all()


def test_stimuli_that_follow_each_other_directly_are_each_one_whole_attempt(tmp_path):
    (session,) = simulate(make_study(tmp_path, [block([{"stimulus": 1}])], {"devices": {}}), 1)
    entries = session.runs()[0].entries()
    onsets_first = sorted(entries, key=lambda entry: (entry["time"], "step" not in entry))  # as format 1 has them
    for journal in (entries, onsets_first):
        attempts = read_attempts("run", session.info.plan, journal)
        assert [(attempt.status, attempt.duration) for attempt in attempts] == [("complete", pytest.approx(1))] * 3


def test_the_recording_outlasts_the_windows_of_the_last_trial(tmp_path):
    late = {"late": {"channels": "corrugator", "window": [11, 12]}}
    rig = {"devices": simulated_devices("emg", "fnirs")}
    list(
        simulate(make_study(tmp_path, [block([{"baseline": 2}, {"stimulus": 2}])], rig, scoring={"measures": late}), 1)
    )
    features = score(tmp_path).features
    assert features["fnirs"]["stimulus"].nunique() == features["measures"]["late"].count() == 3
