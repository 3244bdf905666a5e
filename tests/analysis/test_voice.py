"""Tests the voice's features against sounds of known make-up, and against acted speech."""

import shutil

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy import signal

from affectrig import UserError, read
from affectrig.people.identifying import VIDEO, VOICE
from affectrig.people.withdrawal import withdraw
from affectrig_analysis import score
from affectrig_analysis.bids.dataset import export_bids
from affectrig_analysis.bids.session_files import Disclosure
from affectrig_analysis.file_tools.voice import cautions, measure_files
from affectrig_analysis.importing.batch import import_files
from affectrig_analysis.importing.options import ImportOptions
from affectrig_experiment.simulation.sessions import simulate
from tests.lab import DATA, WHISPER, needs_data, needs_whisper
from tests.lab.studies import affectrig, block, make_study, study_for_imports, table, write

EMODB = DATA / "speech-emodb"
MICROPHONE = {"devices": {"mic": {"kind": "voice", "simulated": True}}}
SPOKEN_TRIAL = [{"stimulus": 0.5}, {"speak": {"name": "account", "seconds": 2}}]


def vowel(seconds, hz=180, rate=16_000):
    return 0.2 * signal.sawtooth(2 * np.pi * hz * np.arange(round(seconds * rate)) / rate)


def room(seconds, rate=16_000, level=1e-3):
    return np.random.default_rng(0).normal(0, level, round(seconds * rate))


def measured(tmp_path, sound, rate=16_000, name="sound.wav"):
    soundfile.write(tmp_path / name, sound, rate)
    return measure_files([tmp_path / name]).iloc[0]


