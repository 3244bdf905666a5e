"""Sound files as stimuli, and their loudness against the test signals of EBU Tech 3341."""

import numpy as np
import pytest
import soundfile

from affectrig.errors import UserError
from affectrig.io.media.loudness import measure_loudness
from affectrig.io.media.probing import probe
from affectrig.io.media.sound import load_sound
from affectrig_experiment.launch.checking import check_study
from tests.lab.stimuli import tone
from tests.lab.studies import block, make_study, write


@pytest.mark.parametrize("seconds", [0.05, 0.45, 5])
@pytest.mark.parametrize("db", [-23, -33])
def test_a_sine_of_1_khz_has_as_many_lufs_as_decibels(tmp_path, db, seconds):
    loudness = measure_loudness(tone(tmp_path / "a.wav", seconds, db, hz=1000))
    assert loudness.lufs == pytest.approx(db, abs=0.1) and loudness.peak_db == pytest.approx(db, abs=0.05)


def test_quiet_passages_are_gated_and_only_the_played_part_counts(tmp_path):
    parts = [
        soundfile.read(tone(tmp_path / "part.wav", seconds, db, hz=1000))[0]
        for seconds, db in ((10, -36), (60, -23), (10, -36))
    ]
    soundfile.write(tmp_path / "a.flac", np.concatenate(parts), 48_000)
    assert measure_loudness(tmp_path / "a.flac").lufs == pytest.approx(-23, abs=0.1)
    assert measure_loudness(tmp_path / "a.flac", 9).lufs == pytest.approx(-36, abs=0.1)


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3", "a.aiff"])
def test_every_format_begins_at_once_and_keeps_its_length(tmp_path, name):
    path = tone(tmp_path / name, 0.5, db=-6, rate=44_100)
    assert probe(path).seconds == pytest.approx(0.5, abs=0.005)
    sound = load_sound(path, None, 0.5, 48_000) / 32768
    assert np.argmax(np.abs(sound[:, 0]) > 0.2) < 24 and sound[2400:-2400].std() == pytest.approx(
        0.5 / 2**0.5, rel=0.05
    )


def sound_study(folder, rig="default", **settings):
    study = make_study(folder, [block(["stimulus"], **settings)], {"audio": rig})
    tone(folder / "manifests" / "loud.wav", 1, -10)
    click = 0.01 * np.cos(2 * np.pi * 997 * np.arange(48_000) / 48_000)
    click[100] = 0.1
    soundfile.write(folder / "manifests" / "soft.wav", np.column_stack([click, click]), 48_000)
    write(folder / "manifests" / "pictures.csv", "file,label\nloud.wav,negative\nsoft.wav,positive")
    return study


def test_check_reports_the_loudness_and_refuses_a_level_that_would_clip(tmp_path):
    told = "\n".join(check_study(sound_study(tmp_path)))
    assert "-40.0 LUFS (soft) to -10.0 LUFS (loud); means: negative -10.0, positive -40.0; 'loudness: -20'" in told
    assert "all are played at -23" in "\n".join(check_study(sound_study(tmp_path, loudness=-23)))
    with pytest.raises(UserError, match=r"the peaks of soft would be clipped\. Give -20 or less"):
        check_study(sound_study(tmp_path, loudness=-15))


def test_sounds_are_never_played_mute_and_a_damaged_one_is_named(tmp_path):
    with pytest.raises(UserError, match="'audio: none'"):
        check_study(sound_study(tmp_path, "none"))
    study = sound_study(tmp_path)
    (tmp_path / "manifests" / "soft.wav").write_bytes(b"RIFF" + bytes(100))
    with pytest.raises(UserError, match=r"line 3: soft\.wav cannot be"):
        check_study(study)