@pytest.mark.parametrize(
    ("rate", "name", "channels"), [(16_000, "a.wav", 1), (44_100, "a.FLAC", 2), (48_000, "a.mp3", 1)]
)
def test_pitch_onset_pauses_and_level_are_those_of_the_sound(tmp_path, rate, name, channels):
    sound = room(4, rate)
    sound[round(0.2 * rate) :][: rate // 200] += 0.5  # a key's click
    for start in (0.837, 2.337):
        sound[round(start * rate) :][:rate] += vowel(1, 180, rate)
    found = measured(tmp_path, np.tile(sound[:, None], channels), rate, name)
    assert found["f0_median_hz"] == pytest.approx(180, abs=0.5) and found["onset_s"] == pytest.approx(0.837, abs=0.005)
    assert found["speech_s"] == pytest.approx(2.5, abs=0.04) and found["pause_share"] == pytest.approx(0.2, abs=0.02)
    assert found["intensity_db"] == pytest.approx(20 * np.log10(0.2 / np.sqrt(3)), abs=0.7)
    assert read(tmp_path / name)[0].channel("level")[130] == pytest.approx(found["intensity_db"], abs=1.5)


def test_a_dead_channel_neither_lowers_the_level_nor_hides_clipping(tmp_path):
    sound = np.r_[room(0.5), (8 * vowel(1)).clip(-1, 1), room(0.5)]
    mono, stereo = measured(tmp_path, sound), measured(tmp_path, np.c_[room(2), sound])
    assert stereo["intensity_db"] == pytest.approx(mono["intensity_db"]) and stereo["clipped_share"] > 0.1


def test_channels_in_opposite_phase_do_not_cancel(tmp_path):
    sound = np.r_[room(0.5), vowel(1), room(0.5)]
    mono, stereo = measured(tmp_path, sound), measured(tmp_path, np.c_[sound, -sound])
    assert stereo["found"] and stereo["intensity_db"] == pytest.approx(mono["intensity_db"], abs=0.01)


def test_padding_with_zeros_does_not_turn_the_noise_of_a_room_into_speech(tmp_path):
    spoken = np.r_[np.zeros(12_000), vowel(1), np.zeros(4000)]
    for background in (room(2, level=0.005), 0):
        found = measured(tmp_path, np.r_[np.zeros(16_000), spoken + background])
        assert [found["onset_s"], found["speech_s"]] == pytest.approx([1.75, 1], abs=0.015)


def test_a_noisy_or_faint_voice_gets_a_caution(tmp_path):
    spoken = np.r_[np.zeros(8000), vowel(1), np.zeros(8000)]
    for sound, is_doubtful in ((spoken + room(2), False), (spoken + room(2, level=0.02), True), (spoken / 100, True)):
        assert ("noisy or faint" in "".join(cautions(measured(tmp_path, sound).to_frame().T))) == is_doubtful


def test_syllables_are_counted_and_jitter_follows_the_periods(tmp_path):
    syllables = vowel(3) * np.sin(np.pi * 4 * np.arange(48_000) / 16_000) ** 2
    assert measured(tmp_path, np.r_[room(0.3), syllables, room(0.3)])["syllables_per_s"] == pytest.approx(4, abs=0.2)
    periods = np.random.default_rng(1).normal(1 / 125, 0.015 / 125, 250)
    phase = np.interp(np.arange(96_000) / 48_000, np.r_[0, periods.cumsum()], np.arange(251))
    pulses = 0.3 * np.exp(-12 * (phase % 1)) * np.sin(2 * np.pi * 5 * (phase % 1))
    expected = 100 * np.abs(np.diff(periods)).mean() / periods.mean()
    assert measured(tmp_path, pulses, 48_000)["jitter_percent"] == pytest.approx(expected, rel=0.2)


@pytest.mark.parametrize(
    "sound", [np.zeros(16_000), room(2), room(2, level=0.03), room(2) + vowel(2, 100) / 40, vowel(0.01)]
)
def test_silence_noise_and_hum_are_not_speech(tmp_path, sound):
    found = measured(tmp_path, sound)
    assert not found["found"] and np.isnan(found["f0_median_hz"])


def test_a_held_vowel_has_a_pitch_but_no_onset_and_other_files_are_refused(tmp_path):
    found = measured(tmp_path, vowel(1, 220))
    assert found["f0_median_hz"] == pytest.approx(220, abs=0.5) and np.isnan(found["onset_s"])
    for content in ("", "not sound"):
        with pytest.raises(UserError, match=r"bad\.wav: it cannot be read as sound"):
            measure_files([write(tmp_path / "bad.wav", content)])


def test_a_long_recording_is_cut_by_its_table_and_single_files_by_theirs(tmp_path):
    sound = np.r_[room(1.25), vowel(1, 150), room(1.25), vowel(1, 250), room(3)]
    soundfile.write(tmp_path / "long.wav", sound, 16_000)
    events = write(tmp_path / "events.csv", "onset,duration,stimulus\n1,2,a\n3,2,b\n5,2,c")
    study = study_for_imports(tmp_path / "study")
    list(import_files(study, [str(tmp_path / "long.wav")], ImportOptions(kind="voice", events=events), "01"))
    for name, part in (("a", sound[16_000:48_000]), ("b", sound[48_000:80_000])):
        soundfile.write(tmp_path / f"{name}.wav", part, 16_000)
    listed = write(tmp_path / "files.csv", "Participant;File;Trial;Stimulus\n02;b.wav;2;b\n02;a.wav;1;a")
    for expected in ("Made participant 02", "nothing was changed"):
        assert expected in next(import_files(study, [], ImportOptions(kind="voice", events=listed)))
    results = score(study)
    found = results.features["voice"].dropna(subset="f0_median_hz")
    assert found["f0_median_hz"].tolist() == pytest.approx([150, 250] * 2, abs=1)
    assert found["onset_s"].tolist() == pytest.approx([0.25, 0.5] * 2, abs=0.003)
    assert results.left_out.query("what == 'voice'")["reason"].tolist() == ["no speech was found"]
    assert "a.wav" not in results.trials.to_csv()
    study.roster.set_cells("02", {"consent_voice": "no"})
    with pytest.raises(UserError, match="has not agreed to a recording of the voice"):
        list(import_files(study, [], ImportOptions(kind="voice", events=listed), session=1))


def test_a_sound_track_needs_consent_and_a_file_must_be_of_the_kind_given(tmp_path):
    with av.open(video := str(tmp_path / "video.mkv"), "w") as file:
        pictures, track = file.add_stream("ffv1", 10, width=64, height=48), file.add_stream("pcm_s16le", 8000)
        for _ in range(30):
            file.mux(pictures.encode(av.VideoFrame.from_ndarray(np.zeros((48, 64, 3), np.uint8))))
        frame = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), "s16", "mono")
        frame.sample_rate = 8000
        file.mux(track.encode(frame))
    study, events = (
        study_for_imports(tmp_path / "study"),
        write(tmp_path / "events.csv", "onset,duration,stimulus\n1,1,a"),
    )
    write(study.folder / "participants.csv", "participant,slot,dropout,simulated,consent_voice\n01,1,,,no")
    for path, kind, cause in ((video, "", "sound track"), (video, "voice", "as a WAV"), ("a.wav", "eda", "not as eda")):
        with pytest.raises(UserError, match=cause):
            list(import_files(study, [path], ImportOptions(kind=kind, events=events), "01"))
    with pytest.raises(UserError, match="sound track"):  # nor has someone whom the roster does not list
        list(import_files(study, [video], ImportOptions(events=events), "02"))
    assert not VIDEO.files_in(study.folder)


def test_a_planted_effect_on_pitch_reaches_the_tests_and_a_speech_needs_no_stimulus(tmp_path):
    speech = {"name": "speech", "trial": [{"speak": {"name": name, "seconds": 2}} for name in ("first", "second")]}
    study = make_study(tmp_path, [block(SPOKEN_TRIAL), speech], MICROPHONE, pictures=6)
    manifest = tmp_path / "manifests" / "pictures.csv"
    manifest.write_text(manifest.read_text().replace("positive", "neutral"))
    list(simulate(study, 5))
    results = score(study)
    effect = results.effects.query("measure == 'voice_pitch' and model == 'mixed'").dropna(subset="estimate").iloc[0]
    assert abs(effect["estimate"]) == pytest.approx(2, abs=0.6) and effect["p"] < 0.01
    assert results.data.query("block == 'speech'")[["voice_first_onset", "voice_second_onset"]].notna().all(axis=None)
    report = results.report.read_text(encoding="utf-8")
    assert "a spoken answer (2 s)" in report and "Parselmouth" in report and "8 of 8 recordings usable" in report
    assert "Jadoul, Y." in report and "de Jong, N. H." in report


def test_a_step_keeps_its_column_in_trials_that_leave_out_another(tmp_path):
    extra = {"speak": {"name": "more", "seconds": 2, "when": {"label": "positive"}}}
    study = make_study(tmp_path, [block([*SPOKEN_TRIAL, extra])], MICROPHONE, pictures=2)
    list(simulate(study, 1))
    assert score(study).data.filter(like="pitch").count().to_dict() == {"voice_account_pitch": 2, "voice_more_pitch": 1}


def test_a_voice_is_exported_only_on_request_and_can_be_withdrawn_alone(tmp_path):
    study = make_study(tmp_path / "study", [block(SPOKEN_TRIAL)], MICROPHONE)
    first, second = simulate(study, 2)
    shutil.copytree(study.folder, tmp_path / "other")
    export_bids(study, tmp_path / "plain", Disclosure(recordings=(VIDEO,)))
    assert not list(tmp_path.glob("plain/**/*.wav"))
    assert "voice_0003.wav" in affectrig("participants", "withdraw", study.folder, "sim01", "--voice", "--yes")
    assert not VOICE.files_in(first.folder) and len(VOICE.files_in(second.folder)) == 3 and first.attempts()
    affectrig("merge", study.folder, tmp_path / "other")
    assert not VOICE.files_in(first.folder) and "No faults found" in affectrig("check", study.folder)
    affectrig("export", study.folder, "--bids", tmp_path / "with", "--voice")
    assert [path.name[:9] for path in tmp_path.glob("with/**/*.wav")] == ["sub-sim02"] * 3
    starts = pd.read_csv(next(tmp_path.glob("with/**/*_voice.tsv")), sep="\t")["onset"]
    events = pd.read_csv(next(tmp_path.glob("with/sub-sim02/*/beh/*events.tsv")), sep="\t")
    assert starts.tolist() == pytest.approx((events["onset"] + 0.5).tolist(), abs=1e-3)
    withdraw(study, "sim02", (), confirmed=True)
    assert not VOICE.files_in(study.folder)


@needs_data
@needs_whisper
@pytest.mark.soak
def test_acted_emotions_are_decoded_with_speakers_held_out(tmp_path, monkeypatch):
    study = study_for_imports(tmp_path / "study", features=["whisper"], permutations=0)
    affectrig("import", study.folder, EMODB / "{participant:2}{stimulus:3}{label:1}?.flac", "--as", "voice")
    with pytest.raises(UserError, match="affectrig weights voice"):
        score(study)
    monkeypatch.setenv("AFFECTRIG_MODELS", str(WHISPER))
    results = score(study)
    models = results.models.query("held_out == 'participant' and metric == 'accuracy'").set_index("features")["value"]
    assert models["acoustic"] >= 0.66 and models["whisper"] >= 0.85
    pitch = table(study, "data").pivot_table("voice_pitch", "participant", "label")
    assert len(results.trials) == 365 and (pitch["w"] - pitch["n"]).between(6, 14).all()
